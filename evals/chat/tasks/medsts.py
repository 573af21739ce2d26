"""Asks how close two sentences are, and reads the letter from a box."""

from evals.chat.parsing import read_boxes
from evals.chat.replies import Message, Reply
from evals.chat.reply_schema import ReplySchema
from evals.chat.tasks.base import ChatTask, Mark
from evals.chat.thinking import split_thinking
from evals.environments.medsts import MedStsTask
from evals.environments.medsts_pairs import LETTERS
from evals.tasks.task import Example
from evals.tasks.vocabulary import Vocabulary

_THINKING_BY_LENGTH = ((300, 1.0), (150, 0.75), (50, 0.5))
_SYSTEM = """\
Rate how close two medical sentences are in meaning.

A: unrelated. They have nothing of substance in common.
B: low. They are loosely connected, or only share a topic.
C: moderate. They involve related concepts, but say different things.
D: high. They say much the same, with some differences.
E: equivalent. They say the same thing.

Reason between <think> and </think>. Then write one letter inside \\boxed{}."""
# A model may repeat the prompt's line for its letter, whole or up to the first full stop.
_LINES = {line[0]: (line, line.partition(".")[0]) for line in _SYSTEM.splitlines() if line[1:2] == ":"}
_VOCABULARY = Vocabulary(LETTERS, _LINES)
_RESTRICTION = (
    "MedNLI is credentialed clinical data, and PhysioNet counts sending it to another party's API as sharing it. Use "
    'a server on this machine, or set "allow_remote_mednli": true once you know that the host keeps and reads nothing.'
)


class MedStsChat(ChatTask):
    reply_schema: ReplySchema = ReplySchema(LETTERS, "reasoning")

    def __init__(self, task: MedStsTask) -> None:
        super().__init__(task)
        self.restriction = _RESTRICTION if task.args.include_mednli and not task.args.allow_remote_mednli else None

    def messages(self, example: Example) -> list[Message]:
        return [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": self.task.inputs(example).text}]

    def _mark_whole(self, example: Example, reply: Reply) -> Mark:
        thinking, boxes = split_thinking(reply.text)[0], read_boxes(reply.text, _VOCABULARY)
        if reply.structured:
            fields = self.reply_schema.read(reply.text)
            thinking, boxes = max(thinking, fields.explanation, key=len), [*fields.answers]
        length = max(len(thinking), len((reply.reasoning or "").strip()))
        earned = {"thinking_reward": next((share for least, share in _THINKING_BY_LENGTH if length >= least), 0.0)}
        if len(set(boxes)) != 1 or boxes[0] not in LETTERS:
            return Mark("invalid", None, dict.fromkeys(self.task.reward_weights, 0.0) | earned)
        earned["format_reward"] = float(len(boxes) == 1)
        return Mark("ok", boxes[0], self.task.reward_parts(example, boxes[0]) | earned)
