"""Asks for the grimace score of a horse, and has a judge grade the explanation."""

from importlib.resources import files
from typing import Any

from data_contracts.contract import Value
from evals.chat.judging import QUOTED_TEXT_RULE, quoted, score_request
from evals.chat.parsing import TaggedReply
from evals.chat.replies import media_parts
from evals.chat.tasks.tagged import TaggedChat
from evals.environments.horse import HorseTask
from evals.tasks.task import Example

_REGIONS = {"ears": "the ears", "eyes": "an eye", "mouth_nostrils": "the mouth and nostrils"}


class HorseChat(TaggedChat):
    system_prompt = (
        "You score pictures of horses' faces with the Horse Grimace Scale. Score only the region that you can see. "
        "The score describes a facial cue and is no diagnosis."
    )
    user_template = "{task_instruction}\n{region_context}\nAllowed answers:\n{option_text}\n\n{format_instructions}"
    judge_reward = "judge_reward"

    def __init__(self, task: HorseTask) -> None:
        super().__init__(task)
        built_in = files(__package__) / f"horse_cheatsheet_{task.args.cheatsheet_version}.txt"
        override = task.args.cheatsheet_override
        self._cheatsheet = built_in.read_text("utf-8") if override is None else override

    def placeholders(self, example: Example) -> dict[str, str]:
        region = _REGIONS.get(str(self.task.fields(example).get("face_region")))
        return {
            "task_instruction": self.task.spec.question,
            "region_context": f"The picture shows {region}.\n" if region else "",
            "option_text": self.option_lines,
            "format_instructions": self.reply_format,
        }

    def user_content(self, example: Example) -> list[dict[str, Any]]:
        return [{"type": "text", "text": self.user_text(example)}, *media_parts(self.task.inputs(example))]

    def extra_info(self, example: Example) -> dict[str, Value]:
        return {"target_description": self.task.spec.meanings.get(example.target)}

    def judge_prompt(self, example: Example, reply: TaggedReply) -> str:
        return "\n\n".join(
            [
                "Grade a model's explanation of its score for one region of a horse's face. You see neither the "
                "picture nor the score that it gave. This is your reference:",
                self._cheatsheet,
                QUOTED_TEXT_RULE,
                quoted("task", f"{self.task.info.name}: {self.task.spec.question}\n{self.option_lines}"),
                quoted("region", str(example.info.get("face_region"))),
                quoted("true_score", example.target),
                quoted("model_explanation", reply.explanation),
                "A good explanation uses the cues of this region, fits the true score, claims no diagnosis, and "
                "allows for what else could cause the look.",
                score_request("assessment"),
            ]
        )
