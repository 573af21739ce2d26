"""Defines `OpenMed_MedSTS`, which asks how close two medical sentences are in meaning, in five classes."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, Self

from pydantic import Field, model_validator

from evals.environments.medsts_pairs import BIOSSES, LETTERS, MEDNLI, mednli_examples, split_biosses
from evals.tasks.arguments import Arguments, Location
from evals.tasks.datasets import DatasetOpener
from evals.tasks.input import Input
from evals.tasks.sampling import draw
from evals.tasks.task import DatasetRef, Example, Task, TaskInfo

_NAME = "medsts"
_WEIGHTS = {"accuracy_reward": 0.5, "proximity_reward": 0.25, "thinking_reward": 0.2, "format_reward": 0.05}


class Args(Arguments):
    dataset_id: Location | None = Field(
        default=None,
        description=f"BIOSSES: a Hub id, file or folder. By default the lock file's pin, else {BIOSSES.repo}",
    )
    dataset_revision: str | None = Field(default=None, description="A branch, tag or commit of it")
    include_mednli: bool = Field(default=False, description="Add MedNLI, for which you need PhysioNet's credentials")
    mednli_dataset_id: Location | None = Field(
        default=None,
        description=f"The folder of your PhysioNet files, or a Hub id. By default the pin, else {MEDNLI.repo}",
    )
    mednli_revision: str | None = Field(default=None, description="A branch, tag or commit of it")
    allow_remote_mednli: bool = Field(default=False, description="Let MedNLI go to a server on another machine")
    test_split: Literal["validation", "all"] = Field(default="validation", description="The pairs to score")
    max_examples: int = Field(default=-1, ge=-1, description="At most this many rows of each split; -1 or 0 for all")
    seed: int = Field(default=42, description="Fixes the shuffle, and so every sample. The split does not move")

    @model_validator(mode="after")
    def _mednli_is_asked_for(self) -> Self:
        if (self.mednli_dataset_id or self.mednli_revision) and not self.include_mednli:
            raise ValueError('MedNLI is read only with "include_mednli": true')
        return self


class MedStsTask(Task):
    reward_weights = _WEIGHTS

    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        splits, dataset = _read_pairs(args, opener)
        if args.test_split == "all":
            splits = {"train": [], "validation": splits["train"] + splits["validation"]}
        self.args, self._training_pool, self._test_pool = args, splits["train"], splits["validation"]
        self._examples = draw(self._test_pool, args.seed, args.max_examples)
        self.info = TaskInfo(
            name=_NAME,
            kind="similarity",
            labels=LETTERS,
            dataset=dataset.model_copy(update={"warnings": (*dataset.warnings, *self._notes())}),
            split=args.test_split,
            group_unit="set of pairs that share a sentence",
            facet_name="source",
        )

    def _notes(self) -> list[str]:
        reward = fmean(self.reward_with_thinking(example, "C") for example in self._examples)
        return [
            "A score's letter is the nearest class, with ties towards C. thinking_reward measures only length: "
            f"always answering C at length earns a reward of {reward:.2f} on this split.",
            "MedNLI's scores are made up from its entailment labels, so read the two sources apart. Replies and "
            "reports may quote MedNLI: do not share them."
            if self.args.include_mednli
            else 'Only BIOSSES is used. If PhysioNet has given you MedNLI, add it with "include_mednli": true '
            'and "mednli_dataset_id": the folder of your files.',
        ]

    def examples(self) -> Sequence[Example]:
        return self._examples

    def uncapped_examples(self) -> Sequence[Example]:
        return self._test_pool

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return draw(self._training_pool, self.args.seed, self.args.max_examples if capped else -1)

    def inputs(self, example: Example) -> Input:
        return Input(text=f"Sentence 1: {example.info['sentence1']}\nSentence 2: {example.info['sentence2']}")

    def reward_parts(self, example: Example, label: str) -> dict[str, float]:
        distance = abs(LETTERS.index(label) - LETTERS.index(example.target))
        earned = (float(distance == 0), {0: 1.0, 1: 0.5}.get(distance, 0.0), 0.0, 1.0)
        return dict(zip(_WEIGHTS, earned, strict=True))

    def reward_with_thinking(self, example: Example, label: str) -> float:
        """Return what a label earns after long thinking, which costs a baseline nothing to write."""
        return self.reward(self.reward_parts(example, label) | {"thinking_reward": 1.0})


def _read_pairs(args: Args, opener: DatasetOpener) -> tuple[dict[str, list[Example]], DatasetRef]:
    recorded = opener.recorded.get(_NAME)
    earlier = recorded.parts if recorded and recorded.parts else (recorded, None)
    rows, biosses = BIOSSES.read(args.dataset_id, args.dataset_revision, sample=opener.sample, recorded=earlier[0])
    splits = split_biosses(rows["train"])
    if not args.include_mednli:
        return splits, biosses
    rows, mednli = MEDNLI.read(args.mednli_dataset_id, args.mednli_revision, sample=opener.sample, recorded=earlier[1])
    both = DatasetRef(
        id=f"{biosses.id} + {mednli.id}",
        revision=f"{biosses.revision}+{mednli.revision}",
        synthetic=biosses.synthetic or mednli.synthetic,
        warnings=biosses.warnings + mednli.warnings,
        parts=(biosses, mednli),
    )
    return {split: splits[split] + mednli_examples(rows[split]) for split in splits}, both


def load(args: Args, opener: DatasetOpener) -> list[MedStsTask]:
    return [MedStsTask(args, opener)]
