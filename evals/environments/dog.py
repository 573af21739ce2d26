"""Defines `openfarm-dog-pain-triage`, which asks from a dog's clinical record whether it is in pain."""

from typing import Annotated

from pydantic import Field

from evals.tasks.arguments import ReasoningJudgeArgs, template_check, template_field
from evals.tasks.datasets import DatasetOpener
from evals.tasks.release_task import ReleaseArgs, ReleaseTask

_NAME = "dog_pain"
_PLACEHOLDERS = ("case_text", "format_instructions")


class Args(ReasoningJudgeArgs, ReleaseArgs):
    max_examples: int = Field(default=-1, ge=-1, description="At most this many rows of each split; -1 or 0 for all")
    include_extended_surgery_fields: bool = Field(
        default=False, description="Also show the two surgery fields, whose presence hints at the label"
    )
    user_prompt_override: Annotated[str, template_check(*_PLACEHOLDERS)] | None = template_field(*_PLACEHOLDERS)


class DogTask(ReleaseTask):
    args: Args

    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        release, dataset = opener.release(_NAME, _NAME, args.dataset_id, args.dataset_revision)
        super().__init__(_NAME, release, dataset, args, budget=args.max_examples)
        self.shown_columns = self.contract.shown_columns(self.spec, on_request=args.include_extended_surgery_fields)
        self.reward_weights = {
            "accuracy_reward": args.accuracy_reward_weight,
            "format_reward": args.format_reward_weight,
        }
        if args.require_explanation and args.judge_mode != "none":
            self.reward_weights["hybrid_judge_reward"] = args.judge_reward_weight


def load(args: Args, opener: DatasetOpener) -> list[DogTask]:
    return [DogTask(args, opener)]
