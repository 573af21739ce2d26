import argparse
import sys
from collections.abc import Sequence

from data_contracts.errors import OpenFarmError
from data_contracts.releases.references import open_release
from data_contracts.releases.release import Release
from data_contracts.support.console import format_table, printable, say
from pipelines.leakage.diff import changed_rows, changed_settings
from pipelines.leakage.history import read_history
from pipelines.leakage.moves import find_moves

_SHOWN_IN_A_TERMINAL = 20


def run(args: argparse.Namespace) -> int:
    old, new = (open_release(reference, sample=args.sample) for reference in (args.old, args.new))
    if old.contract.name != new.contract.name:
        raise OpenFarmError(
            f"{args.old} is {old.contract.name} and {args.new} is {new.contract.name}. Name releases of one dataset."
        )
    for warning in dict.fromkeys(old.warnings + new.warnings):
        say(f"warning: {warning}")
    print(printable(f"Old: {old.location} at {old.revision}\nNew: {new.location} at {new.revision}\n"))
    if old.release_id is not None and old.release_id == new.release_id:
        print("They are the same release.")
        return 0
    history = read_history(old)
    moves = find_moves(history, new)
    for warning in history.warnings:
        say(f"warning: {warning}")
    if (old.manifest is None) == (new.manifest is None):
        _print_rows(old, new)
        _print_list("Rows that moved between training and test without their group", moves.rows)
    else:
        print("The earlier releases name their rows in another way, so only groups are compared.")
    _print_list("Groups that moved between training and test", moves.groups)
    if settings := changed_settings(old, new):
        _print_list("Recipe settings changed", settings)
    return 0


def _print_rows(old: Release, new: Release) -> None:
    rows = changed_rows(old, new)
    counts = [[split, len(was), len(now), len(now - was), len(was - now)] for split, (was, now) in rows.splits.items()]
    print(format_table(["Split", "Old rows", "New rows", "Came in", "Went out"], counts) + "\n")
    _print_list("Groups added", rows.groups.added)
    _print_list("Groups dropped", rows.groups.dropped)
    _print_list("Groups or animals with rows under another name", rows.groups.renamed)
    _print_list("Rows added", rows.added)
    _print_list("Rows dropped", rows.dropped)
    _print_list("Labels changed", rows.relabelled)
    _print_list("Rows with another sound, photograph or field that a model is shown", rows.edited)


def _print_list(title: str, items: Sequence[object]) -> None:
    shown = items[:_SHOWN_IN_A_TERMINAL] if sys.stdout.isatty() else items
    print(f"{title}: {len(items):,}")
    for item in shown:
        print(f"  {printable(str(item))}")
    if len(shown) < len(items):
        print(f"  and {len(items) - len(shown):,} more: send the output to a file or a pager to see them all")
