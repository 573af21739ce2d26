"""Defines `simpleqa`, which asks short factual questions and has a judge grade each reply."""

import re
from collections.abc import Sequence

from pydantic import Field

from data_contracts.contract import Value
from data_contracts.support.files import sha256
from evals.tasks.arguments import JudgeArgs, Location
from evals.tasks.datasets import DatasetOpener
from evals.tasks.input import Input
from evals.tasks.label_kinds import CORRECT, GRADES
from evals.tasks.sampling import draw
from evals.tasks.task import Example, Task, TaskInfo
from evals.tasks.text_datasets import TextDataset

_NAME = "simpleqa"
REWARD_OF_GRADE = {grade: f"{grade.lower()}_answer_reward_func" for grade in GRADES}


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


class SimpleQaTask(Task):
    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        rows, dataset = SIMPLEQA.read(
            args.dataset_id, args.dataset_revision, sample=opener.sample, recorded=opener.recorded.get(_NAME)
        )
        examples = {example.id: example for example in (_example(row.cells) for row in rows["test"])}
        self._examples = draw(examples.values(), args.seed)
        self.args = args
        self.reward_weights = {name: float(grade == CORRECT) for grade, name in REWARD_OF_GRADE.items()}
        self.info = TaskInfo(
            name=_NAME,
            kind="graded",
            labels=GRADES,
            dataset=dataset,
            split="test",
            group_unit="question",
            facet_name="topic",
        )

    def examples(self) -> Sequence[Example]:
        return self._examples

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return []

    def inputs(self, example: Example) -> Input:
        return Input(text=str(example.info["problem"]))


def _example(cells: dict[str, str]) -> Example:
    id = sha256(f"{cells['problem']}\n{cells['answer']}")[:16]
    # `metadata` is a Python literal whose other entry lists pages that give the answer away. It is not kept.
    found = dict(re.findall(r"""['"](topic|answer_type)['"]: *['"]([^'"]*)['"]""", cells["metadata"]))
    info: dict[str, Value] = {name: found.get(name) for name in ("topic", "answer_type")}
    return Example(id, id, cells["answer"], info | {"problem": cells["problem"]}, facet=found.get("topic"))


def load(args: Args, opener: DatasetOpener) -> list[SimpleQaTask]:
    return [SimpleQaTask(args, opener)]
