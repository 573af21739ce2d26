"""Defines `model.npz`, which holds a run's model as plain arrays, and judges whether an input is unfamiliar to it."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from data_contracts.errors import OpenFarmError
from data_contracts.support.stored import Frozen, from_json, to_json
from evals.models.model import LinearFit, dense
from evals.tasks.preparation import Preparation

_PERCENTILE = 97
# These keep the file under about 40 MB.
_MOST_KNOWN_ROWS, _MOST_COMPARED_COLUMNS = 5000, 2048
_ROWS_AT_ONCE = 500


class About(Frozen):
    format_version: int = 1
    classes: list[str]
    preparation: Preparation
    columns: dict[str, Any] | None = None
    layer: int | None = None
    furthest_familiar: float
    """Nearly every training row lies within this distance of a row of another group."""


@dataclass(frozen=True)
class SavedModel:
    about: About
    fit: LinearFit
    """Its `rows` are some of the training rows, and hold only the `compared` columns."""
    compared: np.ndarray

    def is_unfamiliar(self, standardised: Any) -> np.ndarray:
        nearest = _distances(dense(standardised[:, self.compared]), self.fit.rows).min(axis=1)
        # The known rows are stored with seven digits, and an equal input must not lie beyond a limit of 0.
        return np.asarray(nearest > self.about.furthest_familiar + 1e-3)

    @classmethod
    def read(cls, path: Path) -> Self:
        remedy = "Restore it, or run the model again."
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            about = from_json(About, arrays["about"].tobytes(), path, remedy)
            weights, bias, rows = (arrays[name] for name in ("weights", "bias", "rows"))
            fit = LinearFit(
                about.classes,
                weights,
                bias,
                rows,
                about.columns,
                about.layer,
                arrays.get("centre"),
                arrays.get("spread"),
            )
            return cls(about, fit, arrays["compared"])
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise OpenFarmError(f"{path} is damaged ({error}). {remedy}") from error


def to_npz(fit: LinearFit, groups: Sequence[str], preparation: Preparation) -> bytes:
    """Return the file of a fit. `groups` has the group of each training row."""
    kept = np.unique(np.linspace(0, len(groups) - 1, _MOST_KNOWN_ROWS).astype(int))
    uses = np.asarray((fit.rows != 0).sum(axis=0)).ravel()
    compared = np.sort(np.argsort(-uses, kind="stable")[:_MOST_COMPARED_COLUMNS])
    rows = dense(fit.rows[kept][:, compared]).astype(np.float32)
    limit = _furthest_familiar(rows, np.unique(groups, return_inverse=True)[1][kept])
    about = About(
        classes=fit.classes, preparation=preparation, columns=fit.columns, layer=fit.layer, furthest_familiar=limit
    )
    arrays = {"weights": fit.weights, "bias": fit.bias, "rows": rows, "compared": compared}
    arrays |= {name: values for name, values in (("centre", fit.centre), ("spread", fit.spread)) if values is not None}
    np.savez(file := io.BytesIO(), allow_pickle=False, about=np.frombuffer(to_json(about), np.uint8), **arrays)
    return file.getvalue()


def _furthest_familiar(rows: np.ndarray, group: np.ndarray) -> float:
    """Return a high percentile of the distance from a row to the nearest row of another group."""
    group = group if np.ptp(group) else np.arange(len(rows))  # there is no other group
    nearest = [
        np.where(group[part, None] == group, np.inf, _distances(rows[part], rows)).min(axis=1)
        for part in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(rows), _ROWS_AT_ONCE))
    ]
    return float(np.percentile(np.concatenate(nearest), _PERCENTILE))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance of each pair. Importing scikit-learn for it would take a second."""
    x, y = (np.asarray(rows, np.float32).astype(np.float64) for rows in (first, second))
    squares = np.square(x).sum(axis=1)[:, None] - 2 * x @ y.T + np.square(y).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0)), np.float32)
