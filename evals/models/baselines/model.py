"""Declares each baseline and control once: what it is given, how it is fitted, and what it is called."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from data_contracts.errors import UsageError, suggest
from data_contracts.support.code_digest import code_digest
from data_contracts.support.console import say
from data_contracts.support.files import sha256
from evals.models.baselines import classifiers, features
from evals.models.baselines.features import FeatureSet
from evals.models.model import Model
from evals.runs.results import ModelInfo
from evals.tasks.task import Example, Task


@dataclass(frozen=True)
class Baseline:
    title: str
    extract: Callable[[Task, Example], FeatureSet]
    classify: Callable[[Sequence[FeatureSet], Sequence[str], Sequence[FeatureSet]], list[str]]
    applies: Callable[[Task], bool] = lambda task: True
    given: str = ""
    """A sentence about a control uses these words for what it is given."""


BASELINES = {
    "majority": Baseline("baseline/majority", lambda task, example: FeatureSet(), classifiers.majority),
    "features": Baseline("baseline/features", features.input_features, classifiers.logistic_regression),
}
CONTROLS = {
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
        applies=lambda task: bool(task.info.site_unit),
        given="the {sites} name",
    ),
}


class BaselineModel(Model):
    def __init__(self, name: str, env_args: Mapping[str, object]) -> None:
        self._name, self._baseline, self._env_args = name, (BASELINES | CONTROLS)[name], env_args
        self.info = ModelInfo(kind="baseline", is_fitted=True)

    def cache_key(self, task: Task) -> str:
        # A control reads the release itself, so the arguments that shape a model's input do not matter to it.
        arguments = None if self._name in CONTROLS and task.info.dataset.release else self._env_args
        splits = task.uncapped_examples(), task.training_examples(capped=False)
        rows = [sorted(row.id for row in split) for split in splits]
        code = code_digest("evals.models.baselines", "evals.validation", "evals.tasks", "data_contracts.media")
        versions = [code, version("scikit-learn"), version("librosa")]
        key = [versions, self._name, task.info.name, task.info.dataset.identity, arguments, rows]
        return sha256(json.dumps(key, sort_keys=True))[:32]

    def prepare(self, task: Task, examples: Sequence[Example]) -> None:
        say(f"Fitting {self._name} on {task.info.name}")
        self._features = {example: self._baseline.extract(task, example) for example in examples}

    def fit(self, examples: Sequence[Example], inner_folds: Mapping[str, int]) -> None:
        self._train = examples

    def predict(self, examples: Sequence[Example]) -> list[str]:
        train, test = ([self._features[example] for example in rows] for rows in (self._train, examples))
        return self._baseline.classify(train, [example.target for example in self._train], test)


def named_baseline(name: str, env_args: Mapping[str, object]) -> BaselineModel:
    if name not in BASELINES:
        titles = [baseline.title for baseline in BASELINES.values()]
        raise UsageError(f"There is no baseline/{name}. {suggest(f'baseline/{name}', titles)}")
    return BaselineModel(name, env_args)
