import argparse
from pathlib import Path

from data_contracts.errors import UsageError
from data_contracts.releases.references import open_release
from data_contracts.support import settings
from data_contracts.support.console import printable, say
from pipelines.core.home import Home
from pipelines.view.page import MAX_PAGE_BYTES, write_page


def run(args: argparse.Namespace) -> int:
    if args.output and (args.output.suffix.lower() not in (".html", ".htm") or args.output.is_dir()):
        raise UsageError(f"-o needs a file name that ends in .html, not {args.output}.")
    release = open_release(args.release, sample=args.sample)
    output = args.output or Path(f"{release.contract.name}.html")
    if output.resolve().is_relative_to(Path(release.location).resolve()):
        raise UsageError(f"{output} would lie inside the release, which must not change. Name another place with -o.")
    for warning in release.warnings:
        say(f"warning: {warning}")
    listings = write_page(output, release, Home(settings.home()).cache)
    if any(listing.is_sample for listing in (listings.rows, listings.pairs, listings.dropped)):
        say(
            f"To stay under {MAX_PAGE_BYTES // 10**6} MB, the page shows a sample. Its counts are of the whole release."
        )
    print(printable(str(output)))
    return 0
