"""Which files make which split, and which side a split is on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from data_contracts.support.folders import matches_glob
from pipelines.audit.report import Report
from pipelines.intake.column_words import SIDE_WORDS, words_of
from pipelines.origins.archives import is_zip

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


@dataclass(frozen=True)
class Configuration:
    """One dataset of those that a card lists, or else the whole folder."""

    name: str | None
    files: list[str]
    splits: dict[str, set[str]] = field(default_factory=dict)
    """The files of each split, if the card names the splits."""

    def by_split(self, files: Sequence[str]) -> dict[str, list[str]]:
        """Sort some of the files into the card's splits, or else into those that their paths show."""
        if self.splits:
            return {split: [name for name in files if name in names] for split, names in self.splits.items()}
        found: dict[str, list[str]] = {}
        for name in files:
            found.setdefault(split_in_name(PurePosixPath(name)), []).append(name)
        return found


def find_configurations(files: list[str], card: str, report: Report) -> list[Configuration]:
    """Return the card's configurations, the default one first."""
    header = _FRONT_MATTER.match(card)
    try:
        listed = (yaml.safe_load(header[1]) or {}).get("configs") or [] if header else []
        listed.sort(key=lambda entry: (not entry.get("default"), entry.get("config_name") != "default"))
        configurations = [_configuration(entry, files) for entry in listed]
    except (yaml.YAMLError, RecursionError, ValueError, TypeError, LookupError, AttributeError):
        report.notes.append("The card's data_files cannot be read, so the splits come from the file names.")
        configurations = []
    return configurations if any(found.files for found in configurations) else [Configuration(None, files)]


def _configuration(entry: Mapping[str, Any], files: list[str]) -> Configuration:
    name, folder = _text(entry.get("config_name", "default")), _text(entry.get("data_dir") or "")

    def matching(patterns: str | list[str]) -> list[str]:
        globs = [PurePosixPath(folder, path).parts for path in ([patterns] if isinstance(patterns, str) else patterns)]
        # A pattern may name a zip, whose files are listed as those of a folder.
        globs += [(*glob[:-1], glob[-1].removesuffix(".zip"), "**") for glob in globs if is_zip(glob[-1])]
        return [file for file in files if any(matches_glob(file.split("/"), glob) for glob in globs)]

    listed = entry.get("data_files") or "**"
    if isinstance(listed, dict):
        listed = [{"split": split, "path": path} for split, path in listed.items()]
    if isinstance(listed, str) or not all(isinstance(split, dict) for split in listed):
        return Configuration(name, matching(listed))
    splits = {_text(split["split"]): set(matching(split["path"])) for split in listed}
    return Configuration(name, sorted(set().union(*splits.values())), splits)


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise TypeError("not a name")
    return str(value)


def split_in_name(path: PurePosixPath) -> str:
    """The whole name but for its shard number, so `train_raw` is never taken for `train`."""
    stem = _SHARD_NUMBER.sub("", path.stem)
    folders = [folder.removeprefix("split=") for folder in reversed(path.parent.parts)]
    otherwise = folders[0] if folders and (stem.isdecimal() or stem in ("data", "metadata")) else stem
    return next((name for name in (stem, *folders) if side_of_split(name)), otherwise)
