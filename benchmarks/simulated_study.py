"""Draws synthetic features for the rows of a design, and fits the product's own probe and controls on them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.designs import Design
from evals.models.baselines.classifiers import logistic_regression, random_forest
from evals.models.baselines.features import FeatureSet
from evals.models.probe import Probe
from evals.runs.results import ModelInfo
from evals.scores.answers import Answers, Floats, Ints
from evals.scores.beyond_controls import measured_by_controls
from evals.tasks.input import Input
from evals.tasks.task import ALL, DatasetRef, Example, Task, TaskInfo
from evals.validation.cross_validation import fit_and_predict, layout_of
from evals.validation.folds import GROUP, group_folds, make_folds
from pipelines.stages.splits.fold_solver import choose_folds

FEATURES, CONDITIONS, BACKGROUND = 40, 2, 6
_FOLDS = 5
_ANIMAL_SD, _SESSION_SD, _SITE_SD = 0.7, 0.5, 0.7


@dataclass(frozen=True)
class Controls:
    measured: Floats
    predicted: Floats
    forest: Answers


class SimulatedStudy(Task):
    """Each row has a twin from a new animal. The twins are never trained on, so they show a fit's true score."""

    def __init__(self, design: Design) -> None:
        self.rows = replace(design.rows(), is_cross_validated=True)
        dataset = DatasetRef(id="simulation", revision="0", synthetic=True)
        labels = tuple(map(str, range(self.rows.classes)))
        self.info = TaskInfo(
            name="study", kind="classes", labels=labels, dataset=dataset, split=ALL, group_unit="animal"
        )
        sizes: dict[str, dict[Hashable, int]] = {
            str(group): dict(enumerate(counts.astype(int).tolist()))
            for group, counts in enumerate(self.rows.by_group_and_class(self.rows.target))
        }
        classes = range(self.rows.classes)
        fold_of = choose_folds(sizes, _FOLDS, strata=classes, required=classes, fixed={})
        self._animal = self.rows.group if self.rows.animal is None else self.rows.animal
        sites = [None] * self.rows.rows if self.rows.site is None else map(str, self.rows.site)
        columns = zip(
            *(map(str, column) for column in (self.rows.group, self.rows.target, self._animal)), sites, strict=True
        )
        self._examples = [
            Example(f"{row:06}", str(group), str(target), fold=fold_of[str(group)], animal=animal, site=site)
            for row, (group, target, animal, site) in enumerate(columns)
        ]
        self._twins = {example: replace(example, id=f"new {example.id}") for example in self._examples}
        self.layout = layout_of(self._examples, group_folds(self))
        self._folds = [
            replace(fold, test=[*fold.test, *map(self._twins.__getitem__, fold.test)])
            for fold in make_folds(self, self._examples, ladder=True)
        ]

    def examples(self) -> Sequence[Example]:
        return self._examples

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return []

    def inputs(self, example: Example) -> Input:
        return Input()

    def draw(
        self, random: np.random.Generator, signal: float, width: int = FEATURES, *, by_site: bool = False
    ) -> Floats:
        """Add up unit noise, an effect of the animal, one of the animal and label together, and the class signal."""
        rows = self.rows

        def effect(unit: Ints, spread: float) -> Floats:
            drawn: Floats = random.normal(0, spread, (unit.max() + 1, width))[unit]
            return drawn

        table = random.normal(size=(rows.rows, width)) + effect(self._animal, _ANIMAL_SD)
        table += effect(self._animal * rows.classes + rows.target, _SESSION_SD)
        if by_site and rows.site is not None:
            table += effect(rows.site, _SITE_SD)
        table[:, : rows.classes] += signal / np.sqrt(2) * np.eye(rows.classes)[rows.target]
        return table

    def fit_probe(self, features: Floats, of_twins: Floats, rung: str = GROUP) -> tuple[Answers, Answers]:
        """Return the probe's held-out answers, and the same fits' answers for the twins."""
        vectors = np.vstack([features, of_twins])
        probe = Probe(lambda task, examples: [{0: vector} for vector in vectors], ModelInfo(kind="probe"))
        twins = list(self._twins.values())
        probe.prepare(self, [*self._examples, *twins])
        held_out = fit_and_predict(probe, self, [fold for fold in self._folds if fold.rung == rung])

        def answers(examples: Sequence[Example]) -> Answers:
            prediction = np.array([held_out.labels[rung][example.id] for example in examples]).astype(np.intp)
            scores = np.array([held_out.scores[example.id] for example in examples]) if rung == GROUP else None
            return replace(self.rows, prediction=prediction, scores=scores)

        return answers(self._examples), answers(twins)

    def fit_controls(self, table: Floats) -> Controls:
        """Fit a forest and a regression on all the controls. The table has the conditions, then the background."""
        numbers = [{str(column): value for column, value in enumerate(row)} for row in table.tolist()]
        given = [FeatureSet(row, [e.site] if e.site else []) for row, e in zip(numbers, self._examples, strict=True)]
        scores, of_regression = np.empty((2, self.rows.rows, self.rows.classes))
        for test in (self.layout.fold == fold for fold in range(_FOLDS)):
            train, asked = ([given[row] for row in np.flatnonzero(rows)] for rows in (~test, test))
            for classify, into in ((random_forest, scores), (logistic_regression, of_regression)):
                predictions = classify(train, self.rows.target[~test].astype(str).tolist(), asked)
                into[test] = [[(p.scores or {}).get(label, 0) for label in self.info.labels] for p in predictions]
        conditions, background = (
            [FeatureSet(dict(list(row.items())[part])) for row in numbers]
            for part in (slice(CONDITIONS), slice(CONDITIONS, None))
        )
        forest = replace(self.rows, prediction=scores.argmax(axis=1), scores=scores)
        return Controls(measured_by_controls(conditions, background), np.hstack([scores, of_regression]), forest)
