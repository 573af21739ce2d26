"""What a run is about to do: its requests, counted and announced, or shown in a dry run."""

from collections.abc import Sequence
from dataclasses import dataclass

from data_contracts.support.console import say
from evals.models.chat.dropped_media import media_to_check
from evals.models.chat.endpoints import is_local
from evals.runs.results import RunPlan, RunSettings
from evals.runs.rollouts import Rollout, Selection
from evals.scores.sentences import counted
from evals.scores.warnings import interval_notice
from evals.tasks.task import Message, parts_of


@dataclass(frozen=True)
class Requests:
    remote: int
    """How many may go to another machine, the judge's included."""
    description: str


def count_requests(settings: RunSettings, rollouts: Sequence[Rollout]) -> Requests:
    if settings.base_url is None:
        return Requests(0, f"{counted(len(rollouts), 'answer')} to get from {settings.model}")
    replies = sum(not rollout.has_reply for rollout in rollouts)
    medium = media_to_check(rollouts[0].task) if replies else None
    asked = replies + bool(medium)
    remote = 0 if is_local(settings.base_url) else asked
    description = f"{counted(asked, 'request')} to {settings.model} at {settings.base_url}"
    if medium:
        description += f" (one checks that it gets the {medium})"
    if rollouts and (judge := rollouts[0].task.judge):
        url = judge.base_url if judge.model else settings.base_url
        remote += 0 if is_local(url) else len(rollouts)
        description += f", and up to {len(rollouts):,} to the judge {judge.model or settings.model} at {url}"
    return Requests(remote, description)


def announce(plan: RunPlan, selection: Selection, requests: Requests) -> None:
    say(f"{requests.description}.")
    if plan.settings.max_tokens and plan.settings.base_url and not plan.rescored_from:
        say(f"Sending the token limit of {plan.settings.max_tokens:,} as max_tokens.")
    if plan.settings.sampling.get("reasoning_effort") and "reasoning_effort" not in (plan.settings.sampling_args or {}):
        say(f"{plan.settings.model} takes a temperature only without reasoning, so reasoning_effort is sent as none.")
    for info in plan.tasks:
        source = f"{info.dataset.id}@{info.dataset.revision}"
        say(f"{info.name}: {plan.rows[info.name]:,} rows of {info.split}, from {source}")
    for warning in dict.fromkeys(warning for info in plan.tasks for warning in info.dataset.warnings):
        say(f"warning: {warning}")
    for info in plan.tasks:
        if notice := interval_notice(info, [example for task, example in selection if task.info is info]):
            say(notice)


def dry_run(rollouts: Sequence[Rollout], requests: Requests) -> str:
    messages = rollouts[0].task.messages(rollouts[0].example) if rollouts and not rollouts[0].has_reply else []
    return "\n\n".join([*map(_readable, messages), f"Dry run, which asks for nothing: {requests.description}."])


def _readable(message: Message) -> str:
    lines = [f"[{message['role']}]"]
    for part in parts_of(message):
        if part["type"] == "text":
            lines.append(part["text"])
        elif part["type"] == "input_audio":
            lines.append(f"[WAV audio, {len(part['input_audio']['data']) * 3 // 4000:,} kB]")
        else:
            lines.append(f"[JPEG image, {len(part['image_url']['url']) * 3 // 4000:,} kB]")
    return "\n".join(lines)
