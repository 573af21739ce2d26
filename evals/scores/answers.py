"""Holds a task's scored replies as arrays, and sums them with each group left out in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from data_contracts.errors import OpenFarmError
from evals.runs.results import Result
from evals.tasks.label_kinds import LabelKind
from evals.tasks.task import TaskInfo

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

NO_ANSWER = NO_SITE = -1
# The positions of the grades among a graded task's labels.
CORRECT_POSITION, INCORRECT_POSITION = 0, 1


@dataclass(frozen=True)
class Answers:
    """Each array has one entry for each reply. A label is given by its position among the task's labels.

    All of a measurement's replies count as one class, and their numbers are in `target_value` and `predicted_value`.
    """

    kind: LabelKind
    classes: int
    group: Ints
    """Groups are numbered from 0, without gaps."""
    target: Ints
    prediction: Ints
    facet: Ints
    weight: Floats
    """The rollouts of a row share a weight of 1, so that asking again adds no rows."""
    reward: Floats | None = None
    target_value: Floats | None = None
    site: Ints | None = None
    scale: Floats | None = None
    """This holds the value of each label, if the labels are ordered numbers."""
    scores: Floats | None = None
    """This has a probability for each reply and label, if the model gave them for every reply."""
    animal: Ints | None = None
    """If this is None, each group is one animal."""
    is_cross_validated: bool = False
    predicted_value: Floats | None = None
    """For a measurement, this is 0 where a reply has no answer."""

    @cached_property
    def groups(self) -> int:
        return int(self.group.max(initial=-1)) + 1

    @cached_property
    def rows(self) -> int:
        return round(float(self.weight.sum()))

    @cached_property
    def is_answered(self) -> NDArray[np.bool_]:
        return np.not_equal(self.prediction, NO_ANSWER)

    @cached_property
    def is_constant(self) -> bool:
        return bool(self.is_answered[0] and not np.ptp(self.prediction))

    @cached_property
    def rows_by_class(self) -> Floats:
        return self.sums_by_class(self.target)

    @cached_property
    def hits_by_class(self) -> Floats:
        return self.sums_by_class(self.target, self.prediction == self.target)

    @cached_property
    def scores_or_votes(self) -> Floats:
        """Return the probabilities, or else 1 for the label that was given. A reply without an answer has only 0."""
        return 1.0 * (self.prediction[:, None] == np.arange(self.classes)) if self.scores is None else self.scores

    def standardised(self, values: Floats) -> Floats:
        """Put measured values on the scale of the true ones, so that rounding is the same in any unit."""
        assert self.target_value is not None
        return np.asarray((values - self.target_value.mean()) / (self.target_value.std() or 1))

    def answering(self, info: TaskInfo, labels: Sequence[str | None]) -> Self:
        """Return these rows with other answers, which have no probabilities."""
        values = _values(labels) if self.kind.is_measurement else None
        return replace(self, prediction=positions(info, labels), predicted_value=values, scores=None)

    def confusion(self) -> Floats:
        """Count the rows by true class and by answer. The last column holds the replies that gave no answer."""
        table = np.zeros((self.classes, self.classes + 1))
        np.add.at(table, (self.target, self.prediction), self.weight)
        return table

    def select(self, entries: Ints) -> Self:
        return replace(
            self,
            group=codes(self.group[entries]),
            target=self.target[entries],
            prediction=self.prediction[entries],
            facet=self.facet[entries],
            weight=self.weight[entries],
            reward=None if self.reward is None else self.reward[entries],
            target_value=None if self.target_value is None else self.target_value[entries],
            predicted_value=None if self.predicted_value is None else self.predicted_value[entries],
            site=None if self.site is None else self.site[entries],
            scores=None if self.scores is None else self.scores[entries],
            animal=None if self.animal is None else codes(self.animal[entries]),
        )

    def sums(self, values: ArrayLike = 1) -> Floats:
        """Return the weighted sum over all replies, followed by that sum without each group."""
        return leave_out(np.bincount(self.group, self.weight * np.asarray(values), self.groups))

    def share(self, values: ArrayLike) -> Floats:
        """Return the weighted mean over all replies, followed by that mean without each group."""
        return self.sums(values) / self.sums()

    def sums_by_class(self, classes: Ints, counted: ArrayLike = True) -> Floats:
        """Return `sums` with a column for each class. `NO_ANSWER` falls in none."""
        return leave_out(self.by_group_and_class(classes, counted))

    def by_group_and_class(self, classes: Ints, counted: ArrayLike = True) -> Floats:
        weights = self.weight * np.asarray(counted) * (classes != NO_ANSWER)
        cells = np.bincount(self.group * self.classes + np.maximum(classes, 0), weights, self.groups * self.classes)
        return cells.reshape(self.groups, self.classes).astype(np.float64)


def leave_out(by_group: NDArray[np.number]) -> Floats:
    total = by_group.sum(axis=0, keepdims=True)
    sums = np.concatenate([total, total - by_group])
    # What rounding leaves of an emptied class must not count as a row of it.
    return np.where(np.abs(sums) < 1e-9, 0.0, sums)


def codes(values: ArrayLike) -> Ints:
    """Return each value's position among the sorted distinct values."""
    return np.unique(values, return_inverse=True)[1]


