"""Defines the gates, which are the checks that every release must pass. The UI shows each one's docstring.

They read the finished files and call none of the splitter's code, so that a fault there cannot hide here. Near copies
are the exception: the gates check where the pairs in the manifest lie, and do not search again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from data_contracts.contract import MAIN_SPLITS, UNIDENTIFIED, Value, raw_split_of, side_of
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import MANIFEST_FILE, Manifest, is_sealed
from data_contracts.releases.release import Release
from data_contracts.releases.rows import is_media, open_shard
from data_contracts.releases.schema import arrow_schema
from data_contracts.support.files import sha256
from pipelines.leakage.giveaway import GIVEAWAY_LIMIT, MIN_TEST_ROWS, RESTATING_LIMIT, giveaway_score, rank_correlation

Splits = dict[str, list[dict[str, Value]]]
"""This holds the rows of each split, with the hash of each media file in place of the file."""


@dataclass(frozen=True)
class GateResult:
    name: str
    problems: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return not self.problems


class GatesFailed(OpenFarmError):
    def __init__(self, what: str, results: list[GateResult]) -> None:
        failed = [f"  {result.name}: {list_some(result.problems, limit=5)}" for result in results if not result.passed]
        super().__init__("\n".join([f"{what} fails these checks:", *failed, "Mend the cause and build it again."]))
        self.results = results


def _groups_held_out(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """No group, animal or owner is in both training and test."""
    yield from _on_two_sides(splits, "group_id")
    # An unidentified animal may well come from a known farm.
    identified = {split: rows for split, rows in splits.items() if split != UNIDENTIFIED}
    for column in manifest.contract.columns:
        if column.identity:
            yield from _on_two_sides(identified, column.name)
    for split, rows in splits.items():
        for group in sorted({str(row["group_id"]) for row in rows}):
            if manifest.sides.get(group) != side_of(split):
                yield f"group {group} is in {split}, but the manifest puts it in {manifest.sides.get(group)}"


def _content_held_out(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """No row, recording or picture is in both training and test."""
    medium = manifest.contract.medium
    for column in ["id"] if medium == "table" else ["id", "content_sha256", medium]:
        yield from _on_two_sides(splits, column)


def _folds_held_out(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """No group, animal, copy or near copy is in two folds. Fold 0 holds the test rows."""
    if manifest.format_version < 2:
        return
    for split, rows in splits.items():
        allowed = {"test": [0], "train": range(1, 1000)}.get(side_of(split), [None])
        if wrong := [row["id"] for row in rows if row["fold_id"] not in allowed]:
            yield f"the rows {list_some(wrong)} of {split} have a fold_id that does not fit that split"
    contract, rows = manifest.contract, splits["train_raw"] + splits["test_raw"]
    content = [] if contract.medium == "table" else ["content_sha256", contract.medium]
    for column in ["group_id", *(column.name for column in contract.columns if column.identity), *content]:
        yield from _in_two_places(((f"fold {row['fold_id']}", row) for row in rows), column)
    fold_of = {row["id"]: row["fold_id"] for row in rows}
    for one, other in manifest.near_copies.pair_ids:
        if one in fold_of and other in fold_of and fold_of[one] != fold_of[other]:
            yield f"the near copies {one} and {other} are in folds {fold_of[one]} and {fold_of[other]}"


def _rows_add_up(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """Every row of the source was either kept or listed as dropped."""
    for split, rows in splits.items():
        if len(rows) != manifest.splits[split].rows:
            yield f"{split} has {len(rows)} rows, but the manifest says {manifest.splits[split].rows}"
        if repeated := [row_id for row_id, count in Counter(row["id"] for row in rows).items() if count > 1]:
            yield f"{split} repeats the rows {list_some(repeated)}"
    kept = sum(len(rows) for split, rows in splits.items() if split == raw_split_of(side_of(split)))
    if kept + len(manifest.dropped) != manifest.rows_in:
        yield f"{manifest.rows_in} rows came in, but {kept} were kept and {len(manifest.dropped)} dropped"


def _balanced_subsets(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """train and test are exactly balanced, and inside their raw splits."""
    contract, task = manifest.contract, manifest.contract.main_task
    for split in ("train", "test"):
        raw = {row["id"]: row for row in splits[raw_split_of(split)]}
        if strays := [row["id"] for row in splits[split] if raw.get(row["id"]) != row]:
            yield f"the rows {list_some(strays)} of {split} are not in {raw_split_of(split)}"
        blocks: dict[Value, Counter[str | None]] = defaultdict(Counter)
        for row in splits[split]:
            blocks[row[contract.balance_within] if contract.balance_within else "all rows"][task.class_of(row)] += 1
        for block, counts in blocks.items():
            if len({counts[label] for label in task.classes}) > 1:
                yield f"{split} is not balanced for {block}: {dict(counts)}"
        if contract.equal_blocks and len({counts.total() for counts in blocks.values()}) > 1:
            yield f"{split} has unequal numbers of rows for {list_some(blocks)}"


def _classes_on_both_sides(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """Every class of the main label is in train and in test."""
    task = manifest.contract.main_task
    for split in MAIN_SPLITS:
        present = {task.class_of(row) for row in splits[split]}
        yield from (f"{split} has no row labelled {label}" for label in task.classes if label not in present)


def _no_field_gives_label_away(manifest: Manifest, splits: Splits) -> Iterator[str]:
    """No field that a task shows predicts its label nearly without error."""
    for task in manifest.contract.tasks:
        train, test = ([row for row in splits[split] if task.label_of(row)] for split in ("train_raw", "test_raw"))
        train_labels, test_labels = ([task.label_of(row) for row in rows] for rows in (train, test))
        for column in manifest.contract.shown_columns(task, on_request=True) if task.is_measurement else ():
            rho = rank_correlation(*([row[name] for row in train + test] for name in (column.name, task.label_column)))
            if rho >= RESTATING_LIMIT:
                yield f"{column.name} alone predicts {task.name} with a rank correlation of {rho:.3f}: do not show it"
        # With one class in the test rows, a constant is always right and proves nothing.
        if len(test) < MIN_TEST_ROWS or len(set(test_labels)) < 2:
            continue
        for column in manifest.contract.shown_columns(task, on_request=True):
            train_values, test_values = ([row[column.name] for row in rows] for rows in (train, test))
            if (score := giveaway_score(train_values, train_labels, test_values, test_labels)) >= GIVEAWAY_LIMIT:
                yield f"{column.name} alone predicts {task.name} with balanced accuracy {score:.2f}: do not show it"


def _on_two_sides(splits: Splits, column: str) -> Iterator[str]:
    return _in_two_places(((side_of(split), row) for split, rows in splits.items() for row in rows), column)


def _in_two_places(placed_rows: Iterable[tuple[str, dict[str, Value]]], column: str) -> Iterator[str]:
    placed = [(place, row) for place, row in placed_rows if row[column] not in (None, "")]
    first_place: dict[Value, str] = {}
    shared = {row[column] for place, row in placed if first_place.setdefault(row[column], place) != place}
    ids: dict[Value, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for place, row in placed:
        if row[column] in shared:
            ids[row[column]][place].add(str(row["id"]))
    for value, places in ids.items():
        listed = " and ".join(f"{place} (rows {list_some(sorted(found), 3)})" for place, found in places.items())
        yield f"{column} {value} is in {listed}"


_ROW_GATES: dict[str, Callable[[Manifest, Splits], Iterator[str]]] = {
    "rows_add_up": _rows_add_up,
    "groups_held_out": _groups_held_out,
    "content_held_out": _content_held_out,
    "folds_held_out": _folds_held_out,
    "balanced_subsets": _balanced_subsets,
    "classes_on_both_sides": _classes_on_both_sides,
    "no_field_gives_label_away": _no_field_gives_label_away,
}
GATES = {
    "files_intact": "Every file matches the manifest.",
    "schema_holds": "The splits, columns and labels are those that the manifest declares.",
    **{name: gate.__doc__ or "" for name, gate in _ROW_GATES.items()},
}


def run_gates(release: Release) -> list[GateResult]:
    """Return each gate's result. If the files or the schema fail, the later gates cannot run and are left out."""
    if (manifest := release.manifest) is None:
        raise OpenFarmError(f"{release.location} has no manifest to verify. Try `python -m pipelines audit` on it.")
    results = [GateResult("files_intact", tuple(_damaged_files(release, manifest)))]
    if not results[-1].passed:
        return results
    problems = tuple(_wrong_layout(release, manifest))
    splits = {} if problems else _read_splits(release, manifest)
    results.append(GateResult("schema_holds", problems or tuple(_wrong_values(manifest, splits))))
    if not results[-1].passed:
        return results
    return results + [GateResult(name, tuple(gate(manifest, splits))) for name, gate in _ROW_GATES.items()]


