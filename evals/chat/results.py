"""Turns a reply, and any verdict on it, into a line of a run's results."""

from evals.chat.replies import Reply
from evals.chat.tasks import chat_task
from evals.chat.tasks.base import Mark
from evals.runs.results import Result, Status, Usage
from evals.runs.rollouts import Rollout


def unscored(rollout: Rollout, reply: Reply, usage: Usage, status: Status, error: str) -> Result:
    return rollout.result(status=status, error=error, completion=reply.text, reasoning=reply.reasoning, usage=usage)


def marked(rollout: Rollout, reply: Reply, usage: Usage, mark: Mark) -> Result:
    """Return the result of a mark. One that still waits for its judge is unscored, and keeps the reply."""
    if mark.judge_prompt:
        return unscored(rollout, reply, usage, "judge_error", "The judge has not answered yet.")
    return rollout.result(
        status=mark.status,
        prediction=mark.prediction,
        reward=rollout.task.reward(mark.reward_parts),
        metrics=mark.reward_parts,
        completion=reply.text,
        reasoning=reply.reasoning,
        usage=usage,
    )


def judged(
    rollout: Rollout, reply: Reply, usage: Usage, mark: Mark, verdict: Reply, judge_usage: Usage | None
) -> Result:
    if final := chat_task(rollout.task).judged(mark, verdict):
        result = marked(rollout, reply, usage, final)
    else:
        error = f"The judge's verdict cannot be read. It ends: {verdict.text[-80:]!r}"
        result = unscored(rollout, reply, usage, "judge_error", error)
    return result.model_copy(update={"verdict": verdict.text, "judge_usage": judge_usage})
