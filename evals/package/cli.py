"""Runs `python -m evals.package`."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from data_contracts.support.console import printable, run_command, say


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m evals.package",
        description="Write an environment as a folder that `pip install` and `prime env push` accept. "
        "It reads the published revisions that the lock file names now.",
    )
    parser.add_argument("environment", metavar="ENVIRONMENT", help="an environment, or a published dataset's name")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    args = parser.parse_args(argv)
    return run_command(lambda: _package(args.environment, args.output))


def _package(name: str, folder: Path) -> int:
    from evals.package.folder import package_files, require_empty, write_folder
    from evals.package.plan import plan_package

    require_empty(folder)
    package = plan_package(name)
    write_folder(folder, package_files(package))
    print(printable(str(folder)))
    path = shlex.quote(str(folder.absolute()))
    say(f"Wrote {package.name}. To install it, in a new virtual environment:\n  pip install {path}")
    say(f"To push it to Prime Intellect's hub:\n  prime env push --path {path} --runtime v0")
    return 0
