"""Defines `summary.json`. A metric that a task does not have, or that its rows leave undefined, is null."""

from collections.abc import Mapping

from pydantic import Field

from data_contracts.support.stored import Frozen
from evals.runs.results import ModelInfo, Permutation, RunSettings, Usage, WhyUntested
from evals.scores.intervals import Estimate, Interval
from evals.scores.metrics import METRICS
from evals.tasks.label_kinds import Measurements
from evals.tasks.task import DatasetRef

COMMON_METRICS = ("reward", "accuracy", "balanced_accuracy", "group_balanced_accuracy", "within_site", "macro_f1")


class Scores(Frozen):
    reward: float | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    group_balanced_accuracy: float | None = None
    within_site: float | None = None
    macro_f1: float | None = None
    figures: dict[str, float | None] = Field(default={}, description="The metrics peculiar to this kind of task")
    intervals: dict[str, Interval | None] = dict.fromkeys(COMMON_METRICS)

    def estimate(self, metric: str) -> Estimate | None:
        value = getattr(self, metric) if metric in COMMON_METRICS else self.figures.get(metric)
        return None if value is None else Estimate(value=value, interval=self.intervals.get(metric))

    def value(self, metric: str) -> float:
        """Return a metric that is known to be defined."""
        estimate = self.estimate(metric)
        assert estimate is not None
        return estimate.value


class BaselineScores(Scores):
    answer: str | None = Field(description="The answer of a constant baseline")
    lead: Estimate | None = Field(description="The model's headline metric minus this baseline's, on the same rows")


class Part(Scores):
    """These are the scores on the rows of one group, or of one species, region, topic or source."""

    rows: int
    groups: int
    baselines: dict[str, dict[str, float]] = Field(description="By baseline, then by metric")


class ClassScores(Frozen):
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    intervals: dict[str, Interval | None]

    def estimate(self, name: str) -> Estimate | None:
        value = getattr(self, name)
        return None if value is None else Estimate(value=value, interval=self.intervals[name])


class SiteScore(Frozen):
    score: float | None = Field(description="The balanced accuracy or R² at this site, from a fit that never saw it")
    rows: int
    classes: int | None = Field(description="How many classes occur here. With one, the score is its recall")


class BeyondControls(Frozen):
    r: float = Field(description="The correlation of the scores with the labels, once the controls are regressed out")
    interval: Interval | None

    @property
    def estimate(self) -> Estimate:
        return Estimate(value=self.r, interval=self.interval)


class TaskSummary(Scores):
    dataset: DatasetRef
    trained_on: DatasetRef | None = None
    split: str
    headline: str = Field(description="The metric that ranks models and decides who leads")
    rows: int = Field(description="Rows that the run asks for")
    scored: int = Field(description="Replies that were scored, of rows times rollouts")
    errors: int = Field(description="Replies that failed, or whose judge did")
    unfinished: int = Field(default=0, description="Replies that the server ended, as by a content filter. Not scored")
    groups: int = Field(default=0, description="Groups with a scored reply")
    group_unit: str
    site_unit: str | None = None
    animal_unit: str | None = None
    test_sites: tuple[str, ...] | None = Field(default=None, description="If the test side was chosen by site")
    effective_groups: float = 0
    chance: float | None = Field(
        default=None, description="The balanced accuracy of guessing, or the R² of the training mean"
    )
    shortcuts: tuple[str, ...] = Field(default=(), description="The controls that explain this score")
    shortcut_sentence: str | None = None
    ladder: dict[str, float] | None = Field(default=None, description="Balanced accuracy or R² by what is held out")
    ladder_intervals: dict[str, Interval | None] | None = None
    per_site: dict[str, SiteScore] | None = None
    is_cross_validated: bool = False
    permutation: Permutation | None = None
    beyond_controls: BeyondControls | None = None
    untested: dict[str, WhyUntested] = Field(default={}, description="Why any of those three is null")
    groups_needed: int | None = Field(default=None, description="For an interval of ±5 points in the headline")
    findings: tuple[str, ...] = ()
    shares: dict[str, float] = Field(default={}, description="Of invalid, truncated and abstained replies")
    reward_parts: dict[str, float] = Field(default={}, description="The mean of each part of the reward, unweighted")
    per_class_recall: dict[str, float] = Field(default={}, description="Of the labels that occur")
    per_class: dict[str, ClassScores] | None = None
    confusion: dict[str, dict[str, float]] = Field(default={}, description="Rows by true label, then by answer")
    unanswered: dict[str, float] = Field(default={}, description="Rows without an answer, by true label")
    baselines: dict[str, BaselineScores] = Field(default={}, description="On the scored rows")
    facet_name: str | None
    per_facet: dict[str, Part] = Field(default={}, description="Largest first")
    per_group: dict[str, Part] = Field(default={}, description="Largest first")
    warnings: tuple[str, ...] = ()

    @property
    def is_measurement(self) -> bool:
        return self.headline == Measurements.headline

    @property
    def tested_metric(self) -> str:
        """Return the metric that chance, the ladder and the shortcuts are in."""
        return self.headline if self.is_measurement else "balanced_accuracy"

    @property
    def tested_score(self) -> Estimate | None:
        return self.estimate(self.tested_metric)

    @property
    def chance_at_new_sites(self) -> float | None:
        """The training mean does badly at a new site. To hold there, a model must still explain some variance."""
        return 0 if self.is_measurement else self.chance

    @property
    def ladder_estimates(self) -> dict[str, Estimate]:
        intervals = self.ladder_intervals or {}
        rungs = self.ladder or {}
        return {rung: Estimate(value=value, interval=intervals.get(rung)) for rung, value in rungs.items()}


class Summary(Frozen):
    format_version: int = 3
    complete: bool
    synthetic: bool
    package_version: str
    prompts_sha256: str
    settings: RunSettings
    model: ModelInfo | None = None
    usage: Usage
    macro_accuracy: float | None = Field(description="The mean of the tasks' accuracies, if all have one")
    macro_accuracy_interval: Interval | None
    macro_accuracy_of_baselines: dict[str, float]
    tasks: dict[str, TaskSummary]

    @property
    def macro(self) -> Estimate | None:
        """Return the mean of the tasks' accuracies, if there are several tasks."""
        if len(self.tasks) < 2 or self.macro_accuracy is None:
            return None
        return Estimate(value=self.macro_accuracy, interval=self.macro_accuracy_interval)


def shown_metrics(scores: Scores) -> list[str]:
    """Return the metrics that have a value. Where the labels are numbers, their error replaces the steps off."""
    hidden = "mean_steps_off" if scores.estimate("mean_absolute_error") else None
    return [metric for metric in METRICS if scores.estimate(metric) and metric != hidden]


def breakdown_metrics(first: str, parts: Mapping[str, Part]) -> list[str]:
    """Return the few metrics that a table of scores by group or by facet shows."""
    figures = next(iter(parts.values())).figures
    if "r2" in figures:  # R² within one group or part is against that part's own mean, and seldom says much
        return ["mean_absolute_error", "spearman"]
    if "f_score" in figures:
        return [first, "not_attempted", "correct_given_attempted", "f_score"]
    if "pearson" in figures:
        return [first, "pearson", "reward"]
    other = "balanced_accuracy" if first == "accuracy" else "accuracy"
    return [first, other, "quadratic_kappa"] if "quadratic_kappa" in figures else [first, other]
