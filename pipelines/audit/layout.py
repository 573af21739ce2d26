"""Works out which files belong to which split, from a dataset's card or from the files' paths."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from data_contracts.support.folders import matches_glob
from pipelines.audit.report import Report
from pipelines.intake.column_words import side_named_by
from pipelines.origins.archives import is_zip

FOLD = "fold "
"""Begins the name of every fold."""
_SHARD_NUMBER = re.compile(r"([-_.]\d+-of-\d+(-[0-9a-f]+)?|[-_.]\d+)$")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\r?\n---", re.DOTALL)


def split_of_folder(folder: str) -> tuple[str, str] | None:
    """Return the name and side of the split that a folder such as train or fold_01 stands for."""
    if fold := re.fullmatch(r"fold[\s_-]*0*(\d+)", folder, re.IGNORECASE):
        return FOLD + fold[1], FOLD + fold[1]
    return (folder, side) if (side := side_named_by(folder)) else None


@dataclass(frozen=True)
class Configuration:
    """Holds the files of one of the datasets that a card lists, or else of the whole folder."""

    name: str | None
    files: list[str]
    splits: dict[str, set[str]] = field(default_factory=dict)
    """Holds the files of each split, if the card names the splits."""

    def by_split(self, files: Sequence[str]) -> dict[str, list[str]]:
        """Sort some of the files into the card's splits, or else into those that their paths show."""
        if self.splits:
            return {split: [name for name in files if name in names] for split, names in self.splits.items()}
        found: dict[str, list[str]] = {}
        for name in files:
            found.setdefault(_split_in_name(PurePosixPath(name)), []).append(name)
        return found

    def split_of(self, path: str) -> tuple[str, str] | None:
        """Return the name and side of a file's split, from the card or else from the file's deepest folder."""
        listed_in = [name for name, files in self.splits.items() if path in files]
        return next(filter(None, map(split_of_folder, listed_in if self.splits else path.split("/")[-2::-1])), None)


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


def _split_in_name(path: PurePosixPath) -> str:
    """Return the name of a file's split. Only a shard number is cut off, so `train_raw` is not taken for `train`."""
    stem = _SHARD_NUMBER.sub("", path.stem)
    folders = [folder.removeprefix("split=") for folder in reversed(path.parent.parts)]
    otherwise = folders[0] if folders and (stem.isdecimal() or stem in ("data", "metadata")) else stem
    return next((name for name in (stem, *folders) if side_named_by(name)), otherwise)
