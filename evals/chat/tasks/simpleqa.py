"""Asks a short factual question, and has a judge grade the reply."""

from dataclasses import replace

from evals.chat.judging import QUOTED_TEXT_RULE, external_judge, quoted
from evals.chat.parsing import read_grade
from evals.chat.replies import Message, Reply
from evals.chat.tasks.base import ChatTask, Mark
from evals.chat.thinking import split_thinking
from evals.environments.simpleqa import REWARD_OF_GRADE, SimpleQaTask
from evals.tasks.label_kinds import NOT_ATTEMPTED
from evals.tasks.task import Example

_RULES = """\
A: correct. The reply holds all that matters of the reference, and nothing against it. It may hedge.
B: incorrect. Something in the reply conflicts with the reference, hedged or not. A list of rival guesses is \
incorrect, and so is a part that is given as the whole.
C: not attempted. The reply neither gives the reference nor conflicts with it. It may refuse, ask for context, or \
give a part and say that it is only a part.

- Only meaning counts. Ignore case, punctuation, grammar, order, and a misspelt name that can still be recognised.
- A number must agree with the reference to the reference's last significant figure. For a reference of 4.6, 4.62 is \
correct and 4.7 is incorrect. A vague bound such as "over 4" is not attempted.
- If the reference says more than was asked, the part that was asked for is enough.
- The reply may leave out what the question already implies, such as a unit or a surname."""


class SimpleQaChat(ChatTask):
    def __init__(self, task: SimpleQaTask) -> None:
        super().__init__(task)
        self.judge = external_judge(task.args)

    def messages(self, example: Example) -> list[Message]:
        return [{"role": "user", "content": self.task.inputs(example).text}]

    def _mark_whole(self, example: Example, reply: Reply) -> Mark:
        said = split_thinking(reply.text)[1].strip()
        if not said:
            return _graded(NOT_ATTEMPTED)
        parts = [
            f"Grade a reply to a question against the reference answer. There are three grades.\n\n{_RULES}",
            QUOTED_TEXT_RULE,
            quoted("question", self.prompt_text(example)),
            quoted("reference", example.target),
            quoted("reply", said),
            "Write the letter A, B or C, and nothing else.",
        ]
        return replace(self._no_reward("ok"), judge_prompt="\n\n".join(parts))

    def _with_verdict(self, mark: Mark, verdict: str) -> Mark | None:
        grade = read_grade(verdict)
        return _graded(grade) if grade else None


def _graded(grade: str) -> Mark:
    return Mark("ok", grade, {name: float(other == grade) for other, name in REWARD_OF_GRADE.items()})
