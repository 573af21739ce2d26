"""Scores a run's saved replies again under other arguments, for `--rescore`. It never asks the model."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from data_contracts.errors import OpenFarmError, UsageError
from evals.chat.replies import Reply
from evals.chat.results import judged, marked
from evals.chat.tasks import chat_task
from evals.chat.thinking import split_thinking
from evals.runner.settings import completed_arguments, warn_of_idle_judge
from evals.runs.results import ROUTING_ARGS, Result, RunPlan, RunSettings
from evals.runs.rollouts import Rollout
from evals.tasks.task import Task

_JUDGE_NAMES = ("judge_model", "judge_base_url")
_JUDGING_ARGS = (*_JUDGE_NAMES, "judge_mode", "cheatsheet_version", "cheatsheet_override")
_WEIGHT_ARGS = ("accuracy_reward_weight", "format_reward_weight", "judge_reward_weight", "reward_weights")
# Listed, so that an argument which is added later is refused until someone has thought about it.
SCORING_ARGS = frozenset((*_JUDGING_ARGS, *_WEIGHT_ARGS, *ROUTING_ARGS))


def rescored_settings(earlier: RunSettings, given: Mapping[str, Any]) -> RunSettings:
    before = completed_arguments(earlier.environment, earlier.env_args)
    after = completed_arguments(earlier.environment, earlier.env_args | dict(given))
    if changed := [name for name in after if after[name] != before[name] and name not in SCORING_ARGS]:
        free = ", ".join(name for name in after if name in SCORING_ARGS) or "none in this environment"
        raise OpenFarmError(
            f"Changing {' and '.join(changed)} would change the rows, the prompts or their media, which the saved "
            f"replies did not answer. Start a new run for that. --rescore can change: {free}."
        )
    if after.get("judge_mode") == "self" and _asks_anew(earlier, after, given):
        raise UsageError('--rescore asks the model nothing, so it cannot be the judge. Set "judge_mode": "external".')
    warn_of_idle_judge(after, given)
    return earlier.model_copy(update={"env_args": after})


def rescored_results(
    earlier: RunPlan,
    saved: Sequence[Result],
    tasks: Sequence[Task],
    env_args: Mapping[str, Any],
    given: Mapping[str, Any],
) -> Iterator[tuple[Rollout, Result]]:
    """Score each saved result again. One that needs a new verdict is a `judge_error` until it has it."""
    rows = {(task.info.name, example.id): (task, example) for task in tasks for example in task.examples()}
    keeps_verdicts = not _asks_anew(earlier.settings, env_args, given)
    for result in saved:
        if result.key[:2] not in rows:
            raise OpenFarmError(f"The run holds row {result.id} of {result.task}, which its arguments do not select.")
        rollout = Rollout(*rows[result.key[:2]], result.rollout)
        yield rollout, _rescored(rollout, result, earlier, keeps_verdicts)


def _rescored(rollout: Rollout, saved: Result, earlier: RunPlan, keeps_verdicts: bool) -> Result:
    task, example = rollout.task, rollout.example
    if saved.status in ("error", "unfinished"):
        return saved.model_copy(update={"site": example.site})
    if saved.completion is None and saved.prediction is not None:
        return rollout.labelled(saved.prediction, saved.scores, saved.ladder)
    reply = Reply(saved.completion or "", saved.reasoning, saved.status == "truncated", earlier.settings.constrain)
    mark = chat_task(task).mark(example, reply)
    # In format 1, the judge of free text was shown the thinking too.
    saw_thinking = earlier.format_version == 1 and task.info.label_kind.is_free_text and split_thinking(reply.text)[0]
    if mark.judge_prompt and keeps_verdicts and saved.scored and saved.verdict is not None and not saw_thinking:
        return judged(rollout, reply, saved.usage, mark, Reply(saved.verdict), saved.judge_usage)
    return marked(rollout, reply, saved.usage, mark)


def _asks_anew(earlier: RunSettings, env_args: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    """Return whether the saved verdicts are set aside, because a judge was named or its prompt has changed."""
    before = completed_arguments(earlier.environment, earlier.env_args)
    return any(name in given for name in _JUDGE_NAMES) or any(env_args.get(n) != before.get(n) for n in _JUDGING_ARGS)
