"""Later releases made by editing one that exists, which is much quicker than a build. They pass the gates."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from data_contracts.releases.manifest import CARD_FILE, MANIFEST_FILE, Drop, SplitInfo, seal
from data_contracts.releases.release import open_folder
from data_contracts.support.files import file_digest


def edited(source, folder, edit, *, shards=1):
    """Copy a release to `folder`. `edit(splits, manifest)` changes rows in place, and may return manifest fields."""
    manifest = open_folder(source).manifest
    tables = {
        split: pa.concat_tables(pq.read_table(source / name) for name in entry.files)
        for split, entry in manifest.splits.items()
    }
    splits = {split: table.to_pylist() for split, table in tables.items()}
    changes = edit(splits, manifest) or {}
    (folder / "data").mkdir(parents=True)
    shutil.copyfile(source / CARD_FILE, folder / CARD_FILE)
    entries = {}
    for split, rows in splits.items():
        names = [f"data/{split}-{index:05}-of-{shards:05}.parquet" for index in range(shards)]
        for index, name in enumerate(names):
            pq.write_table(pa.Table.from_pylist(rows[index::shards], tables[split].schema), folder / name)
        entries[split] = SplitInfo(rows=len(rows), files=tuple(names))
    names = [CARD_FILE, *(name for entry in entries.values() for name in entry.files)]
    files = {name: file_digest(folder / name) for name in names}
    (folder / MANIFEST_FILE).write_bytes(
        seal(manifest.model_copy(update={**changes, "splits": entries, "files": files}))
    )
    return folder


def spare_rows(splits, side):
    """Rows outside the balanced split, which can go or change without unbalancing it."""
    balanced = {row["id"] for row in splits[side]}
    return [row for row in splits[f"{side}_raw"] if row["id"] not in balanced]


def drop_a_row(splits, manifest):
    row = spare_rows(splits, "test")[0]
    splits["test_raw"].remove(row)
    return {"dropped": (*manifest.dropped, Drop(source_path=row["source_path"], reason="undecodable"))}


def swap_sides(splits, manifest):
    for suffix in ("", "_raw"):
        splits[f"train{suffix}"], splits[f"test{suffix}"] = splits[f"test{suffix}"], splits[f"train{suffix}"]
        for side, fold in (("train", 1), ("test", 0)):
            for row in splits[side + suffix]:
                row["fold_id"] = fold
    other = {"train": "test", "test": "train"}
    return {
        "sides": {group: other.get(side, side) for group, side in manifest.sides.items()},
        "folds": {group: int(fold == 0) for group, fold in manifest.folds.items()},
    }
