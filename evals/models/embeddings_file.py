"""`--embeddings`: the output of an encoder that we do not load, for the probe."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from data_contracts.errors import OpenFarmError, list_some
from data_contracts.support.files import file_digest
from evals.models.model import UNKNOWN_TRAINING
from evals.models.probe import NO_FIELDS, Embedding, Floats, Probe
from evals.models.row_ids import match_ids
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

_FORMS = "Save an .npz with `ids` (text) and `embeddings`, or Parquet with `id` and `embedding`."


def probe_on_file(path: Path) -> Probe:
    if not path.is_file():
        raise OpenFarmError(f"There is no file {path}. Check the path.")
    ids, vectors = _read(path)
    table = checked_embeddings(vectors, ids, path)

    def embed(task: Task, examples: Sequence[Example]) -> list[Embedding | None]:
        place = {row: index for index, row in enumerate(match_ids(ids, task, path))}
        return [{0: table[place[example.id]]} if example.id in place else None for example in examples]

    info = ModelInfo(kind="probe", revision=file_digest(path), is_fitted=True, warnings=(UNKNOWN_TRAINING,))
    probe = Probe(embed, info)
    probe.default_arguments = NO_FIELDS
    return probe


def checked_embeddings(vectors: ArrayLike, ids: Sequence[str], origin: object) -> Floats:
    try:
        table = np.asarray(vectors, np.float32)
    except (ValueError, TypeError) as error:
        raise OpenFarmError(f"The embeddings of {origin} are not numbers in rows of one length ({error}).") from error
    if table.ndim != 2 or len(table) != len(ids) or not table.size:
        raise OpenFarmError(
            f"The embeddings of {origin} have the shape {table.shape}, and there are {len(ids):,} rows. "
            "Give one vector for each row, averaged over time if need be."
        )
    if faulty := [name for name, vector in zip(ids, table, strict=True) if not np.isfinite(vector).all()]:
        raise OpenFarmError(f"The embeddings of {origin} hold NaN or infinity for {list_some(faulty)}. Mend them.")
    return table


def _read(path: Path) -> tuple[list[str], ArrayLike]:
    try:
        if path.suffix.lower() == ".parquet":
            import pandas

            frame = pandas.read_parquet(path).reset_index().rename(columns=lambda name: str(name).strip().lower())
            return [str(name) for name in frame["id"]], list(frame["embedding"])
        with np.load(path, allow_pickle=False) as arrays:
            return arrays["ids"].astype(str).ravel().tolist(), arrays["embeddings"]
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        # An array of Python objects is stored as a pickle, which could run code.
        hint = " Save the ids as np.array(ids, dtype=str)." if "Object arrays" in str(error) else ""
        fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition(". ")[0]
        raise OpenFarmError(f"{path} cannot be read as embeddings ({fault}). {_FORMS}{hint}") from error
