"""Defines `openfarm-horse-grimace`, which asks for the Horse Grimace Scale score of one region of a face."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from evals.tasks.arguments import ReasoningJudgeArgs, one_of, template_check, template_field
from evals.tasks.datasets import DatasetOpener
from evals.tasks.release_task import ReleaseArgs, ReleaseTask

_TASKS = ("region_score", "binary_pain")
ALIASES = {
    **dict.fromkeys(("score", "hgs_score", "region"), "region_score"),
    **dict.fromkeys(("binary", "pain_binary"), "binary_pain"),
}
_REWARD_PARTS = ("accuracy_reward", "judge_reward", "format_reward")
_PLACEHOLDERS = ("task_instruction", "region_context", "option_text", "format_instructions")


class Args(ReasoningJudgeArgs, ReleaseArgs):
    task: Annotated[str, AfterValidator(one_of("task", _TASKS, ALIASES))] = Field(
        default="region_score", description='"region_score" (0, 1 or 2) or "binary_pain" (0 or 1)'
    )
    max_examples: int = Field(default=-1, ge=-1, description="At most this many rows of each split; -1 or 0 for all")
    max_examples_per_task: int | None = Field(default=None, ge=-1, description="Overrides max_examples")
    include_region_context: bool = Field(default=True, description="Say which region the crop shows")
    require_reasoning: bool | None = Field(default=None, description="Overrides require_explanation")
    reward_weights: dict[str, float] | None = Field(
        default=None, description="Overrides the weights. Keys: accuracy, judge, format, or the metrics' full names"
    )
    cheatsheet_version: Literal["full", "short"] = Field(default="full", description="The judge's reference text")
    cheatsheet_override: str | None = Field(default=None, description="Replaces that text")
    user_prompt_override: Annotated[str, template_check(*_PLACEHOLDERS)] | None = template_field(*_PLACEHOLDERS)

    @field_validator("reward_weights")
    @classmethod
    def _full_names(cls, weights: dict[str, float] | None) -> dict[str, float] | None:
        if weights is None:
            return None
        full_name = one_of("reward", _REWARD_PARTS, {name.removesuffix("_reward"): name for name in _REWARD_PARTS})
        # Shortest first, so that a full name wins over its short form.
        return {full_name(key): weights[key] for key in sorted(weights, key=len)}


class HorseTask(ReleaseTask):
    args: Args
    shows_picture = True

    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        if args.require_reasoning is not None:
            args = args.model_copy(update={"require_explanation": args.require_reasoning})
        super().__init__(
            args.task,
            *opener.release(args.task, "horse_grimace", args.dataset_id, args.dataset_revision),
            args,
            budget=args.max_examples if args.max_examples_per_task is None else args.max_examples_per_task,
        )
        if not args.include_region_context:
            self.shown_columns = []
        weights = {name: getattr(args, f"{name}_weight") for name in _REWARD_PARTS} | (args.reward_weights or {})
        if not args.require_explanation or args.judge_mode == "none":
            del weights["judge_reward"]
        self.reward_weights = weights


def load(args: Args, opener: DatasetOpener) -> list[HorseTask]:
    return [HorseTask(args, opener)]
