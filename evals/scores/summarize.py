"""Computes a run's summary from nothing but what its folder holds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Self

import numpy as np

from evals.models.baselines.model import CONTROLS, TRAINING_MEAN
from evals.runs.results import Result, RunPlan, Usage
from evals.scores.answers import Answers, Ints, answers_of, scored_results
from evals.scores.baseline_answers import BaselineAnswers
from evals.scores.chance import permutation_test
from evals.scores.findings import findings
from evals.scores.intervals import Estimate, Jackknife, groups_needed
from evals.scores.ladder import rung_answers, rung_estimate, site_scores, why_no_site_rung
from evals.scores.metrics import Replicates, measure
from evals.scores.per_class import class_scores
from evals.scores.sentences import BASELINE_NAMES, shortcut_sentence
from evals.scores.shortcuts import shortcuts_of
from evals.scores.summary import COMMON_METRICS, BaselineScores, Part, Summary, TaskSummary
from evals.scores.warnings import task_warnings
from evals.tasks.task import TaskInfo
from evals.validation.folds import SITE

_NEEDS_DATA = "the run is of an earlier format, and its data is not at hand"
MAX_PARTS = 200
"""If there are more groups or facets than this, only the largest are listed."""


def summarize(plan: RunPlan, results: Sequence[Result], baselines: BaselineAnswers) -> Summary:
    tasks = {}
    for info in plan.tasks:
        of_task = [result for result in results if result.task == info.name]
        task = _with_conclusions(_summarize_task(info, plan, of_task, baselines))
        tasks[info.name] = task.model_copy(update={"warnings": task_warnings(info, task, plan, of_task)})
    accuracies = [task.accuracy for task in tasks.values() if task.accuracy is not None]
    intervals = [interval for task in tasks.values() if (interval := task.intervals["accuracy"])]
    by_baseline: dict[str, list[float]] = defaultdict(list)
    for task in tasks.values():
        for name, baseline in task.baselines.items():
            by_baseline[name] += [] if baseline.accuracy is None else [baseline.accuracy]
    return Summary(
        complete=all(task.scored >= task.rows * plan.settings.rollouts for task in tasks.values()),
        synthetic=any(info.dataset.synthetic for info in plan.tasks),
        package_version=plan.package_version,
        prompts_sha256=plan.prompts_sha256,
        settings=plan.settings,
        model=plan.model,
        usage=Usage(
            prompt_tokens=sum(result.usage.prompt_tokens for result in results),
            completion_tokens=sum(result.usage.completion_tokens for result in results),
        ),
        macro_accuracy=fmean(accuracies) if len(accuracies) == len(tasks) else None,
        # Tasks may share animals. The mean of the ends is wide enough even if their errors all move together.
        macro_accuracy_interval=tuple(np.mean(intervals, axis=0)) if len(intervals) == len(tasks) else None,
        macro_accuracy_of_baselines={
            name: fmean(each) for name, each in by_baseline.items() if len(each) == len(tasks)
        },
        tasks=tasks,
    )


@dataclass(frozen=True)
class Scorer:
    """Scores the model and the baselines on the same rows."""

    info: TaskInfo
    model: Answers
    fitted: Mapping[str, Answers]
    kept: BaselineAnswers

    @classmethod
    def of_run(cls, info: TaskInfo, plan: RunPlan, scored: Sequence[Result], kept: BaselineAnswers) -> Self:
        model = answers_of(info, scored, is_cross_validated=plan.is_cross_validated(info))
        names = [name for name, title in BASELINE_NAMES.items() if name != "features" or title != plan.settings.model]
        fitted = {name: answers for name in names if (answers := kept.as_answers(name, info, scored, model))}
        return cls(info, model, fitted, kept)

    def scores(self) -> dict[str, Any]:
        jackknife, headline = Jackknife(self.model), self.info.label_kind.headline
        of_model = measure(self.model)
        baselines = {}
        for name, answers in self._baselines().items():
            metrics = measure(answers)
            ahead = of_model[headline].values[0] - metrics[headline].values[0]
            interval = jackknife.difference(of_model[headline], metrics[headline])
            lead = None if math.isnan(ahead) else Estimate(value=ahead, interval=interval)
            answer = self.info.labels[answers.prediction[0]] if name not in self.fitted else None
            baselines[name] = BaselineScores(**_fields(metrics, jackknife), answer=answer, lead=lead)
        fields = _fields(of_model, jackknife)
        groups, effective = self.model.groups, jackknife.effective_groups
        needed = groups_needed(fields["intervals"][headline], groups, effective)
        return fields | {
            "groups": groups,
            "effective_groups": effective,
            "groups_needed": needed,
            "baselines": baselines,
        }

    def parts(self, keys: Sequence[str | None]) -> dict[str, Part]:
        """Return the scores for each distinct key, given one key for each answer."""
        entries = defaultdict(list)
        for index, key in enumerate(keys):
            if key is not None:
                entries[key].append(index)
        largest = sorted(entries, key=lambda key: (-len(entries[key]), key))[:MAX_PARTS]
        return {key: self._part(np.array(entries[key])) for key in largest}

    def _part(self, entries: Ints) -> Part:
        model = self.model.select(entries)
        part = replace(self, model=model, fitted={name: given.select(entries) for name, given in self.fitted.items()})
        return Part(
            **_fields(measure(model, of_part=True), Jackknife(model)),
            rows=model.rows,
            groups=model.groups,
            baselines={name: _defined(measure(answers, of_part=True)) for name, answers in part._baselines().items()},
        )

    def _baselines(self) -> dict[str, Answers]:
        constants = {name: self.kept.giving(given, self.info, self.model) for name, given in self._constants().items()}
        return {**constants, **self.fitted}

    def _constants(self) -> dict[str, Ints]:
        """Answer with the commonest label of these very rows, so that no single answer has a higher accuracy."""
        kind, target = self.info.label_kind, self.model.target
        if not kind.has_classes:
            return {}
        choices = {"constant": int(np.bincount(target, self.model.weight).round(6).argmax())}
        choices |= {name: self.info.labels.index(label) for name, label in kind.fixed_answers.items()}
        return {name: np.full_like(target, choice) for name, choice in choices.items()}


def _defined(metrics: Mapping[str, Replicates]) -> dict[str, float]:
    return {name: float(metric.values[0]) for name, metric in metrics.items() if not math.isnan(metric.values[0])}


def _fields(metrics: Mapping[str, Replicates], jackknife: Jackknife) -> dict[str, Any]:
    values = dict.fromkeys(metrics) | _defined(metrics)
    intervals = dict.fromkeys(COMMON_METRICS) | {name: jackknife.interval(metric) for name, metric in metrics.items()}
    common = {name: values.pop(name, None) for name in COMMON_METRICS}
    return common | {"figures": values, "intervals": intervals}


def _summarize_task(
    info: TaskInfo, plan: RunPlan, results: Sequence[Result], baselines: BaselineAnswers
) -> TaskSummary:
    scored = scored_results(results, info.name)
    fields: dict[str, Any] = info.model_dump(
        include={"dataset", "trained_on", "split", "group_unit", "site_unit", "animal_unit", "test_sites", "facet_name"}
    )
    fields |= {"rows": plan.rows.get(info.name, 0), "scored": len(scored)}
    unfinished = sum(result.status == "unfinished" for result in results)
    fields |= {"unfinished": unfinished, "errors": len(results) - len(scored) - unfinished}
    fields["headline"] = info.label_kind.headline
    if not scored:
        return TaskSummary(**fields)
    scorer = Scorer.of_run(info, plan, scored, baselines)
    model = scorer.model
    fields |= scorer.scores()
    if info.label_kind.has_classes:
        fields |= _by_class(info, model) | {"chance": 1 / len(np.unique(model.target))}
    elif fields["figures"].get("r2") is not None:
        # Without training rows, the only mean at hand is that of the scored rows.
        mean = fields["baselines"].get(TRAINING_MEAN)
        fields["chance"] = mean.figures["r2"] if mean else 0.0
    if "chance" in fields:
        rungs = rung_answers(info, model, scored)
        fields |= _ladder(rungs, scored) | _tests(scorer, plan, scored, has_site_rung=SITE in rungs)
    if info.label_kind.has_animals:
        fields["per_group"] = scorer.parts([result.group_id for result in scored])
    return TaskSummary(
        **fields,
        is_cross_validated=model.is_cross_validated,
        shares={
            status: np.average([result.status == status for result in scored], weights=model.weight)
            for status in ("invalid", "truncated", "abstained")
        },
        reward_parts={
            name: np.average([result.metrics.get(name, 0) for result in scored], weights=model.weight)
            for name in sorted({name for result in scored for name in result.metrics})
        },
        per_facet=scorer.parts([result.facet for result in scored]),
    )


def _ladder(answers: Mapping[str, Answers], scored: Sequence[Result]) -> dict[str, Any]:
    if not answers:
        return {}
    estimates = {rung: rung_estimate(rung, given) for rung, given in answers.items()}
    return {
        "ladder": {rung: estimate.value for rung, estimate in estimates.items()},
        "ladder_intervals": {rung: estimate.interval for rung, estimate in estimates.items()},
        "per_site": site_scores(answers[SITE], scored) if SITE in answers else None,
    }


def _tests(scorer: Scorer, plan: RunPlan, scored: Sequence[Result], *, has_site_rung: bool) -> dict[str, Any]:
    outcomes: dict[str, Any] = {"permutation": permutation_test(scorer.info, plan, scorer.model, scored)}
    if scorer.fitted.keys() & CONTROLS.keys():
        outcomes["beyond_controls"] = scorer.kept.beyond_controls.get(scorer.info.name, _NEEDS_DATA)
    untested = {name: reason for name, reason in outcomes.items() if isinstance(reason, str)}
    if scorer.info.site_unit and not has_site_rung:
        untested["per_site"] = why_no_site_rung(scorer.info, scored)
    return {name: outcome for name, outcome in outcomes.items() if name not in untested} | {"untested": untested}


def _with_conclusions(task: TaskSummary) -> TaskSummary:
    task = task.model_copy(update={"shortcuts": shortcuts_of(task)})
    texts = tuple(finding.text for finding in findings(task))
    return task.model_copy(update={"shortcut_sentence": shortcut_sentence(task), "findings": texts})


def _by_class(info: TaskInfo, answers: Answers) -> dict[str, Any]:
    table = {label: row for label, row in zip(info.labels, answers.confusion().tolist(), strict=True) if any(row)}
    return {
        "per_class_recall": {label: row[info.labels.index(label)] / sum(row) for label, row in table.items()},
        "per_class": {label: class_scores(answers, info.labels.index(label)) for label in table},
        "confusion": {label: dict(zip(info.labels, row[:-1], strict=True)) for label, row in table.items()},
        "unanswered": {label: row[-1] for label, row in table.items()},
    }
