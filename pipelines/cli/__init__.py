"""Parses the command line. Each command's module is imported only when it runs, so that `--help` is instant."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from pkgutil import iter_modules

from data_contracts.support.console import run_command

_RELEASE = "the name of a dataset that you built, a folder, or owner/name[@revision] on Hugging Face"


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_command(lambda: import_module(f"pipelines.cli.{args.command}").run(args))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m pipelines", description="Build, check and publish datasets.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *, json: bool = False, sample: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if json:
            sub.add_argument("--json", action="store_true", help="print one JSON object")
        if sample:
            sub.add_argument("--sample", action="store_true", help="look names up among the synthetic samples")
        return sub

    build = command("build", "Build a dataset, and record that release in openfarm.lock.", json=True)
    build.add_argument(
        "datasets",
        nargs="+",
        metavar="DATASET",
        help=f"{', '.join(_built_in_names())}, all, or a TOML file",
    )
    build.add_argument("--source-dir", type=Path, metavar="DIR", help="use files downloaded to DIR/NAME or DIR")
    build.add_argument(
        "--allow-unverified", action="store_true", help="accept files that differ from the published ones"
    )
    build.add_argument("--sample", action="store_true", help="build from a small synthetic sample, with no network")
    build.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change the recipe: test_share, folds, excerpt_seconds, excerpt_strategy, excerpt_rate_hz, "
        "spectrogram_width or spectrogram_height",
    )
    build.add_argument(
        "--extend",
        metavar="RELEASE",
        help="keep the training and test animals of this earlier release (default: extend in the TOML file)",
    )
    build.add_argument("--update-lock", action="store_true", help="record this build even in place of a published one")
    build.add_argument("--workers", type=_positive, metavar="N", help="processes (default: one for each processor)")
    build.add_argument("--dask", metavar="ADDRESS", help="do the per-file work on this Dask cluster")

    publish = command(
        "publish", "Upload releases to Hugging Face, and record the commits in openfarm.lock.", json=True, sample=True
    )
    publish.add_argument("releases", nargs="+", metavar="RELEASE", help=f"all, {_RELEASE}")
    target = publish.add_mutually_exclusive_group()
    target.add_argument("--repo", metavar="OWNER/NAME", help="the repository, for one release")
    target.add_argument("--namespace", metavar="OWNER", help="the owner (default: OPENFARM_HF_NAMESPACE)")
    publish.add_argument("--public", action="store_true", help="let anyone read it (default: private)")
    publish.add_argument("--tag", help="tag the commit")
    publish.add_argument(
        "--allow",
        action="append",
        default=[],
        choices=["synthetic", "unverified", "moved-groups"],
        help="publish even if the data is synthetic or unverified, or animals moved between training and test",
    )
    publish.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")

    verify = command("verify", "Check a release for leaks and damaged files.", sample=True)
    verify.add_argument("release", metavar="RELEASE", help=_RELEASE)

    view = command("view", "Write one page that shows a release. It works offline.", sample=True)
    view.add_argument("release", metavar="RELEASE", help=_RELEASE)
    view.add_argument("-o", "--output", type=Path, metavar="FILE.html", help="the page (default: NAME.html)")

    diff = command("diff", "Show the rows and groups that differ between two releases.", sample=True)
    diff.add_argument("old", metavar="RELEASE", help=_RELEASE)
    diff.add_argument("new", metavar="RELEASE", help="the later one")

    audit = command("audit", "Look for leakage in anyone's dataset.", json=True, sample=True)
    audit.add_argument(
        "dataset",
        metavar="DATASET | TABLE | FOLDER",
        help="the name of a dataset that you built, owner/name[@revision], a table with a split or fold column, "
        "or a folder of Parquet splits or of train/ and test/",
    )
    audit.add_argument("--config", metavar="NAME", help="one of the card's configurations (default: all of them)")
    audit.add_argument("--split-column", metavar="COLUMN", help="holds each row's split or fold")
    audit.add_argument("--file", metavar="COLUMN", help="names each row's sound or picture")
    audit.add_argument("--media", type=Path, metavar="DIR", help="the folder of those files")
    audit.add_argument("--pattern", metavar="TEXT", help="reads columns from file names, as in '{label}_{cat}_*.wav'")
    audit.add_argument("--group", action="append", default=[], metavar="COLUMN", help="names an animal, owner or site")
    audit.add_argument("--label", metavar="COLUMN", help="holds the label")

    init = command("init", "Draft a dataset's TOML file from your table, or from the names of your files.")
    init.add_argument("table", type=Path, metavar="TABLE | FOLDER", help="a table, or a folder of sounds or pictures")

    clean = command("clean", "Remove the caches, and the releases that no lock file here names and no saved run needs.")
    clean.add_argument("--yes", action="store_true", help="do not ask first")
    clean.add_argument("--downloads", action="store_true", help="remove the downloaded source files too")
    return parser


def _built_in_names() -> list[str]:
    """List the catalog's modules, one for each dataset, without the slow import of the catalog."""
    return [module.name for module in iter_modules([str(files("data_contracts") / "catalog")])]


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)
