"""Objects that keep what they had learnt, that take only numbered labels, or that cannot be copied."""

import threading
from typing import ClassVar

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import evals
from data_contracts import OpenFarmError


def pixels(inputs):
    return np.array([np.asarray(given.image.resize((3, 3)), float).ravel() for given in inputs])


def neighbours():
    return make_pipeline(FunctionTransformer(pixels), KNeighborsClassifier(1))


class Nearest:
    def fit(self, inputs, labels):
        self.rows, self.labels = pixels(inputs), np.asarray(labels)

    def predict(self, inputs):
        return self.labels[np.square(pixels(inputs)[:, None] - self.rows).sum(axis=2).argmin(axis=1)]


@pytest.fixture
def score(sample_releases):
    return lambda model: evals.evaluate(sample_releases["horse_grimace"], model)["tasks"]["region_score"]


@pytest.fixture
def everything(sample_releases):
    """All the inputs, and labels for them."""
    seen = []

    class Collector:
        def predict(self, inputs):
            seen.extend(inputs)
            return ["0"] * len(inputs)

    evals.evaluate(sample_releases["horse_grimace"], Collector(), {"test_split": "all"})
    return seen, [str(number % 3) for number in range(len(seen))]


def test_what_an_object_had_learnt_cannot_pass_for_skill(score, everything):
    class GoesOnLearning(Nearest):
        rows, labels = np.empty((0, 27)), np.empty(0, str)

        def fit(self, inputs, labels):
            self.rows, self.labels = np.r_[self.rows, pixels(inputs)], np.r_[self.labels, labels]

    class SharesItsMemory(Nearest):
        memory: ClassVar = Nearest()

        def fit(self, inputs, labels):
            self.memory.fit(inputs, labels)

        def predict(self, inputs):
            return self.memory.predict(inputs)

    (warm := GoesOnLearning()).fit(*everything)
    reducer = LinearDiscriminantAnalysis().fit(pixels(everything[0]), everything[1])
    for model in (
        FrozenEstimator(neighbours().fit(*everything)),
        make_pipeline(FunctionTransformer(pixels), FrozenEstimator(reducer), KNeighborsClassifier(1)),
        make_pipeline(FunctionTransformer(lambda inputs: reducer.transform(pixels(inputs))), KNeighborsClassifier(1)),
        warm,
        SharesItsMemory(),
    ):
        assert "keeps what it had learnt" in score(model)["warnings"][0], model
    for model in (Nearest(), neighbours().fit(*everything)):
        assert "had learnt" not in " ".join(score(model)["warnings"])


def test_an_object_that_takes_only_numbered_labels_scores_as_its_twin(sample_releases):
    class Loudness(Nearest):
        def fit(self, inputs, labels):
            self.levels, self.labels = np.array([given.sound.std() for given in inputs]), np.asarray(labels)

        def predict(self, inputs):
            return [self.labels[np.abs(self.levels - given.sound.std()).argmin()] for given in inputs]

    class Booster(Loudness):
        def fit(self, inputs, labels):
            if np.unique(labels).tolist() != list(range(len(set(labels)))):
                raise ValueError("Invalid classes inferred from unique values of `y`.")
            super().fit(inputs, labels)

    plain, numbered = (evals.evaluate(sample_releases["catmeows"], model)["tasks"] for model in (Loudness(), Booster()))
    assert plain == numbered


def test_an_object_that_cannot_be_copied_is_told_what_to_do(score):
    model = Nearest()
    model.busy = threading.Lock()
    with pytest.raises(OpenFarmError, match=r"cannot be copied .*__sklearn_clone__"):
        score(model)
    model.__sklearn_clone__ = Nearest
    assert score(model)["scored"]
