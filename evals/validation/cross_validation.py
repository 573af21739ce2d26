"""Gets a model's answers for rows that it has not learnt from."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from data_contracts.errors import OpenFarmError
from data_contracts.support import settings
from data_contracts.support.files import write_or_warn
from data_contracts.support.progress import progress_bar
from evals.models.model import Model
from evals.runs.results import ProbeChoice
from evals.tasks.sampling import storage_order
from evals.tasks.task import ALL, Example, Task
from evals.validation.folds import GROUP, can_learn, make_folds

Predictions = dict[str, dict[str, str]]
"""These are labels by rung of the ladder, and then by row id."""

_PREDICTIONS = TypeAdapter(Predictions)


def predict_held_out(model: Model, task: Task, examples: Sequence[Example], *, ladder: bool = True) -> Predictions:
    """Return each row's label from a fit that never saw its group. With `ladder`, add those of the other rungs."""
    if not model.info.is_fitted:
        model.prepare(task, examples)
        return {GROUP: _labels(model, examples)}
    if (key := model.cache_key(task)) is None:
        return _cross_validate(model, task, examples, ladder)
    ladder = ladder and task.info.split == ALL
    with_ladder, plain = (settings.home() / "cache" / "baselines" / f"{key}{end}.json" for end in ("-ladder", ""))
    for path in [with_ladder] if ladder else [with_ladder, plain]:
        with suppress(OSError, ValidationError):
            return _PREDICTIONS.validate_json(path.read_bytes())
    # For every row of the split, so that one fit serves any sample of them.
    predictions = _cross_validate(model, task, task.uncapped_examples(), ladder)
    path = with_ladder if ladder else plain
    write_or_warn(path, _PREDICTIONS.dump_json(predictions), "the baselines will be fitted again by every run")
    return predictions


def _cross_validate(model: Model, task: Task, examples: Sequence[Example], ladder: bool) -> Predictions:
    if not can_learn(task):
        raise OpenFarmError(
            f"{task.info.name} has no training rows here that a model could learn from. Name a chat model with -m."
        )
    folds = list(make_folds(task, examples, ladder))
    needed = dict.fromkeys(example for fold in folds for example in (*fold.train, *fold.test))
    model.prepare(task, sorted(needed, key=storage_order))
    predictions: Predictions = {GROUP: {}}
    with progress_bar("Fitting", len(folds), "fold") as bar:
        for fold in folds:
            tuning = model.fit(fold.train, fold.inner_folds)
            labels = _labels(model, fold.test)
            predictions.setdefault(fold.rung, {}).update(labels)
            if tuning and labels:
                choice = ProbeChoice(task=task.info.name, rung=fold.rung, fold=fold.name, **tuning._asdict())
                model.info = model.info.model_copy(update={"choices": (*model.info.choices, choice)})
            bar.update()
    model.review(examples)
    return predictions


def _labels(model: Model, examples: Sequence[Example]) -> dict[str, str]:
    labels = zip(examples, model.predict(examples), strict=True)
    return {example.id: label for example, label in labels if label is not None}
