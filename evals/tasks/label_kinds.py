"""Defines the kinds of label. Each says how an answer is read, and which metrics suit it."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal

MetricFamily = Literal["any", "hits", "classes", "order", "errors", "ranks", "raw scores", "measurements", "grades"]
CORRECT, INCORRECT, NOT_ATTEMPTED = GRADES = ("CORRECT", "INCORRECT", "NOT_ATTEMPTED")


class LabelKind:
    metric_families: tuple[MetricFamily, ...] = ("any", "hits", "classes")
    headline = "balanced_accuracy"
    """Models are ranked by this metric."""
    has_classes = True
    is_measurement = False
    is_free_text = False
    """Unless answers are free text, a model can be fitted and guessing has a score."""
    has_animals = True
    """This is false where rows are grouped by question or by sentence."""
    has_part_marks = False
    """With part marks a wrong answer can earn some reward, so the reward says more than the accuracy."""
    fixed_answers: Mapping[str, str] = MappingProxyType({})
    """Each of these baselines always gives the label that is named here."""

    def right_answer(self, target: str) -> str:
        return target

    def scale(self, labels: Sequence[str]) -> list[float] | None:
        """Return the number that each label stands for, or None if the labels are not numbers."""
        return None


class Classes(LabelKind):
    """The labels are classes that have no order."""


class OrderedScores(LabelKind):
    """The labels are the steps of a scale, such as a grimace score."""

    metric_families = ("any", "hits", "classes", "order", "errors")

    def scale(self, labels: Sequence[str]) -> list[float] | None:
        try:
            numbers = [float(label) for label in labels]
        except ValueError:
            return None
        return numbers if all(map(math.isfinite, numbers)) else None


class Measurements(LabelKind):
    """The label and the answer are numbers, such as a level of cortisol. The task has no list of labels."""

    metric_families = ("any", "errors", "ranks", "measurements")
    headline = "r2"
    has_classes, is_measurement = False, True


class Similarity(LabelKind):
    """The labels are the letters of MedSTS, each of which stands for a range of raw scores."""

    metric_families = ("any", "hits", "classes", "order", "errors", "ranks", "raw scores")
    headline = "accuracy"
    has_animals, has_part_marks = False, True
    fixed_answers = MappingProxyType({"always_c": "C"})


class Grades(LabelKind):
    """The answer is free text, as in SimpleQA, and the labels are the grades that a judge gives it."""

    metric_families = ("any", "hits", "grades")
    headline = "accuracy"
    has_classes = has_animals = False
    is_free_text = True

    def right_answer(self, target: str) -> str:
        return CORRECT


LABEL_KINDS = {
    "classes": Classes(),
    "ordinal": OrderedScores(),
    "measurement": Measurements(),
    "similarity": Similarity(),
    "graded": Grades(),
}
"""A run's files name a kind of label by one of these keys."""
