"""`openfarm-dog-pain-triage`: whether a dog is in pain, from the prompt-safe fields of its record."""

from typing import Annotated

from pydantic import Field

from evals.tasks.arguments import template_check, template_field
from evals.tasks.datasets import DatasetOpener
from evals.tasks.judging import QUOTED_TEXT_RULE, ReasoningJudgeArgs, quoted, score_request
from evals.tasks.parsing import TaggedReply
from evals.tasks.release_task import ReleaseArgs, ReleaseTask
from evals.tasks.task import Example

_NAME = "dog_pain"
_PLACEHOLDERS = ("case_text", "format_instructions")


class Args(ReasoningJudgeArgs, ReleaseArgs):
    max_examples: int = Field(default=-1, ge=-1, description="At most this many rows of each split; -1 or 0 for all")
    include_extended_surgery_fields: bool = Field(
        default=False, description="Also show the two surgery fields, whose presence hints at the label"
    )
    user_prompt_override: Annotated[str, template_check(*_PLACEHOLDERS)] | None = template_field(*_PLACEHOLDERS)


class DogTask(ReleaseTask):
    system_prompt = (
        "You are a veterinarian reading the record of a hospital dog. "
        "Judge its state at the time of the observation from the record alone."
    )
    user_template = "Record:\n{case_text}\n\n{format_instructions}"
    judge_metric = "hybrid_judge_reward"

    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        release, dataset = opener.release(_NAME, _NAME, args.dataset_id, args.dataset_revision)
        super().__init__(_NAME, release, dataset, args, template=args.user_prompt_override, budget=args.max_examples)
        self.shown_columns = self.contract.shown_columns(self.spec, on_request=args.include_extended_surgery_fields)
        self.judge = args.judge if args.require_explanation else None
        self.weights = {"accuracy_reward": args.accuracy_reward_weight, "format_reward": args.format_reward_weight}
        if self.judge:
            self.weights[self.judge_metric] = args.judge_reward_weight

    def placeholders(self, example: Example) -> dict[str, str]:
        return {
            "case_text": self.field_lines(example),
            "format_instructions": f"{self.spec.question}\n\n{self.format_instructions}",
        }

    def judge_prompt(self, example: Example, reply: TaggedReply) -> str:
        return "\n\n".join(
            [
                f"Grade a model's clinical reasoning about whether a dog is in pain. {QUOTED_TEXT_RULE}",
                quoted("case", self.user_text(example)),
                quoted("true_label", example.target),
                quoted("model_explanation", reply.explanation),
                quoted("model_answer", "\n".join(reply.answers)),
                "Reward reasoning that is biologically sound and rests on what the record says. Take marks off for "
                "findings that the record does not hold. If the answer is not the true label, give at most 2.",
                score_request("explanation"),
            ]
        )


def load(args: Args, opener: DatasetOpener) -> list[DogTask]:
    return [DogTask(args, opener)]