def answers_of(info: TaskInfo, scored: Sequence[Result], *, is_cross_validated: bool = False) -> Answers:
    row = codes([result.id for result in scored])
    rewards = [result.reward for result in scored]
    values = [result.target_value for result in scored]
    sites = [result.site or "" for result in scored]
    kind = info.label_kind
    scale = kind.scale(info.labels)
    given = [result.prediction if result.status == "ok" else None for result in scored]
    return Answers(
        kind=kind,
        classes=len(info.labels) or 1,
        group=codes([result.group_id for result in scored]),
        target=positions(info, [kind.right_answer(result.target) for result in scored]),
        prediction=positions(info, given),
        predicted_value=_values(given) if kind.is_measurement else None,
        facet=codes([result.facet or "" for result in scored]),
        weight=1 / np.bincount(row)[row],
        reward=None if None in rewards else np.array(rewards, np.float64),
        target_value=None if None in values else np.array(values, np.float64),
        site=np.where(list(map(bool, sites)), codes(sites), NO_SITE) if any(sites) else None,
        scale=None if scale is None else np.array(scale),
        scores=_scores(info, scored),
        animal=codes([f"{result.group_id} {result.animal}" for result in scored]),
        is_cross_validated=is_cross_validated,
    )


def _scores(info: TaskInfo, scored: Sequence[Result]) -> Floats | None:
    rows = [[result.scores.get(label, 0) for label in info.labels] for result in scored if result.scores]
    return np.array(rows, np.float64) if len(rows) == len(scored) else None


def _values(answers: Sequence[str | None]) -> Floats:
    try:
        return np.array([answer or 0 for answer in answers], np.float64)
    except ValueError as error:
        raise OpenFarmError(
            f"The results were changed after the run ({error}): restore them, or run it again."
        ) from error


def positions(info: TaskInfo, labels: Sequence[str | None]) -> Ints:
    if info.label_kind.is_measurement:
        return np.array([NO_ANSWER if label is None else 0 for label in labels], np.intp)
    position: dict[str | None, int] = {None: NO_ANSWER} | {label: index for index, label in enumerate(info.labels)}
    try:
        return np.array([position[label] for label in labels], np.intp)
    except KeyError as error:
        raise OpenFarmError(
            f"The results of {info.name} hold {error}, which is none of its labels ({', '.join(info.labels)}). "
            "They were changed after the run: restore them, or run it again."
        ) from error


def scored_results(results: Sequence[Result], task: str) -> list[Result]:
    """Return a task's scored results in one fixed order, since a sum of floats depends on the order."""
    return sorted((result for result in results if result.task == task and result.scored), key=lambda r: r.key)
