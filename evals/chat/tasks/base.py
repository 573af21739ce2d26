"""Defines how a task is put to a chat model. The runner and the `verifiers` adapters both go through it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from data_contracts.contract import Value
from evals.chat.judging import Judge
from evals.chat.replies import Message, Reply
from evals.chat.reply_schema import ReplySchema
from evals.runs.results import Status
from evals.tasks.task import Example, Task


@dataclass(frozen=True)
class Mark:
    """A mark holds the answer that was read from one reply, and the reward that it earns."""

    status: Status
    prediction: str | None
    reward_parts: dict[str, float]
    judge_prompt: str | None = None
    """If this is set, the mark is not final until the judge has answered it."""


class ChatTask(ABC):
    judge: Judge | None = None
    restriction: str | None = None
    """If this is set, the rows may go only to a server on this machine, and it says why."""
    reply_schema: ReplySchema | None = None
    """`--constrain` holds a reply to this schema. A task without labels has none."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def messages(self, example: Example) -> list[Message]: ...

    def prompt_text(self, example: Example) -> str:
        """Return the words of the messages, without decoding any media."""
        return "\n\n".join(message["content"] for message in self.messages(example))

    def mark(self, example: Example, reply: Reply) -> Mark:
        """Mark a reply. This reads only the example's `target` and `info`, which are all that `verifiers` keeps."""
        return self._no_reward("truncated") if reply.truncated else self._mark_whole(example, reply)

    def judged(self, mark: Mark, verdict: Reply) -> Mark | None:
        """Return the final mark, or None if the verdict was cut off or cannot be read."""
        return None if verdict.truncated else self._with_verdict(mark, verdict.text)

    def extra_info(self, example: Example) -> dict[str, Value]:
        """Return what the `info` of a `verifiers` row holds besides the example's."""
        return {}

    @abstractmethod
    def _mark_whole(self, example: Example, reply: Reply) -> Mark: ...

    def _with_verdict(self, mark: Mark, verdict: str) -> Mark | None:
        raise NotImplementedError(f"{self.task.info.name} has no judge")

    def _no_reward(self, status: Status) -> Mark:
        return Mark(status, None, dict.fromkeys(self.task.reward_weights, 0.0))
