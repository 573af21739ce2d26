"""Gets a model's answers for rows that it has not learnt from."""

from collections.abc import Sequence
from contextlib import closing, suppress
from copy import copy

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings
from data_contracts.support.files import write_or_warn
from data_contracts.support.progress import progress_bar
from evals.models.model import Model, Tuning
from evals.models.saved_model import to_npz
from evals.models.threads import in_threads
from evals.runs.results import Permutation, ProbeChoice, WhyUntested
from evals.tasks.release_task import ReleaseTask
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example, Task
from evals.validation.folds import GROUP, Fold, can_learn, group_folds, make_folds
from evals.validation.permutation import Layout, permute_and_refit

_CANNOT_REFIT = "your own model would have to be fitted again to each of 999 permutations"
_SPECTROGRAMS_TO_CHECK = 8


class HeldOut(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    labels: dict[str, dict[str, str]] = {GROUP: {}}
    """These are by rung of the ladder, and then by row id."""
    scores: dict[str, list[float]] = {}
    """Each row that has probabilities has one for each of the task's labels, from the rung `group`."""
    permutation: Permutation | WhyUntested | None = None
    saved_model: bytes | None = None
    """This is the `model.npz` of a fit on all the rows that may be learnt from."""

    def add(self, model: Model, task: Task, rung: str, examples: Sequence[Example]) -> None:
        labels = self.labels.setdefault(rung, {})
        for example, prediction in zip(examples, model.predict(examples), strict=True):
            if prediction:
                labels[example.id] = prediction.label
                if prediction.scores and rung == GROUP:
                    self.scores[example.id] = [prediction.scores.get(label, 0.0) for label in task.info.labels]


def predict_held_out(model: Model, task: Task, examples: Sequence[Example], *, in_full: bool = True) -> HeldOut:
    """Predict each row from a fit that never saw its group.

    `in_full` adds what only the run's own model needs: the ladder, the permutation test and the saved model.
    """
    if not model.info.is_fitted:
        model.prepare(task, examples)
        held_out = HeldOut()
        held_out.add(model, task, GROUP, examples)
        return held_out
    if (key := model.cache_key(task)) is None:
        return _cross_validate(model, task, examples, in_full)
    full, plain = (settings.home() / "cache" / "baselines" / f"{key}{end}.json" for end in ("-full", ""))
    for path in [full] if in_full else [full, plain]:
        with suppress(OSError, ValidationError):
            return HeldOut.model_validate_json(path.read_bytes())
    # For every row of the split, so that one fit serves any sample of them.
    held_out = _cross_validate(model, task, task.uncapped_examples(), in_full)
    loss = "the baselines will be fitted again by every run"
    write_or_warn(full if in_full else plain, held_out.model_dump_json().encode(), loss)
    return held_out


def _cross_validate(model: Model, task: Task, examples: Sequence[Example], in_full: bool) -> HeldOut:
    if not can_learn(task):
        raise OpenFarmError(
            f"{task.info.name} has no training rows here that a model could learn from. Name a chat model with -m."
        )
    folds = list(make_folds(task, examples, in_full))
    fold_of = group_folds(task) if in_full and task.info.uses_folds else {}
    needed = dict.fromkeys([*(example for fold in folds for example in (*fold.train, *fold.test)), *fold_of])
    model.prepare(task, sorted(needed, key=storage_order))
    held_out = fit_and_predict(model, task, folds)
    model.review(examples)
    if in_full and model.can_be_saved and isinstance(task, ReleaseTask):
        held_out.saved_model = saved_model(model, task, list(fold_of) or folds[0].train)
    if fold_of and task.info.label_kind.has_classes:
        rows, features = model.features(list(fold_of)) or ((), None)
        held_out.permutation = (
            _CANNOT_REFIT if features is None else permute_and_refit(layout_of(rows, fold_of), features)
        )
    model.forget()
    return held_out


def saved_model(model: Model, task: ReleaseTask, train: list[Example]) -> bytes | None:
    """Fit the model on these rows, and return its file, unless there is nothing to learn."""
    preparation = task.preparation
    if preparation.medium == "audio" and preparation.shows_picture:
        # A source's own spectrograms cannot be drawn for new sounds. They are known by their size.
        sample = train[:: max(1, len(train) // _SPECTROGRAMS_TO_CHECK)]
        if any(
            (image := task.inputs(row).image) and image.size != preparation.recipe.spectrogram_size for row in sample
        ):
            return None
    model.fit(train, Fold(GROUP, "all", train, []).inner_folds)
    fit = model.linear_fit()
    return to_npz(fit, [row.group_id for row in train], preparation) if fit else None


def fit_and_predict(model: Model, task: Task, folds: Sequence[Fold]) -> HeldOut:
    def fit(fold: Fold) -> tuple[Model, Tuning | None]:
        fitted = copy(model) if model.can_fit_in_threads else model
        return fitted, fitted.fit(fold.train, fold.inner_folds)

    held_out = HeldOut()
    fits = in_threads(fit, folds) if model.can_fit_in_threads else (fit(fold) for fold in folds)
    with progress_bar("Fitting", len(folds), "fold") as bar, closing(fits):
        for fold, (fitted, tuning) in zip(folds, fits, strict=True):
            held_out.add(fitted, task, fold.rung, fold.test)
            if tuning and any(example.id in held_out.labels[fold.rung] for example in fold.test):
                choice = ProbeChoice(task=task.info.name, rung=fold.rung, fold=fold.name, **tuning._asdict())
                model.info = model.info.model_copy(update={"choices": (*model.info.choices, choice)})
            bar.update()
    return held_out


def layout_of(rows: Sequence[Example], fold_of: dict[Example, int]) -> Layout:
    columns = (
        [row.group_id for row in rows],
        [row.target for row in rows],
        [f"{row.group_id} {row.animal}" for row in rows],
        [row.site or "" for row in rows],
        [fold_of[row] for row in rows],
    )
    return Layout(*(np.unique(column, return_inverse=True)[1] for column in columns))
