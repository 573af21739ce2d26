"""`OpenMed_MedSTS`: how close two medical sentences are in meaning, in five classes."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal, Self

from pydantic import Field, model_validator

from evals.environments.medsts_pairs import BIOSSES, LETTERS, MEDNLI, mednli_examples, split_biosses
from evals.tasks.arguments import Arguments, Location
from evals.tasks.datasets import DatasetOpener
from evals.tasks.input import Input
from evals.tasks.parsing import Vocabulary, read_boxes
from evals.tasks.reply_schema import ReplySchema
from evals.tasks.rewards import Reply, Score, ScoredTask
from evals.tasks.sampling import draw
from evals.tasks.task import DatasetRef, Example, Message, TaskInfo
from evals.tasks.thinking import split_thinking

_NAME = "medsts"
_WEIGHTS = {"accuracy_reward": 0.5, "proximity_reward": 0.25, "thinking_reward": 0.2, "format_reward": 0.05}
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


class MedStsTask(ScoredTask):
    weights = _WEIGHTS
    reply_schema: ReplySchema = ReplySchema(LETTERS, "reasoning")

    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        splits, dataset = _read_pairs(args, opener)
        if args.test_split == "all":
            splits = {"train": [], "validation": splits["train"] + splits["validation"]}
        self._args, self._training_pool, self._test_pool = args, splits["train"], splits["validation"]
        self._examples = draw(self._test_pool, args.seed, args.max_examples)
        self.restriction = _RESTRICTION if args.include_mednli and not args.allow_remote_mednli else None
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
        always_c = Reply("\\boxed{C}", reasoning="." * _THINKING_BY_LENGTH[0][0])
        reward = fmean(self.reward(self.score(example, always_c)) for example in self._examples)
        return [
            "A score's letter is the nearest class, with ties towards C. thinking_reward measures only length: "
            f"always answering C at length earns a reward of {reward:.2f} on this split.",
            "MedNLI's scores are made up from its entailment labels, so read the two sources apart. Replies and "
            "reports may quote MedNLI: do not share them."
            if self._args.include_mednli
            else 'Only BIOSSES is used. If PhysioNet has given you MedNLI, add it with "include_mednli": true '
            'and "mednli_dataset_id": the folder of your files.',
        ]

    def examples(self) -> Sequence[Example]:
        return self._examples

    def uncapped_examples(self) -> Sequence[Example]:
        return self._test_pool

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return draw(self._training_pool, self._args.seed, self._args.max_examples if capped else -1)

    def inputs(self, example: Example) -> Input:
        return Input(text=f"Sentence 1: {example.info['sentence1']}\nSentence 2: {example.info['sentence2']}")

    def prompt_text(self, example: Example) -> str:
        return f"{_SYSTEM}\n\n{self.inputs(example).text}"

    def messages(self, example: Example) -> list[Message]:
        return [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": self.inputs(example).text}]

    def score(self, example: Example, reply: Reply) -> Score:
        metrics = dict.fromkeys(self.weights, 0.0)
        if reply.truncated:
            return Score("truncated", None, metrics)
        thinking, boxes = split_thinking(reply.text)[0], read_boxes(reply.text, _VOCABULARY)
        if reply.structured:
            fields = self.reply_schema.read(reply.text)
            thinking, boxes = max(thinking, fields.explanation, key=len), [*fields.answers]
        length = max(len(thinking), len((reply.reasoning or "").strip()))
        metrics["thinking_reward"] = next((share for least, share in _THINKING_BY_LENGTH if length >= least), 0.0)
        if len(set(boxes)) != 1 or boxes[0] not in LETTERS:
            return Score("invalid", None, metrics)
        form = {"thinking_reward": metrics["thinking_reward"], "format_reward": float(len(boxes) == 1)}
        return Score("ok", boxes[0], self.score_label(example, boxes[0]).metrics | form)

    def score_label(self, example: Example, label: str) -> Score:
        distance = abs(LETTERS.index(label) - LETTERS.index(example.target))
        earned = (float(distance == 0), {0: 1.0, 1: 0.5}.get(distance, 0.0), 0.0, 1.0)
        return Score("ok", label, dict(zip(self.weights, earned, strict=True)))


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
