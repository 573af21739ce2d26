"""How the tasks on releases ask and mark: the fields that may be shown, and answers in XML tags."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import Field

from data_contracts.contract import Value
from evals.tasks.input import Input
from evals.tasks.parsing import TaggedReply, Vocabulary, read_score, read_tagged
from evals.tasks.release_rows import ReleaseRows, RowArgs
from evals.tasks.reply_schema import ReplySchema
from evals.tasks.rewards import Reply, Score, ScoredTask, Status
from evals.tasks.synonyms import SYNONYMS
from evals.tasks.task import DatasetRef, Example, Message

if TYPE_CHECKING:
    from data_contracts.releases.release import Release

ABSTENTION = "UNINTELLIGIBLE"


class ReleaseArgs(RowArgs):
    require_explanation: bool = Field(default=True, description="Ask for <explanation> before <answer>")
    format_reward_weight: float = Field(default=0.0, description="Weight of format_reward")
    system_prompt_override: str | None = Field(default=None, description="Replaces the system prompt")


class ReleaseTask(ReleaseRows, ScoredTask):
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
        super().__init__(name, release, dataset, args, budget=budget, balanced=balanced)
        self._requires_explanation = args.require_explanation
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

    # Prompts

    @property
    def given(self) -> list[str]:
        picture = "spectrogram" if self.medium == "audio" else "picture"
        parts = {"sound": self.sends_audio, picture: self.sends_picture, "fields": self.shown_columns}
        return [name for name, is_given in parts.items() if is_given]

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
        if self._requires_explanation:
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
        metrics["format_reward"] = float(tagged.is_well_formed(needs_explanation=self._requires_explanation))
        # With no explanation there is nothing to grade, and the judge's share is 0 without a call.
        judge_prompt = self.judge_prompt(example, tagged) if self.judge and tagged.explanation else None
        return Score(status, label if status == "ok" else None, metrics, judge_prompt)

    def read_label(self, text: str) -> str | None:
        label = self._vocabulary.match([text])
        return label if label in self.info.labels else None

    def score_label(self, example: Example, label: str) -> Score:
        earned = {"accuracy_reward": label == example.target, "format_reward": not self._requires_explanation}
        return Score("ok", label, {name: float(earned.get(name, 0)) for name in self.weights})

    def judge_prompt(self, example: Example, reply: TaggedReply) -> str:
        raise NotImplementedError(f"{self.info.name} has no judge")

    def with_verdict(self, score: Score, verdict: str) -> Score | None:
        if (share := read_score(verdict)) is None:
            return None
        return replace(score, metrics=score.metrics | {self.judge_metric: share}, judge_prompt=None)


def _is_blank(value: Value) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("", "nan")
    return value is None or math.isnan(value)


def _one_line(value: Value) -> str:
    return " ".join(str(value).split())
