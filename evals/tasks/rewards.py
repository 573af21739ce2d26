"""From a reply to its reward. The runner and the `verifiers` adapters both score through this."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from data_contracts.contract import Value
from evals.tasks.reply_schema import ReplySchema
from evals.tasks.task import Example, Task

Status = Literal["ok", "invalid", "truncated", "abstained", "unfinished", "error", "judge_error"]

# OpenAI's words come first. Other servers have their own for the same, or give none.
_FINISHED = ("stop", "", "eos", "eos_token", "end_turn", "stop_sequence", "end", "complete", "completed")
_OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
_TEXT_PARTS = ("text", "output_text")


def standard_finish_reason(reason: object) -> str:
    """`stop`, `length`, or else the server's word for why a reply is not the model's finished answer."""
    word = str(reason or "").lower()
    return "stop" if word in _FINISHED else "length" if word in _OUT_OF_TOKENS else str(reason)


def unfinished_message(reason: str) -> str:
    return f"The reply ended with the finish reason {reason[:80]!r}, so it is not the model's finished answer."


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str | None = None
    """Some servers take the `<think>` text out of the reply and return it apart. It never holds the answer."""
    truncated: bool = False
    structured: bool = False
    """Whether it was asked for as JSON of the task's `reply_schema`."""


def text_of(content: str | Sequence[Mapping[str, Any]] | None) -> str:
    """A message's words, without the parts that hold thinking."""
    if isinstance(content, str):
        return content
    return "".join(part.get("text") or "" for part in content or () if part.get("type", "text") in _TEXT_PARTS)


def reply_of(messages: Sequence[Any] | str | None, truncated: bool) -> Reply:
    """From a completion in any of the forms that trainers pass: text, dictionaries or message objects."""
    if isinstance(messages, str):
        return Reply(messages, truncated=truncated)
    if not messages:
        return Reply("", truncated=truncated)
    message: Any = messages[-1]
    last = message if isinstance(message, Mapping) else message.model_dump()
    return Reply(text_of(last.get("content")), last.get("reasoning_content"), truncated)


@dataclass(frozen=True)
class Score:
    status: Status
    prediction: str | None
    metrics: dict[str, float]
    judge_prompt: str | None = None
    """If set, the score is not final until `judged` has been given the judge's reply to this."""


@dataclass(frozen=True)
class Judge:
    """Who grades replies. With no `model`, the model under test does."""

    model: str | None = None
    base_url: str = ""
    key_variable: str | None = None


class ScoredTask(Task):
    weights: Mapping[str, float]
    """The weight in the reward of every metric that the task reports."""
    judge: Judge | None = None
    restriction: str | None = None
    """If set, the rows may go only to a server on this machine, and this says why."""
    sends_audio = sends_picture = False
    reply_schema: ReplySchema | None = None
    """None where there are no labels to hold a reply to."""

    @property
    def has_training_rows(self) -> bool:
        return bool(self.training_examples())

    @abstractmethod
    def prompt_text(self, example: Example) -> str:
        """The words of `messages(example)`, which cost no decoding of media."""

    @abstractmethod
    def score(self, example: Example, reply: Reply) -> Score:
        """Reads only the example's `target` and `info`, which are all that `verifiers` hands back."""

    def judged(self, score: Score, verdict: Reply) -> Score | None:
        """The final score, or None if the verdict was cut off or cannot be read."""
        return None if verdict.truncated else self.with_verdict(score, verdict.text)

    def with_verdict(self, score: Score, verdict: str) -> Score | None:
        raise NotImplementedError(f"{self.info.name} has no judge")

    def read_label(self, text: str) -> str | None:
        """The label that a file or a user's object means by this."""
        return text if text in self.info.labels else None

    def score_label(self, example: Example, label: str) -> Score:
        """The score of a model that gives a label and writes no reply."""
        raise NotImplementedError(f"{self.info.name} has no labels to choose from")

    def extra_info(self, example: Example) -> dict[str, Value]:
        """What a `verifiers` row's `info` holds besides the example's own."""
        return {}

    def reward(self, score: Score) -> float:
        return sum(weight * score.metrics[name] for name, weight in self.weights.items())