def require_gates(release: Release, subject: str = "") -> list[GateResult]:
    """Run the gates, and raise if any fails. The message begins with `subject`, or with the release's location."""
    results = run_gates(release)
    if not all(result.passed for result in results):
        raise GatesFailed(subject or release.location, results)
    return results


def _damaged_files(release: Release, manifest: Manifest) -> Iterator[str]:
    if not is_sealed(manifest, release.fetch(MANIFEST_FILE).read_bytes()):
        yield f"{MANIFEST_FILE} does not match its own checksum"
    folder_name = Path(release.location).name
    if re.fullmatch("[0-9a-f]{64}", folder_name) and folder_name != release.release_id:
        yield f"{MANIFEST_FILE} is not the one that the folder is named after"
    for name in sorted({*manifest.files, *(name for split in manifest.splits.values() for name in split.files)}):
        try:
            release.checked_file(name)
        except OpenFarmError as error:
            yield str(error)


def _wrong_layout(release: Release, manifest: Manifest) -> Iterator[str]:
    yield from (f"the split {split} is missing" for split in MAIN_SPLITS if split not in manifest.splits)
    expected = arrow_schema(manifest.contract)
    for split, entry in manifest.splits.items():
        if split not in MAIN_SPLITS and split not in manifest.contract.extra_splits:
            yield f"the manifest does not declare the split {split}"
        for name in entry.files:
            try:
                found = pq.read_schema(release.fetch(name))
            except ValueError as error:
                yield f"{name} is not Parquet ({error})"
                continue
            if different := {(f.name, str(f.type)) for f in found} ^ {(f.name, str(f.type)) for f in expected}:
                yield f"{name} differs from the manifest in {list_some(sorted({name for name, _ in different}))}"


