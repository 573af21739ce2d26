"""Asks whether a dog is in pain, and has a judge grade the reasoning."""

from evals.chat.judging import QUOTED_TEXT_RULE, quoted, score_request
from evals.chat.parsing import TaggedReply
from evals.chat.tasks.tagged import TaggedChat
from evals.tasks.task import Example


class DogChat(TaggedChat):
    system_prompt = (
        "You are a veterinarian reading the record of a hospital dog. "
        "Judge its state at the time of the observation from the record alone."
    )
    user_template = "Record:\n{case_text}\n\n{format_instructions}"
    judge_reward = "hybrid_judge_reward"

    def placeholders(self, example: Example) -> dict[str, str]:
        return {
            "case_text": self.field_lines(example),
            "format_instructions": f"{self.task.spec.question}\n\n{self.format_instructions}",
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
