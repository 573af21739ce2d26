"""`simpleqa`: short factual questions, each reply graded by a judge."""

import re
from collections.abc import Sequence

from pydantic import Field

from data_contracts.contract import Value
from data_contracts.support.files import sha256
from evals.tasks.arguments import Location
from evals.tasks.datasets import DatasetOpener
from evals.tasks.input import Input
from evals.tasks.judging import QUOTED_TEXT_RULE, JudgeArgs, quoted
from evals.tasks.parsing import GRADES, read_grade
from evals.tasks.rewards import Reply, Score, ScoredTask
from evals.tasks.sampling import draw
from evals.tasks.task import Example, Message, TaskInfo
from evals.tasks.text_datasets import TextDataset
from evals.tasks.thinking import split_thinking

_NAME = "simpleqa"
_INDICATORS = {grade: f"{grade.lower()}_answer_reward_func" for grade in GRADES.values()}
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


def _sums(_split: str) -> list[dict[str, str]]:
    return [
        {"problem": f"What is {number} plus 17?", "answer": str(number + 17), "metadata": ""} for number in range(40)
    ]


SIMPLEQA = TextDataset(
    _NAME,
    "basicv8vc/SimpleQA",
    ("problem", "answer"),
    ("test",),
    _sums,
    ("metadata",),
    commit="e319282ab125c3dbd0c7fd00be2e4dd54e7e8f94",
)


class Args(JudgeArgs):
    dataset_id: Location | None = Field(
        default=None,
        description=f"A Hub id, file or folder. By default the lock file's pin, else {SIMPLEQA.repo} at a fixed commit",
    )
    dataset_revision: str | None = Field(default=None, description="A branch, tag or commit of it")
    seed: int = Field(default=42, description="Fixes the shuffle, and so every sample")


class SimpleQaTask(ScoredTask):
    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        rows, dataset = SIMPLEQA.read(
            args.dataset_id, args.dataset_revision, sample=opener.sample, recorded=opener.recorded.get(_NAME)
        )
        examples = {example.id: example for example in (_example(row.cells) for row in rows["test"])}
        self._examples = draw(examples.values(), args.seed)
        self.judge = args.external_judge
        self.weights = {name: float(grade == "CORRECT") for grade, name in _INDICATORS.items()}
        self.info = TaskInfo(
            name=_NAME,
            kind="graded",
            labels=tuple(GRADES.values()),
            dataset=dataset,
            split="test",
            group_unit="question",
            facet_name="topic",
        )

    def examples(self) -> Sequence[Example]:
        return self._examples

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return []

    def prompt_text(self, example: Example) -> str:
        return str(example.info["problem"])

    def inputs(self, example: Example) -> Input:
        return Input(text=self.prompt_text(example))

    def messages(self, example: Example) -> list[Message]:
        return [{"role": "user", "content": self.prompt_text(example)}]

    def score(self, example: Example, reply: Reply) -> Score:
        if reply.truncated:
            return Score("truncated", None, dict.fromkeys(self.weights, 0.0))
        said = split_thinking(reply.text)[1].strip()
        if not said:
            return _graded("NOT_ATTEMPTED")
        parts = [
            f"Grade a reply to a question against the reference answer. There are three grades.\n\n{_RULES}",
            QUOTED_TEXT_RULE,
            quoted("question", self.prompt_text(example)),
            quoted("reference", example.target),
            quoted("reply", said),
            "Write the letter A, B or C, and nothing else.",
        ]
        return Score("ok", None, dict.fromkeys(self.weights, 0.0), judge_prompt="\n\n".join(parts))

    def with_verdict(self, score: Score, verdict: str) -> Score | None:
        grade = read_grade(verdict)
        return _graded(grade) if grade else None


def _graded(grade: str) -> Score:
    return Score("ok", grade, {name: float(other == grade) for other, name in _INDICATORS.items()})


def _example(cells: dict[str, str]) -> Example:
    id = sha256(f"{cells['problem']}\n{cells['answer']}")[:16]
    # `metadata` is a Python literal whose other entry lists pages that give the answer away. It is not kept.
    found = dict(re.findall(r"""['"](topic|answer_type)['"]: *['"]([^'"]*)['"]""", cells["metadata"]))
    info: dict[str, Value] = {name: found.get(name) for name in ("topic", "answer_type")}
    return Example(id, id, cells["answer"], info | {"problem": cells["problem"]}, facet=found.get("topic"))


def load(args: Args, opener: DatasetOpener) -> list[SimpleQaTask]:
    return [SimpleQaTask(args, opener)]
