"""Matches the ids in a file of predictions or embeddings to the rows of a task."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.grids import cell_text
from evals.tasks.task import Task


def match_ids(given: Sequence[str], task: Task, file: Path) -> list[str | None]:
    """Return the row id for each id, `source_path` or file name, or None for a file that the build dropped."""
    ids: dict[str, set[str | None]] = {}
    paths: dict[str, set[str | None]] = defaultdict(set)
    names: dict[str, set[str | None]] = defaultdict(set)
    for row_id, path in task.source_paths():
        if row_id:
            ids[row_id] = {row_id}
        if path:
            paths["/".join(_parts(path))].add(row_id)
            names[_parts(path)[-1]].add(row_id)

    def meanings(text: str) -> set[str | None]:
        # A path from the user's machine has more in front.
        parts = _parts(text)
        endings = (paths.get("/".join(parts[start:])) for start in range(len(parts)))
        return ids.get(text.lower()) or next(filter(None, endings), None) or names.get("/".join(parts)) or set()

    found = [meanings(text) for text in given]
    if unknown := [repr(text) for text, rows in zip(given, found, strict=True) if not rows]:
        raise OpenFarmError(
            f"{file} has {len(unknown):,} id(s) that are no row of this release: {list_some(unknown)}. "
            "An id is a row's id, its source_path, or that path's file name."
        )
    if unclear := [text for text, rows in zip(given, found, strict=True) if len(rows) > 1]:
        raise OpenFarmError(f"In {file}, {list_some(unclear)} could each be several rows. Use the rows' ids.")
    matched = [next(iter(rows)) for rows in found]
    uses = Counter(matched)
    if repeated := dict.fromkeys(text for text, row in zip(given, matched, strict=True) if row and uses[row] > 1):
        raise OpenFarmError(f"{file} names a row more than once: {list_some(repeated)}. Keep one line for each row.")
    return matched


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", cell_text(path).casefold())
