"""`openfarm-horse-grimace`: the Horse Grimace Scale score of a crop of one facial region."""

from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from data_contracts.contract import Value
from evals.tasks.arguments import one_of, template_check, template_field
from evals.tasks.datasets import DatasetOpener
from evals.tasks.input import Input
from evals.tasks.judging import QUOTED_TEXT_RULE, ReasoningJudgeArgs, quoted, score_request
from evals.tasks.parsing import TaggedReply
from evals.tasks.release_task import ReleaseArgs, ReleaseTask
from evals.tasks.task import Example

_TASKS = ("region_score", "binary_pain")
ALIASES = {
    **dict.fromkeys(("score", "hgs_score", "region"), "region_score"),
    **dict.fromkeys(("binary", "pain_binary"), "binary_pain"),
}
_REGIONS = {"ears": "the ears", "eyes": "an eye", "mouth_nostrils": "the mouth and nostrils"}
_METRICS = ("accuracy_reward", "judge_reward", "format_reward")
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
        full_name = one_of("reward", _METRICS, {name.removesuffix("_reward"): name for name in _METRICS})
        # Shortest first, so that a full name wins over its short form.
        return {full_name(key): weights[key] for key in sorted(weights, key=len)}


class HorseTask(ReleaseTask):
    system_prompt = (
        "You score pictures of horses' faces with the Horse Grimace Scale. Score only the region that you can see. "
        "The score describes a facial cue and is no diagnosis."
    )
    user_template = "{task_instruction}\n{region_context}\nAllowed answers:\n{option_text}\n\n{format_instructions}"
    judge_metric = "judge_reward"
    sends_picture = True

    def __init__(self, args: Args, opener: DatasetOpener) -> None:
        if args.require_reasoning is not None:
            args = args.model_copy(update={"require_explanation": args.require_reasoning})
        super().__init__(
            args.task,
            *opener.release(args.task, "horse_grimace", args.dataset_id, args.dataset_revision),
            args,
            template=args.user_prompt_override,
            budget=args.max_examples if args.max_examples_per_task is None else args.max_examples_per_task,
        )
        if not args.include_region_context:
            self.shown_columns = []
        self.judge = args.judge if args.require_explanation else None
        weights = {name: getattr(args, f"{name}_weight") for name in _METRICS} | (args.reward_weights or {})
        self.weights = {name: weight for name, weight in weights.items() if self.judge or name != self.judge_metric}
        builtin = files(__package__) / f"horse_cheatsheet_{args.cheatsheet_version}.txt"
        self._cheatsheet = builtin.read_text("utf-8") if args.cheatsheet_override is None else args.cheatsheet_override

    def placeholders(self, example: Example) -> dict[str, str]:
        region = _REGIONS.get(str(self.fields(example).get("face_region")))
        return {
            "task_instruction": self.spec.question,
            "region_context": f"The picture shows {region}.\n" if region else "",
            "option_text": self.option_lines,
            "format_instructions": self.reply_format,
        }

    def inputs(self, example: Example) -> Input:
        from evals.tasks.attachments import stored_image

        return Input(image=stored_image(example), fields=self.fields(example))

    def user_content(self, example: Example) -> list[dict[str, Any]]:
        from evals.tasks.attachments import media_parts

        return [{"type": "text", "text": self.user_text(example)}, *media_parts(self.inputs(example))]

    def extra_info(self, example: Example) -> dict[str, Value]:
        return {"target_description": self.spec.meanings.get(example.target)}

    def judge_prompt(self, example: Example, reply: TaggedReply) -> str:
        return "\n\n".join(
            [
                "Grade a model's explanation of its score for one region of a horse's face. You see neither the "
                "picture nor the score that it gave. This is your reference:",
                self._cheatsheet,
                QUOTED_TEXT_RULE,
                quoted("task", f"{self.info.name}: {self.spec.question}\n{self.option_lines}"),
                quoted("region", str(example.info.get("face_region"))),
                quoted("true_score", example.target),
                quoted("model_explanation", reply.explanation),
                "A good explanation uses the cues of this region, fits the true score, claims no diagnosis, and "
                "allows for what else could cause the look.",
                score_request("assessment"),
            ]
        )


def load(args: Args, opener: DatasetOpener) -> list[HorseTask]:
    return [HorseTask(args, opener)]
