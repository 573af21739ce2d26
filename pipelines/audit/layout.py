"""Which files make which split, and which side a split is on."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

import yaml

from pipelines.audit.report import Report
from pipelines.sources.own_data.column_words import SIDE_WORDS, words_of

# Of the column that says a row's split, in order of preference.
SPLIT_WORDS = ("split", "partition", "subset", "fold", "folds", "kfold", "cv", "set")
FOLD = "fold "
"""How the name of every fold begins."""
_SHARD_NUMBER = re.compile(r"([-_.]\d+-of-\d+(-[0-9a-f]+)?|[-_.]\d+)$")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\r?\n---", re.DOTALL)


def side_of_split(split: str) -> str | None:
    sides = [side for side, words in SIDE_WORDS.items() if words.intersection(words_of(split))]
    return sides[0] if len(sides) == 1 else None


def names_a_split(column: str) -> bool:
    return bool(set(words_of(column)).intersection(SPLIT_WORDS))


def find_splits(files: Sequence[str], card: str, report: Report) -> dict[str, list[str]]:
    """The splits that the card's `data_files` lists, or else those that the file names show."""
    try:
        patterns = _card_patterns(card, report)
    except (yaml.YAMLError, RecursionError, ValueError, TypeError, KeyError, AttributeError):
        report.notes.append("The card's data_files cannot be read, so the splits come from the file names.")
        patterns = {}
    splits = {
        split: [name for name in files if any(_matches(name.split("/"), glob) for glob in globs)]
        for split, globs in patterns.items()
    }
    if not any(splits.values()):
        splits = {}
        for name in files:
            splits.setdefault(split_in_name(PurePosixPath(name)), []).append(name)
    for split in [split for split, names in splits.items() if not names]:
        report.skip(f"The split {split}: the card lists it, but no Parquet file matches.")
        del splits[split]
    if unlisted := sorted(set(files).difference(*splits.values())):
        report.skip(
            f"{len(unlisted):,} Parquet files that the card puts in none of these splits, such as {unlisted[0]}."
        )
    return splits


def _card_patterns(card: str, report: Report) -> dict[str, list[tuple[str, ...]]]:
    header = _FRONT_MATTER.match(card)
    configs = (yaml.safe_load(header[1]) or {}).get("configs") if header else None
    if not configs:
        return {}
    config = max(configs, key=lambda config: (bool(config.get("default")), config.get("config_name") == "default"))
    if len(configs) > 1:
        report.skip(f"The card has {len(configs)} configurations, and only {_text(config['config_name'])} was read.")
    entries: Any = config.get("data_files") or []
    if isinstance(entries, dict):
        entries = [{"split": split, "path": path} for split, path in entries.items()]
    if isinstance(entries, str) or not all(isinstance(entry, dict) for entry in entries):
        return {}  # Patterns that name no splits
    folder = _text(config.get("data_dir") or "")
    return {
        _text(entry["split"]): [
            PurePosixPath(folder, path).parts
            for path in ([entry["path"]] if isinstance(entry["path"], str) else entry["path"])
        ]
        for entry in entries
    }


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise TypeError("not a name")
    return str(value)


def _matches(parts: Sequence[str], glob: Sequence[str]) -> bool:
    """As in a shell: `*` stays inside one folder, and `**` spans any number."""
    reached = {0}
    for pattern in glob:
        if pattern == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], pattern)}
    return len(parts) in reached


def split_in_name(path: PurePosixPath) -> str:
    """The whole name but for its shard number, so `train_raw` is never taken for `train`."""
    stem = _SHARD_NUMBER.sub("", path.stem)
    folders = [folder.removeprefix("split=") for folder in reversed(path.parent.parts)]
    otherwise = folders[0] if folders and stem.isdecimal() else stem
    return next((name for name in (stem, *folders) if side_of_split(name)), otherwise)
