"""Reads the file of `--embeddings`, so that the probe can score an encoder that we do not load."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.files import file_digest
from data_contracts.tables.table import MissingColumn, read_table_file
from evals.models.model import UNKNOWN_TRAINING
from evals.models.probe import NO_FIELDS, Embedding, Probe
from evals.models.ridge import Floats
from evals.models.row_ids import match_ids
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

_FORMS = "Save an .npz with `ids` (text) and `embeddings`, or Parquet or CSV with `id` and `embedding`."
_ID_COLUMNS = ("id", "file_path")  # the second is BirdNET-Analyzer's
_MAX_TABLE_BYTES = 500 * 2**20


def probe_on_file(path: Path) -> Probe:
    if not path.is_file():
        raise OpenFarmError(f"There is no file {path}. Check the path.")
    # It is read at once, so that a fault shows early. The probe makes its own copy, and this one is then let go.
    unused = [_vector_for_each_id(path)]

    def embed(task: Task, examples: Sequence[Example]) -> list[Embedding | None]:
        ids, table = unused.pop() if unused else _vector_for_each_id(path)
        place = {row: index for index, row in enumerate(match_ids(ids, task, path))}
        return [{0: table[place[example.id]]} if example.id in place else None for example in examples]

    info = ModelInfo(kind="probe", revision=file_digest(path), is_fitted=True, warnings=(UNKNOWN_TRAINING,))
    probe = Probe(embed, info)
    probe.default_arguments = NO_FIELDS
    return probe


def _vector_for_each_id(path: Path) -> tuple[list[str], Floats]:
    ids, vectors, has_windows = _read(path)
    table = checked_embeddings(vectors, ids, path)
    if not has_windows:
        return ids, table
    names, rows = np.unique(ids, return_inverse=True)
    sums = np.zeros((len(names), table.shape[1]))
    np.add.at(sums, rows, table)
    return names.tolist(), (sums / np.bincount(rows)[:, None]).astype(np.float32)


def checked_embeddings(vectors: ArrayLike, ids: Sequence[str], origin: object) -> Floats:
    try:
        with np.errstate(over="ignore"):  # such numbers are refused below
            table = np.asarray(vectors, np.float32)
    except (ValueError, TypeError) as error:
        raise OpenFarmError(f"The embeddings of {origin} are not numbers in rows of one length ({error}).") from error
    if table.ndim != 2 or len(table) != len(ids) or not table.size:
        raise OpenFarmError(
            f"The embeddings of {origin} have the shape {table.shape}, and there are {len(ids):,} rows. "
            "Give one vector for each row, averaged over time if need be."
        )
    if faulty := [name for name, vector in zip(ids, table, strict=True) if not np.isfinite(vector).all()]:
        raise OpenFarmError(
            f"The embeddings of {origin} hold a number over 3e38, NaN or infinity for {list_some(faulty)}. Mend them."
        )
    return table


def _read(path: Path) -> tuple[list[str], ArrayLike, bool]:
    """Return the ids, their vectors, and whether these are of windows, so that one file may have several."""
    with path.open("rb") as file:
        start = file.read(6)
    if start == b"\x93NUMPY":
        raise OpenFarmError(f"{path} is a bare array, and has no ids to say whose each row is. {_FORMS}")
    if start.startswith(b"\x80") or path.suffix.lower() in (".pt", ".pth", ".pkl", ".h5", ".safetensors"):
        raise OpenFarmError(f"{path} is in a format that is not read. {_FORMS}")
    try:
        if path.suffix.lower() == ".parquet":
            import pandas

            frame = pandas.read_parquet(path).reset_index().rename(columns=lambda name: str(name).strip().lower())
            column = next((name for name in _ID_COLUMNS if name in frame), "id")
            return [str(name) for name in frame[column]], list(frame["embedding"]), "start" in frame
        if path.suffix.lower() in (".csv", ".tsv", ".txt", ".jsonl"):
            table = read_table_file(path, ["embedding"], verbatim=True, max_bytes=_MAX_TABLE_BYTES)
            if (column := next(filter(table.positions, _ID_COLUMNS), "")) == "":
                raise KeyError("id")
            # A list as Python, NumPy or BirdNET writes it.
            vectors = [np.array(re.findall(r"[^][,;\s]+", cell), float) for cell in table.column("embedding")]
            return table.column(column), vectors, bool(table.positions("start"))
        with np.load(path, allow_pickle=False) as arrays:
            return arrays["ids"].astype(str).ravel().tolist(), arrays["embeddings"], False
    except MissingColumn as error:
        raise OpenFarmError(f"{error.fault} {_FORMS}") from error
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        # An array of Python objects is stored as a pickle, which could run code.
        hint = " Save the ids as np.array(ids, dtype=str)." if "Object arrays" in str(error) else ""
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition(". ")[0]
        raise OpenFarmError(f"{path} cannot be read as embeddings ({fault}). {_FORMS}{hint}") from error
