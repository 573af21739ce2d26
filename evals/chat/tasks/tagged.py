"""Asks about a row of a release, and reads the answer from between XML tags."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from evals.chat.judging import Judge, external_judge
from evals.chat.parsing import TaggedReply, read_score, read_tagged
from evals.chat.replies import Message, Reply
from evals.chat.reply_schema import ReplySchema
from evals.chat.tasks.base import ChatTask, Mark
from evals.environments.dog import DogTask
from evals.environments.horse import HorseTask
from evals.runs.results import Status
from evals.tasks.arguments import ReasoningJudgeArgs
from evals.tasks.labelling import LabellingTask
from evals.tasks.release_task import ReleaseTask
from evals.tasks.task import Example


class TaggedChat(ChatTask):
    task: ReleaseTask
    reply_schema: ReplySchema
    system_prompt: str
    user_template: str
    judge_reward: str

    def __init__(self, task: LabellingTask | DogTask | HorseTask) -> None:
        super().__init__(task)
        args = task.args
        if args.system_prompt_override is not None:
            self.system_prompt = args.system_prompt_override
        if args.user_prompt_override is not None:
            self.user_template = args.user_prompt_override
        if isinstance(args, ReasoningJudgeArgs) and self.judge_reward in task.reward_weights:
            self.judge = external_judge(args) if args.judge_mode == "external" else Judge()
        is_number, reasons_key = task.spec.is_measurement, "explanation" if args.require_explanation else None
        self.reply_schema = ReplySchema(task.allowed_answers, reasons_key, is_number)
        meanings = task.spec.meanings
        self.option_lines = "\n".join(
            f"- {label}: {meanings[label]}" if label in meanings else f"- {label}" for label in task.allowed_answers
        )
        answer = "one number, with a decimal point and no unit," if is_number else "exactly one of the allowed answers"
        answer += " between <answer> and </answer>"
        self.reply_format = (
            f"First give your reasons briefly between <explanation> and </explanation>. Then write {answer}."
            if args.require_explanation
            else f"Write {answer}, and nothing else."
        )
        self.format_instructions = f"Allowed answers:\n{self.option_lines}\n\n" * (not is_number) + self.reply_format

    @abstractmethod
    def placeholders(self, example: Example) -> dict[str, str]:
        """Return the texts that fill the user template."""

    def field_lines(self, example: Example) -> str:
        """Put each field on one line, so that a value cannot pass for another field or for the question."""
        captions = {column.name: column.caption or column.name for column in self.task.shown_columns}
        fields = self.task.fields(example)
        return "\n".join(f"- {captions[name]}: {' '.join(str(value).split())}" for name, value in fields.items())

    def user_text(self, example: Example) -> str:
        return self.user_template.format_map(self.placeholders(example))

    def user_content(self, example: Example) -> str | list[dict[str, Any]]:
        return self.user_text(example)

    def prompt_text(self, example: Example) -> str:
        return f"{self.system_prompt}\n\n{self.user_text(example)}"

    def messages(self, example: Example) -> list[Message]:
        system = [{"role": "system", "content": self.system_prompt}] if self.system_prompt else []
        return [*system, {"role": "user", "content": self.user_content(example)}]

    def judge_prompt(self, example: Example, reply: TaggedReply) -> str:
        raise NotImplementedError(f"{self.task.info.name} has no judge")

    def _mark_whole(self, example: Example, reply: Reply) -> Mark:
        tagged = self.reply_schema.read(reply.text) if reply.structured else read_tagged(reply.text)
        label = self.task.vocabulary.match(tagged.answers)
        status: Status = "invalid" if label is None else "abstained" if self.task.is_abstention(label) else "ok"
        is_well_formed = tagged.is_well_formed(needs_explanation=self.task.args.require_explanation)
        parts = self.task.reward_parts(example, label or "") | {"format_reward": float(is_well_formed)}
        # With no explanation there is nothing to grade, and the judge's share is 0 without a call.
        judge_prompt = self.judge_prompt(example, tagged) if self.judge and tagged.explanation else None
        return Mark(status, label if status == "ok" else None, parts, judge_prompt)

    def _with_verdict(self, mark: Mark, verdict: str) -> Mark | None:
        if (share := read_score(verdict)) is None:
            return None
        return replace(mark, reward_parts=mark.reward_parts | {self.judge_reward: share}, judge_prompt=None)
