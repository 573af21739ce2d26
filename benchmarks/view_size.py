"""How the time to write a release's page, and its size, grow with the release.

    python -m benchmarks.view_size

The releases are synthetic: rows of a table, and 1 s clips of noise, which does not compress. Exits with 1 if ten times
the rows take over 12 times as long, or if a page is over the limit.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from data_contracts.columns import ROW_COLUMNS
from data_contracts.contract import Column, Contract, Credit, Medium, TaskSpec
from data_contracts.media.audio import Sound, encode_wav
from data_contracts.media.images import encode_jpeg
from data_contracts.releases.manifest import MANIFEST_FILE, Manifest, NearCopies, Provenance, SplitInfo, seal
from data_contracts.releases.release import Release, open_folder
from data_contracts.support.files import file_digest
from pipelines.core.cache import Cache
from pipelines.stages.release.shards import write_split
from pipelines.view.page import MAX_PAGE_BYTES, write_page

SIZES: dict[Medium, int] = {"table": 10_000, "audio": 440}


def synthetic_release(folder: Path, medium: Medium, rows: int, **manifest_fields: Any) -> Release:
    """`rows` on each side. Every tenth is `rare`, and each side has two barns of two pens."""
    media = () if medium == "table" else (Column(name=medium, role="media", type=medium),)
    contract = Contract(
        name="noise",
        title="Noise",
        summary="Generated rows.",
        medium=medium,
        group_unit="pen",
        held_out="Whole pens.",
        columns=(
            *ROW_COLUMNS,
            *media,
            Column(name="mood", role="label"),
            Column(name="barn", role="audit"),
            Column(name="notes", role="prompt"),
        ),
        tasks=(TaskSpec(name="noise", label_column="mood", labels=("usual", "rare"), question="Which?"),),
        site="barn",
        credit=Credit(license="cc0-1.0"),
    )
    (folder / "data").mkdir(parents=True)
    shards = {
        split: write_split(folder, split, contract, _rows(split, medium, rows)) for split in ("train_raw", "test_raw")
    }
    fields = {
        "contract": contract,
        "source": Provenance(pins={}, content_sha256="0" * 64, verified=False, synthetic=True),
        **{name: {} for name in ("recipe", "sides", "merged")},
        "rows_in": 2 * rows + len(manifest_fields.get("dropped", ())),
        "dropped": (),
        "near_copies": NearCopies(),
        "splits": {split: SplitInfo(rows=rows, files=tuple(names)) for split, names in shards.items()},
        "files": {name: file_digest(folder / name) for names in shards.values() for name in names},
    }
    (folder / MANIFEST_FILE).write_bytes(seal(Manifest.model_validate(fields | manifest_fields)))
    return open_folder(folder)


def _rows(split: str, medium: Medium, count: int) -> Iterator[dict[str, Any]]:
    side, rng = split.removesuffix("_raw"), np.random.default_rng(len(split))
    for number in range(count):
        row: dict[str, Any] = {
            "id": f"{side}{number}",
            "group_id": f"{side}-pen-{number % 4}",
            "fold_id": int(side == "train"),
            "source_path": f"{side}/{number}",
            "mood": "usual" if number % 10 else "rare",
            "barn": f"barn-{number % 2}",
            "notes": f"Note {number}. " * 12,
        }
        if medium == "audio":
            row[medium] = {"bytes": encode_wav(Sound(rng.random(16_000, np.float32) - 0.5, 16_000)), "path": None}
        elif medium == "image":
            row[medium] = {"bytes": encode_jpeg(Image.fromarray(rng.integers(0, 256, (48, 64, 3), "u1"))), "path": None}
        yield row


def main() -> int:
    passed = True
    for medium, usual in SIZES.items():
        seconds = []
        for rows in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as scratch:
                release, page = synthetic_release(Path(scratch), medium, rows // 2), Path(scratch, "page.html")
                start = time.process_time()
                write_page(page, release, Cache(Path(scratch)))
                seconds.append(time.process_time() - start)
                print(f"{medium}, {rows:,} rows: {seconds[-1]:.2f} s, {page.stat().st_size / 1e6:.1f} MB")
                passed &= page.stat().st_size < MAX_PAGE_BYTES
        print(f"{medium}: ten times the rows take {seconds[1] / seconds[0]:.1f} times as long")
        passed &= seconds[1] <= 12 * seconds[0]
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
