"""Formats a summary for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from data_contracts.support.console import format_table, printable
from data_contracts.support.effective_groups import MIN_EFFECTIVE_GROUPS
from evals.scores import sentences
from evals.scores.metrics import METRICS
from evals.scores.sentences import BASELINE_NAMES, counted, estimate_text
from evals.scores.summary import Part, Scores, Summary, TaskSummary, breakdown_metrics
from evals.tasks.task import Task

_MAX_LINES_OF_PARTS = 12


def format_summary(summary: Summary, tasks: Sequence[Task] = ()) -> str:
    given = {task.info.name: sentences.given_phrase(task.given) for task in tasks}
    blocks = [sentences.SYNTHETIC] if summary.synthetic else []
    for name, task in summary.tasks.items():
        blocks += _task_blocks(
            name, task, summary.settings.title, given.get(name), shows_reward=bool(summary.settings.base_url)
        )
    if macro := summary.macro:
        of_baselines = [
            f"{BASELINE_NAMES[name]} {value:.1%}" for name, value in summary.macro_accuracy_of_baselines.items()
        ]
        of_model = f"Macro accuracy over {len(summary.tasks)} tasks: {estimate_text('accuracy', macro)}"
        blocks.append("; ".join([of_model, *of_baselines]))
    return printable("\n\n".join(blocks))


def _task_blocks(name: str, task: TaskSummary, model: str, given: str | None, shows_reward: bool) -> Iterator[str]:
    scored = "" if task.scored == task.rows else f", {counted(task.scored, 'answer')} scored,"
    yield (
        f"{name}, split {task.split}: {counted(task.rows, 'row')}{scored} "
        f"from {sentences.count_groups(task.groups, task.group_unit)}"
        + (f". {task.unfinished:,} more unfinished, and not scored" if task.unfinished else "")
        + (f". Chance is {task.chance:.1%}" if task.chance and not task.is_measurement else "")
        + (". In brackets: 95% intervals over them." if any(task.intervals.values()) else "")
    )
    if task.scored:
        yield _scores_table(task, model, shows_reward)
    if rungs := task.ladder_estimates:
        lines = [
            [sentences.rung_name(rung, task), estimate_text(task.tested_metric, score)] for rung, score in rungs.items()
        ]
        yield format_table(["held out", METRICS[task.tested_metric].name], lines)
    if len(task.per_facet) > 1:
        yield _parts_table(task.facet_name or "", task.per_facet, task)
    if task.per_group and task.effective_groups < MIN_EFFECTIVE_GROUPS:
        yield _parts_table(task.group_unit, task.per_group, task)
    if task.findings:
        yield "\n".join(task.findings)
    notes = [
        sentences.lead_sentence(model, BASELINE_NAMES[baseline], task.headline, scores.lead)
        for baseline, scores in task.baselines.items()
        if baseline == "features" and scores.lead and scores.lead.interval
    ]
    if given and ("features" in task.baselines or model == BASELINE_NAMES["features"]):
        notes.append(f"{BASELINE_NAMES['features']} is given {given}.")
    if any(task.shares.values()):
        notes.append("Replies: " + ", ".join(f"{share:.1%} {status}" for status, share in task.shares.items()) + ".")
    if notes := notes + [f"warning: {warning}" for warning in task.warnings]:
        yield "\n".join(notes)


def _scores_table(task: TaskSummary, model: str, shows_reward: bool) -> str:
    """Format the headline metric of the model, the baselines and the controls. The other metrics are in the report."""
    lines: list[tuple[str, Scores]] = [(model, task)]
    for name, scores in task.baselines.items():
        lines.append((sentences.baseline_name(name, task) + f" ({scores.answer})" * (name == "constant"), scores))
    metrics = [task.headline, *("mean_absolute_error", "spearman") * task.is_measurement, *["reward"] * shows_reward]
    rows = [[title, *(estimate_text(m, scores.estimate(m)) for m in metrics)] for title, scores in lines]
    return format_table(["", *(METRICS[metric].name for metric in metrics)], rows)


def _parts_table(unit: str, parts: Mapping[str, Part], task: TaskSummary) -> str:
    shown = dict(list(parts.items())[:_MAX_LINES_OF_PARTS])
    headline, *extras = breakdown_metrics(task.headline, shown)
    baselines = list(next(iter(shown.values())).baselines)
    rows = []
    for name, part in shown.items():
        of_baselines = [sentences.with_unit(headline, part.baselines[baseline][headline]) for baseline in baselines]
        cells = [estimate_text(metric, part.estimate(metric)) for metric in (headline, *extras)]
        rows.append([name, part.rows, cells[0], *of_baselines, *cells[1:]])
    header = [unit, "rows", METRICS[headline].name, *(sentences.baseline_name(name, task) for name in baselines)]
    more = "\nThe rest are in the report." if len(parts) > len(shown) else ""
    return format_table([*header, *(METRICS[metric].name for metric in extras)], rows) + more
