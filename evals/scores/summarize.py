"""Computes a run's summary from nothing but what its folder holds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from evals.runs.results import Result, RunPlan, Usage
from evals.scores.answers import Answers, Ints, answers_of, positions, scored_results
from evals.scores.baseline_answers import BaselineAnswers, RewardTable
from evals.scores.intervals import Estimate, Jackknife
from evals.scores.metrics import Replicates, measure
from evals.scores.sentences import BASELINE_NAMES, shortcut_sentence
from evals.scores.shortcuts import control_scores, find_shortcuts
from evals.scores.summary import COMMON_METRICS, BaselineScores, Part, Summary, TaskSummary
from evals.scores.warnings import task_warnings
from evals.tasks.task import TaskInfo
from evals.validation.folds import RUNGS

MAX_PARTS = 200
"""If there are more groups or facets than this, only the largest are listed."""


def summarize(plan: RunPlan, results: Sequence[Result], baselines: BaselineAnswers) -> Summary:
    tasks = {}
    for info in plan.tasks:
        of_task = [result for result in results if result.task == info.name]
        task = _with_shortcuts(_summarize_task(info, plan, of_task, baselines))
        tasks[info.name] = task.model_copy(update={"warnings": task_warnings(info, task, plan, of_task)})
    accuracies = [task.accuracy for task in tasks.values() if task.accuracy is not None]
    intervals = [interval for task in tasks.values() if (interval := task.intervals["accuracy"])]
    by_baseline = defaultdict(list)
    for task in tasks.values():
        for name, baseline in task.baselines.items():
            by_baseline[name].append(baseline.accuracy or 0)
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
class _Scorer:
    """Scores the model and the baselines on the same rows."""

    info: TaskInfo
    model: Answers
    fitted: Mapping[str, Ints]
    rewards: RewardTable | None

    def scores(self) -> dict[str, Any]:
        jackknife, headline = Jackknife(self.model), self.info.label_kind.headline
        of_model = measure(self.model)
        baselines = {}
        for name, answers in self._baselines().items():
            metrics = measure(answers)
            lead = Estimate(
                value=of_model[headline].values[0] - metrics[headline].values[0],
                interval=jackknife.difference(of_model[headline], metrics[headline]),
            )
            answer = self.info.labels[answers.prediction[0]] if name not in self.fitted else None
            baselines[name] = BaselineScores(**_fields(metrics, jackknife), answer=answer, lead=lead)
        sizes = {"groups": self.model.groups, "effective_groups": jackknife.effective_groups}
        return _fields(of_model, jackknife) | sizes | {"baselines": baselines}

    def parts(self, keys: Sequence[str | None]) -> dict[str, Part]:
        entries = defaultdict(list)
        for index, key in enumerate(keys):
            if key is not None:
                entries[key].append(index)
        largest = sorted(entries, key=lambda key: (-len(entries[key]), key))[:MAX_PARTS]
        return {key: self._part(np.array(entries[key])) for key in largest}

    def _part(self, entries: Ints) -> Part:
        model = self.model.select(entries)
        part = replace(self, model=model, fitted={name: given[entries] for name, given in self.fitted.items()})
        return Part(
            **_fields(measure(model, of_part=True), Jackknife(model)),
            rows=model.rows,
            groups=model.groups,
            baselines={name: _defined(measure(answers, of_part=True)) for name, answers in part._baselines().items()},
        )

    def _baselines(self) -> dict[str, Answers]:
        baselines = {}
        for name, given in {**self._constant_answers(), **self.fitted}.items():
            reward = np.array(self.rewards)[self.model.target, given] if self.rewards else None
            baselines[name] = replace(self.model, prediction=given, reward=reward)
        return baselines

    def _constant_answers(self) -> dict[str, Ints]:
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
        include={"dataset", "split", "group_unit", "site_unit", "animal_unit", "facet_name"}
    )
    fields |= {"rows": plan.rows.get(info.name, 0), "scored": len(scored)}
    unfinished = sum(result.status == "unfinished" for result in results)
    fields |= {"unfinished": unfinished, "errors": len(results) - len(scored) - unfinished}
    fields["headline"] = info.label_kind.headline
    if not scored:
        return TaskSummary(**fields)
    model = answers_of(info, scored)
    kept = baselines.tasks.get(info.name, {})
    fitted = {
        name: positions(info, [kept[name][result.id] for result in scored])
        for name, title in BASELINE_NAMES.items()
        if title != plan.settings.model and name in kept and all(result.id in kept[name] for result in scored)
    }
    scorer = _Scorer(info, model, fitted, baselines.rewards.get(info.name))
    if info.label_kind.has_classes:
        fields |= _by_class(info, model) | _ladder(info, model, scored) | {"chance": 1 / len(np.unique(model.target))}
    if info.label_kind.has_animals:
        fields["per_group"] = scorer.parts([result.group_id for result in scored])
    return TaskSummary(
        **fields,
        **scorer.scores(),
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


def _ladder(info: TaskInfo, model: Answers, scored: Sequence[Result]) -> dict[str, Any]:
    jackknife, rungs = Jackknife(model), {}
    for rung in RUNGS:
        if all(rung in result.ladder for result in scored):
            answers = replace(model, prediction=positions(info, [result.ladder[rung] for result in scored]))
            rungs[rung] = measure(answers, of_part=True)["balanced_accuracy"]
    intervals = {rung: jackknife.interval(metric) for rung, metric in rungs.items()}
    return {"ladder": _defined(rungs), "ladder_intervals": intervals} if rungs else {}


def _with_shortcuts(task: TaskSummary) -> TaskSummary:
    if not ((score := task.estimate("balanced_accuracy")) and task.chance):
        return task
    task = task.model_copy(update={"shortcuts": find_shortcuts(score, control_scores(task), task.chance)})
    return task.model_copy(update={"shortcut_sentence": shortcut_sentence(task)})


def _by_class(info: TaskInfo, answers: Answers) -> dict[str, Any]:
    table = {label: row for label, row in zip(info.labels, answers.confusion().tolist(), strict=True) if any(row)}
    return {
        "per_class_recall": {label: row[info.labels.index(label)] / sum(row) for label, row in table.items()},
        "confusion": {label: dict(zip(info.labels, row[:-1], strict=True)) for label, row in table.items()},
        "unanswered": {label: row[-1] for label, row in table.items()},
    }
