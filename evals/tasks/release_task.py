"""What the tasks on releases share: their rows, the fields that may be shown, and answers in XML tags."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from data_contracts.contract import UNIDENTIFIED, Value, raw_split_of, side_of
from data_contracts.errors import OpenFarmError, UsageError, suggest
from evals.tasks.arguments import Arguments, Location
from evals.tasks.input import Input
from evals.tasks.parsing import TaggedReply, Vocabulary, read_score, read_tagged
from evals.tasks.reply_schema import ReplySchema
from evals.tasks.rewards import Reply, Score, ScoredTask, Status
from evals.tasks.sampling import draw
from evals.tasks.synonyms import SYNONYMS
from evals.tasks.task import ALL, DatasetRef, Example, Message, TaskInfo

if TYPE_CHECKING:
    from data_contracts.releases.release import Release

VALIDATION = "validation"
_VALIDATION_FOLD = 1
ABSTENTION = "UNINTELLIGIBLE"


class ReleaseArgs(Arguments):
    dataset_id: Location | None = Field(
        default=None, description="A Hub id, folder or pinned name. By default, the lock file's pin"
    )
    dataset_revision: str | None = Field(default=None, description="A branch, tag or commit of it")
    train_split: str | None = Field(default="train", description="The rows that trainers and baselines learn from")
    test_split: str = Field(
        default="test",
        description='The rows to score: a split, "all" for every identified animal, or "validation" for fold 1',
    )
    seed: int = Field(default=42, description="Fixes the shuffle, and so every sample")
    require_explanation: bool = Field(default=True, description="Ask for <explanation> before <answer>")
    format_reward_weight: float = Field(default=0.0, description="Weight of format_reward")
    system_prompt_override: str | None = Field(default=None, description="Replaces the system prompt")

    @model_validator(mode="after")
    def _sides_differ(self) -> Self:
        if self.train_split in (ALL, UNIDENTIFIED):
            raise ValueError(f"train_split cannot be {self.train_split!r}, which may hold the test animals")
        if self.train_split is not None and side_of(self.train_split) == side_of(self.test_split):
            raise ValueError(
                f"train_split {self.train_split!r} and test_split {self.test_split!r} share rows. "
                "Change one, or set train_split to null"
            )
        return self


class ReleaseTask(ScoredTask):
    system_prompt: str
    user_template: str
    judge_metric: str

    def __init__(
        self,
        name: str,
        release: Release,
        dataset: DatasetRef,
        args: ReleaseArgs,
        *,
        template: str | None,
        budget: int,
        balanced: bool = False,
        may_abstain: bool = False,
    ) -> None:
        self.release, self.contract, self._args = release, release.contract, args
        self.medium, self._budget, self._balanced = self.contract.medium, budget, balanced
        credit = self.contract.credit
        parts = (self.contract.title, credit.authors, credit.url, f"licence {credit.license}")
        self.credit = "" if dataset.synthetic else " · ".join(filter(None, parts))
        specs = {task.name: task for task in self.contract.tasks}
        if name not in specs:
            raise UsageError(f"{dataset.id} has no task {name!r}. {suggest(name, specs)}")
        self.spec = specs[name]
        for split, derived in ((args.test_split, [ALL, VALIDATION]), (args.train_split, [])):
            if split is not None and split not in (known := [*release.splits, *derived]):
                raise UsageError(f"{dataset.id} has no split {split!r}. {suggest(split, known)}")
        self._validates = args.test_split == VALIDATION and VALIDATION not in release.splits
        if self._validates and not (release.manifest and release.manifest.folds):
            raise OpenFarmError(
                f"This release of {self.contract.name} has no folds, and so no validation split. "
                "Build it again with `python -m pipelines build`."
            )
        if args.system_prompt_override is not None:
            self.system_prompt = args.system_prompt_override
        if template is not None:
            self.user_template = template
        self.options = dict.fromkeys([*self.spec.labels, *[ABSTENTION] * may_abstain])
        stored = {label: [value] for value, label in self.spec.stored_as.items() if label in self.options}
        synonyms = SYNONYMS.get(name, {})
        spellings = {label: [*stored.get(label, ()), *synonyms.get(label, ())] for label in self.options}
        self._vocabulary = Vocabulary(self.options, spellings, self.spec.meanings)
        self.reply_schema: ReplySchema = ReplySchema(
            tuple(self.options), "explanation" if args.require_explanation else None
        )
        self.shown_columns = self.contract.shown_columns(self.spec)
        self.weights = {"accuracy_reward": 1.0, "format_reward": args.format_reward_weight}
        self.info = TaskInfo(
            name=name,
            kind="ordinal" if self.spec.ordinal else "classes",
            labels=self.spec.labels,
            dataset=dataset,
            split=args.test_split,
            group_unit=self.contract.group_unit,
            facet_name=self.contract.balance_within,
            site_unit=_as_noun(self.contract.site),
            animal_unit=_as_noun(self.contract.animal_column),
        )

    # Rows

    def examples(self) -> Sequence[Example]:
        return self._test_examples

    def uncapped_examples(self) -> Sequence[Example]:
        return self._test_pool

    def source_paths(self) -> Iterable[tuple[str | None, str | None]]:
        rows = (row for split in self.release.splits for row in self.release.rows(split))
        dropped = self.release.manifest.dropped if self.release.manifest else ()
        return [
            *{row.id: str(row.values["source_path"]) for row in rows}.items(),
            *((None, d.source_path) for d in dropped),
        ]

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return draw(self._training_pool, self._args.seed, self._budget if capped else -1, balanced=self._balanced)

    @property
    def has_training_rows(self) -> bool:
        return self._args.train_split is not None and self.info.split != ALL

    @cached_property
    def _test_examples(self) -> list[Example]:
        return draw(self._test_pool, self._args.seed, self._budget, balanced=self._balanced)

    @cached_property
    def _test_pool(self) -> list[Example]:
        if self._validates:
            examples = [example for example in self._read("train_raw") if example.fold == _VALIDATION_FOLD]
        else:
            splits = self._identified_splits() if self.info.split == ALL else [self.info.split]
            examples = [example for split in splits for example in self._read(split)]
        if not examples:
            raise OpenFarmError(f"No row of {self.info.split} has a label for {self.info.name}. Choose another split.")
        return examples

    @cached_property
    def _training_pool(self) -> list[Example]:
        examples = self._read(str(self._args.train_split)) if self.has_training_rows else []
        kept = [example for example in examples if not (self._validates and example.fold == _VALIDATION_FOLD)]
        if examples and not kept:
            raise OpenFarmError(
                f"All of {self._args.train_split} is in the validation fold, so nothing is left to train on. "
                "Set train_split to null, or build with more groups or folds."
            )
        return kept

    def _identified_splits(self) -> list[str]:
        sides = [side for side in ("train", "test", *self.contract.extra_splits) if side != UNIDENTIFIED]
        # An earlier release may have no raw splits.
        widest = [raw_split_of(side) if raw_split_of(side) in self.release.splits else side for side in sides]
        return [split for split in widest if split in self.release.splits]

    def _read(self, split: str) -> list[Example]:
        examples = []
        for row in self.release.rows(split):
            if (label := self.spec.label_of(row.values)) is None:
                continue
            if label not in self.spec.labels:
                raise OpenFarmError(
                    f"Row {row.id} of {self.info.dataset.id} has the label {label!r}, which {self.info.name} does not "
                    "know. Check that this is the right dataset."
                )
            facet, animal, site = (
                None if (value := row.values.get(column or "")) is None else str(value)
                for column in (self.info.facet_name, self.contract.animal_column, self.contract.site)
            )
            fold = number if isinstance(number := row.values.get("fold_id"), int) else None
            examples.append(Example(row.id, row.group_id, label, row.values, facet, None, row, fold, animal, site))
        return examples

    # Prompts

    def fields(self, example: Example) -> dict[str, Value]:
        """The one way by which a row's values reach a prompt."""
        values = {column.name: example.info.get(column.name) for column in self.shown_columns}
        return {name: value for name, value in values.items() if not _is_blank(value)}

    def field_lines(self, example: Example) -> str:
        captions = {column.name: column.caption or column.name for column in self.shown_columns}
        # One line each, so that a value cannot pass for another field or for the question.
        return "\n".join(f"- {captions[name]}: {_one_line(value)}" for name, value in self.fields(example).items())

    @cached_property
    def option_lines(self) -> str:
        meanings = self.spec.meanings
        return "\n".join(
            f"- {label}: {meanings[label]}" if label in meanings else f"- {label}" for label in self.options
        )

    @cached_property
    def reply_format(self) -> str:
        answer = "exactly one of the allowed answers between <answer> and </answer>"
        if self._args.require_explanation:
            return f"First give your reasons briefly between <explanation> and </explanation>. Then write {answer}."
        return f"Write {answer}, and nothing else."

    @cached_property
    def format_instructions(self) -> str:
        return f"Allowed answers:\n{self.option_lines}\n\n{self.reply_format}"

    @abstractmethod
    def placeholders(self, example: Example) -> dict[str, str]:
        """What fills the user template."""

    def inputs(self, example: Example) -> Input:
        return Input(fields=self.fields(example))

    def user_text(self, example: Example) -> str:
        return self.user_template.format_map(self.placeholders(example))

    def user_content(self, example: Example) -> str | list[dict[str, Any]]:
        return self.user_text(example)

    def prompt_text(self, example: Example) -> str:
        return f"{self.system_prompt}\n\n{self.user_text(example)}"

    def messages(self, example: Example) -> list[Message]:
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return [*system, {"role": "user", "content": self.user_content(example)}]

    # Scoring

    def score(self, example: Example, reply: Reply) -> Score:
        metrics = dict.fromkeys(self.weights, 0.0)
        if reply.truncated:
            return Score("truncated", None, metrics)
        tagged = self.reply_schema.read(reply.text) if reply.structured else read_tagged(reply.text)
        label = self._vocabulary.match(tagged.answers)
        status: Status = "invalid" if label is None else "ok" if label in self.info.labels else "abstained"
        metrics["accuracy_reward"] = float(label == example.target)
        metrics["format_reward"] = float(tagged.is_well_formed(needs_explanation=self._args.require_explanation))
        # With no explanation there is nothing to grade, and the judge's share is 0 without a call.
        judge_prompt = self.judge_prompt(example, tagged) if self.judge and tagged.explanation else None
        return Score(status, label if status == "ok" else None, metrics, judge_prompt)

    def read_label(self, text: str) -> str | None:
        label = self._vocabulary.match([text])
        return label if label in self.info.labels else None

    def score_label(self, example: Example, label: str) -> Score:
        earned = {"accuracy_reward": label == example.target, "format_reward": not self._args.require_explanation}
        return Score("ok", label, {name: float(earned.get(name, 0)) for name in self.weights})

    def judge_prompt(self, example: Example, reply: TaggedReply) -> str:
        raise NotImplementedError(f"{self.info.name} has no judge")

    def with_verdict(self, score: Score, verdict: str) -> Score | None:
        if (share := read_score(verdict)) is None:
            return None
        return replace(score, metrics=score.metrics | {self.judge_metric: share}, judge_prompt=None)


def _as_noun(column: str | None) -> str | None:
    """`Recording Team` and `cat_id` as a sentence has them."""
    return column and re.sub(r" id$", "", column.lower().replace("_", " "))


def _is_blank(value: Value) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("", "nan")
    return value is None or math.isnan(value)


def _one_line(value: Value) -> str:
    return " ".join(str(value).split())
