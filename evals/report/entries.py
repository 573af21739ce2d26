"""An entry is one run's results on one task. It can be compared with other runs and with the baselines."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from data_contracts.contract import Medium
from evals.runner.saved_runs import Run, resolved_plan
from evals.runs.results import Result
from evals.scores.answers import Answers, answers_of, positions, scored_results
from evals.scores.intervals import Estimate, differences
from evals.scores.sentences import count_groups, counted, given_phrase, rung_name, setting_phrase
from evals.scores.summary import TaskSummary
from evals.tasks.task import ALL, Example, Task, TaskInfo

CHOOSING_INPUTS = frozenset(("modality", "include_tabular_data"))


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    run: Run
    info: TaskInfo

    @property
    def scores(self) -> TaskSummary:
        return self.run.summary.tasks[self.info.name]

    @property
    def model(self) -> str:
        return self.run.plan.settings.model

    @property
    def kind(self) -> str:
        return self.run.plan.model_info.kind

    @property
    def is_from_file(self) -> bool:
        return bool(self.run.plan.settings.predictions or self.run.plan.settings.embeddings)

    @property
    def task(self) -> Task | None:
        """Return the task, or None if its data is not at hand."""
        return next((task for task in self.run.tasks if task.info.name == self.info.name), None)

    @property
    def medium(self) -> Medium | None:
        """Return the dataset's medium. Without the data, a background control still shows that it is sound."""
        return self.task.medium if self.task else "audio" if "background" in self.scores.baselines else None

    @cached_property
    def env_args(self) -> dict[str, Any]:
        """Return the arguments as they took effect, with each default replaced by its value."""
        env_args = dict(resolved_plan(self.run.plan, [self.task] if self.task else []).settings.env_args)
        if not self.task and self.medium == "audio" and env_args.get("modality", "") is None:
            env_args["modality"] = "audio"
        if self.info.split == ALL:
            env_args.pop("train_split", None)
        return env_args

    @cached_property
    def examples(self) -> dict[str, Example]:
        """Return the rows that have a result, by id, or nothing if the data is not at hand."""
        ids = {result.id for result in self.results}
        return {example.id: example for example in (self.task.examples() if self.task else ()) if example.id in ids}

    @cached_property
    def results(self) -> list[Result]:
        return [result for result in self.run.results if result.task == self.info.name]

    @cached_property
    def scored(self) -> list[Result]:
        return scored_results(self.results, self.info.name)

    @cached_property
    def row_ids(self) -> frozenset[str]:
        return frozenset(result.id for result in self.scored)

    @property
    def extent(self) -> str:
        return f"{counted(len(self.row_ids), 'row')} from {count_groups(self.scores.groups, self.info.group_unit)}"

    @property
    def rows_by_site(self) -> dict[str, Counter[str]]:
        """Count the rows of each true label at each site, largest site first."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for result in {result.id: result for result in self.scored}.values():
            if result.site:
                counts[result.site][result.target] += 1
        return dict(sorted(counts.items(), key=lambda item: (-item[1].total(), item[0])))

    @property
    def replies_by_answer(self) -> Counter[tuple[str, str | None]]:
        """Count the scored replies by their true label and their answer."""
        return Counter((result.target, result.prediction if result.status == "ok" else None) for result in self.scored)

    @property
    def replies_asked(self) -> int:
        return self.scores.rows * self.run.plan.settings.rollouts

    @property
    def is_complete(self) -> bool:
        return self.scores.scored >= self.replies_asked

    @property
    def ladder(self) -> dict[str, Estimate]:
        return self.scores.ladder_estimates

    def rung_name(self, rung: str) -> str:
        return rung_name(rung, self.scores)

    def arguments_in_words(self, names: Sequence[str]) -> str:
        """Describe these arguments. Those that choose what a model is given are put in plain words."""
        if not (self.task and CHOOSING_INPUTS.intersection(names)):
            return self.arguments(names)
        others = self.arguments([name for name in names if name not in CHOOSING_INPUTS])
        return ", ".join(filter(None, (f"given {given_phrase(self.task.given)}", others)))

    def arguments(self, names: Sequence[str]) -> str:
        return ", ".join(setting_phrase(name, self.env_args.get(name)) for name in names)

    def answers(self, scored: Sequence[Result]) -> Answers:
        return answers_of(self.info, scored, is_cross_validated=self.scores.is_cross_validated)

    def lead_over(self, other: Self, metric: str) -> Estimate | None:
        """Return this run's score minus the other's on the rows that both scored, or None if that is undefined."""
        if not (common := self.row_ids & other.row_ids):
            return None
        ours, theirs = (entry.answers([r for r in entry.scored if r.id in common]) for entry in (self, other))
        difference = differences(ours, theirs).get(metric) if ours.groups == theirs.groups else None
        return difference.lead if difference else None

    def lead_over_baseline(self, name: str, metric: str, beside: Self | None = None) -> Estimate | None:
        """Return this run's score minus a baseline's. With `beside`, use that run's baseline, on the shared rows."""
        other = beside or self
        scored = [result for result in self.scored if result.id in other.row_ids]
        if not scored or (baseline := other.scores.baselines.get(name)) is None:
            return None
        if other is self and metric == self.scores.headline:
            return baseline.lead
        ours, kept = self.answers(scored), other.run.baselines
        if baseline.answer is None:
            theirs = kept.as_answers(name, self.info, scored, ours)
        else:
            theirs = kept.giving(positions(self.info, [baseline.answer] * len(scored)), self.info, ours)
        difference = differences(ours, theirs).get(metric) if theirs else None
        return difference.lead if difference else None