def _read_splits(release: Release, manifest: Manifest) -> Splits:
    splits: Splits = {split: [] for split in manifest.splits}
    by_id: dict[Value, dict[str, Value]] = {}
    for split, entry in manifest.splits.items():
        for name in entry.files:
            for row in _hashed_rows(release.fetch(name)):
                # To save memory, a row that is the same in two splits is held once.
                first = by_id.setdefault(row["id"], row)
                splits[split].append(first if first == row else row)
    return splits


def _hashed_rows(shard: Path) -> Iterator[dict[str, Value]]:
    with open_shard(shard) as file:
        media = [field.name for field in file.schema_arrow if is_media(field)]
        for group in range(file.num_row_groups):
            for row in file.read_row_group(group, use_threads=False).to_pylist():
                for column in media:
                    data = row[column] and row[column]["bytes"]
                    row[column] = sha256(data) if data else None
                yield row


def _wrong_values(manifest: Manifest, splits: Splits) -> Iterator[str]:
    contract = manifest.contract
    for split, rows in splits.items():
        for column in ("id", "group_id", contract.main_task.label_column, *contract.media_columns):
            if empty := [row["id"] for row in rows if row[column] in (None, "")]:
                yield f"{column} is empty in the rows {list_some(empty)} of {split}"
        for task in contract.tasks:
            if strange := [row["id"] for row in rows if task.label_of(row) not in (None, *task.labels)]:
                yield f"{task.label_column} is not a label of {task.name} in the rows {list_some(strange)} of {split}"
