"""Defines the arguments that choose a judge."""

from typing import Literal

from pydantic import Field

from evals.tasks.arguments import Arguments, Url
from evals.tasks.hosted_models import DEFAULT_MODEL, EXPLANATION_JUDGE, PRIME_URL


class JudgeArgs(Arguments):
    judge_model: str = Field(default=DEFAULT_MODEL, min_length=1, description="The judge")
    judge_base_url: Url = Field(default=PRIME_URL, description="The judge's endpoint")
    judge_api_key_var: str | None = Field(
        default=None,
        description="The variable that holds the judge's key. By default the endpoint's own: PRIME_API_KEY for Prime",
    )


class ReasoningJudgeArgs(JudgeArgs):
    judge_model: str = Field(
        default=EXPLANATION_JUDGE,
        min_length=1,
        description="The external judge. Prime is sent the default with its owner",
    )
    judge_mode: Literal["none", "self", "external"] = Field(
        default="none", description="Who grades the explanation, where one is required"
    )
    accuracy_reward_weight: float = Field(default=1.0, description="Weight of accuracy_reward")
    judge_reward_weight: float = Field(default=1.0, description="Weight of the judge's score")
