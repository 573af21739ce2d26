import argparse

from data_contracts.releases.references import open_release
from data_contracts.support.console import format_table, printable, say
from pipelines.leakage.gates import require_gates


def run(args: argparse.Namespace) -> int:
    release = open_release(args.release, sample=args.sample)
    for warning in release.warnings:
        say(f"warning: {warning}")
    results = require_gates(release)
    print(format_table(["Check", "Result"], ([result.name, "passed"] for result in results)))
    print(printable(f"\nRead {release.location} at {release.revision}."))
    print(f"Release {release.release_id} of {release.contract.name} passes every check.")
    return 0
