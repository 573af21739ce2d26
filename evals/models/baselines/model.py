"""Declares each baseline and control once: what it is given, how it is fitted, and what it is called."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version

import numpy as np

from data_contracts.errors import UsageError, suggest
from data_contracts.support.code_digest import code_digest
from data_contracts.support.console import say
from data_contracts.support.files import sha256
from evals.models.baselines import classifiers, features, regressors
from evals.models.baselines.columns import dense_table
from evals.models.baselines.features import FeatureSet
from evals.models.model import LinearFit, Model, Prediction
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task

ALL_CONTROLS = "all_controls"
TRAINING_MEAN = "training_mean"
_MOST_WORDS_IN_A_DENSE_TABLE = 1000


@dataclass(frozen=True)
class Baseline:
    title: str
    extract: Callable[[Task, Example], FeatureSet]
    classify: Callable[[Sequence[FeatureSet], Sequence[str], Sequence[FeatureSet]], list[Prediction]]
    applies: Callable[[Task], bool] = lambda task: True
    given: str = ""
    """A sentence about a control uses these words for what it is given."""


def _knows_the_sites(task: Task) -> bool:
    """A control that learnt other sites than those that are scored would score chance, as if sites told nothing."""
    if not task.info.trained_on:
        return bool(task.info.site_unit) and not task.info.test_sites
    learnt = {example.site for example in task.training_examples(capped=False)}
    return bool(task.info.site_unit) and learnt >= {example.site for example in task.uncapped_examples()}


BASELINES = {
    "majority": Baseline("baseline/majority", lambda task, example: FeatureSet(), classifiers.majority),
    "features": Baseline("baseline/features", features.input_features, classifiers.logistic_regression),
}
SINGLE_CONTROLS = {
    "conditions": Baseline(
        "recording conditions",
        features.condition_features,
        classifiers.random_forest,
        applies=lambda task: task.medium != "table",
        given="the recording conditions",
    ),
    "background": Baseline(
        "background",
        features.background_features,
        classifiers.logistic_regression,
        applies=lambda task: task.medium == "audio",
        given="the background",
    ),
    "site": Baseline(
        "site",
        features.site_features,
        classifiers.logistic_regression,
        applies=_knows_the_sites,
        given="the {sites} name",
    ),
}


@lru_cache(maxsize=1)
def _single_controls(task: Task) -> list[Baseline]:
    return [control for control in SINGLE_CONTROLS.values() if control.applies(task)]


def _all_control_features(task: Task, example: Example) -> FeatureSet:
    parts = [control.extract(task, example) for control in _single_controls(task)]
    numbers = {name: value for part in parts for name, value in part.numbers.items()}
    return FeatureSet(numbers, [word for part in parts for word in part.words])


CONTROLS = SINGLE_CONTROLS | {
    ALL_CONTROLS: Baseline(
        "all controls",
        _all_control_features,
        classifiers.random_forest,
        applies=lambda task: bool(_single_controls(task)),
        given="all the controls together",
    )
}
LINEAR_CONTROLS = "all_controls_linear"
"""The test of whether a model adds to the controls also needs this fit, as a forest follows a smooth trend poorly."""
_BY_NAME = BASELINES | CONTROLS
_BY_NAME[LINEAR_CONTROLS] = Baseline("", _all_control_features, classifiers.logistic_regression)
_BY_NAME[TRAINING_MEAN] = BASELINES["majority"]


class BaselineModel(Model):
    def __init__(self, name: str, env_args: Mapping[str, object]) -> None:
        self._name, self._baseline, self._env_args = name, _BY_NAME[name], env_args
        self.info = ModelInfo(kind="baseline", is_fitted=True)
        self.can_be_saved = name == "features"

    def cache_key(self, task: Task) -> str:
        # A control reads the release itself, so the arguments that shape a model's input do not matter to it.
        arguments = None if self._name not in BASELINES and task.info.dataset.release else self._env_args
        splits = task.uncapped_examples(), task.training_examples(capped=False)
        rows = [sorted((row.id, row.target) for row in split) for split in splits]
        code = code_digest("evals.models", "evals.validation", "evals.tasks", "data_contracts.media")
        versions = [code, version("scikit-learn"), version("librosa")]
        datasets = [dataset.identity for dataset in (task.info.dataset, task.info.trained_on) if dataset]
        key = [versions, self._name, task.info.name, datasets, arguments, rows]
        return sha256(json.dumps(key, sort_keys=True))[:32]

    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        say(f"Fitting {self._name} on {task.info.name}")
        self._is_measurement = task.info.label_kind.is_measurement
        self._features = {example: self._baseline.extract(task, example) for example in examples}

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> None:
        self._train = examples

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        train, test = ([self._features[example] for example in rows] for rows in (self._train, examples))
        estimator = regressors.IN_PLACE_OF[self._baseline.classify] if self._is_measurement else self._baseline.classify
        return estimator(train, [example.target for example in self._train], test)

    def features(self, examples: Sequence[Example]) -> tuple[Sequence[Example], np.ndarray]:
        feature_sets = [self._features[example] for example in examples]
        return examples, dense_table(feature_sets, _MOST_WORDS_IN_A_DENSE_TABLE)

    def linear_fit(self) -> LinearFit | None:
        train = [self._features[example] for example in self._train]
        fit = regressors.fit_ridge_regression if self._is_measurement else classifiers.fit_logistic_regression
        return fit(train, [example.target for example in self._train])


def named_baseline(name: str, env_args: Mapping[str, object]) -> BaselineModel:
    if name not in BASELINES:
        titles = [baseline.title for baseline in BASELINES.values()]
        raise UsageError(f"There is no baseline/{name}. {suggest(f'baseline/{name}', titles)}")
    return BaselineModel(name, env_args)
