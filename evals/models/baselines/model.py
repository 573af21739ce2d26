"""Fitting a baseline or a control. Their answers are cached, so a second run on a release does not pay for them."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from data_contracts.errors import UsageError, suggest
from data_contracts.support import settings
from data_contracts.support.console import say
from data_contracts.support.files import sha256, write_or_warn
from evals.models.baselines import classifiers, features
from evals.models.baselines.features import FeatureSet
from evals.models.folds import Fit, Fold, Predictions, cross_predict
from evals.models.model import LabelModel
from evals.runs.results import ModelInfo
from evals.tasks.task import ALL, Example, Task

# Raise it with any change to what a baseline answers, so that cached answers are not used.
_RECIPE_VERSION = 4
_PREDICTIONS = TypeAdapter(Predictions)


class Baseline(NamedTuple):
    extract: Callable[[Task, Example], FeatureSet]
    classify: Callable[[Sequence[FeatureSet], Sequence[str], Sequence[FeatureSet]], list[str]]

    def learner(self, task: Task, examples: Sequence[Example]) -> Fit:
        extracted = {id(example): self.extract(task, example) for example in examples}

        def fit(fold: Fold) -> list[str]:
            train, test = ([extracted[id(example)] for example in rows] for rows in (fold.train, fold.test))
            return self.classify(train, [example.target for example in fold.train], test)

        return fit


BASELINES = {
    "majority": Baseline(lambda _task, _example: FeatureSet(), classifiers.majority),
    "features": Baseline(features.input_features, classifiers.logistic_regression),
}
CONTROLS = {
    "conditions": Baseline(features.condition_features, classifiers.random_forest),
    "background": Baseline(features.background_features, classifiers.logistic_regression),
    "site": Baseline(features.site_features, classifiers.logistic_regression),
}


class BaselineModel(LabelModel):
    def __init__(self, name: str, env_args: Mapping[str, Any]) -> None:
        self._name, self._env_args = name.removeprefix("baseline/"), env_args
        if self._name not in BASELINES:
            raise UsageError(f"There is no {name}. {suggest(name, [f'baseline/{known}' for known in BASELINES])}")
        self.info = ModelInfo(kind="baseline", is_fitted=True)

    def predict(self, task: Task, examples: Sequence[Example]) -> Predictions:
        return baseline_predictions(self._name, task, self._env_args, ladder=task.info.split == ALL)


def baseline_predictions(name: str, task: Task, env_args: Mapping[str, Any], *, ladder: bool = False) -> Predictions:
    """For every row of the split, so that one fit serves any sample of them."""
    # A control reads the release itself, so the arguments that shape a model's input do not matter to it.
    arguments = None if name in CONTROLS and task.info.dataset.release else env_args
    rows = [sorted(row.id for row in own) for own in (task.uncapped_examples(), task.training_examples(capped=False))]
    versions = [_RECIPE_VERSION, *map(version, ("scikit-learn", "librosa"))]
    key = sha256(
        json.dumps([versions, name, task.info.name, task.info.dataset.identity, arguments, rows], sort_keys=True)
    )
    with_ladder, plain = (settings.home() / "cache" / "baselines" / f"{key[:32]}{end}.json" for end in ("-ladder", ""))
    for path in [with_ladder] if ladder else [with_ladder, plain]:
        with suppress(OSError, ValidationError):
            return _PREDICTIONS.validate_json(path.read_bytes())
    say(f"Fitting {name} on {task.info.name}")
    predictions = cross_predict((BASELINES | CONTROLS)[name].learner, task, task.uncapped_examples(), ladder=ladder)
    path = with_ladder if ladder else plain
    write_or_warn(path, _PREDICTIONS.dump_json(predictions), "the baselines will be fitted again by every run")
    return predictions
