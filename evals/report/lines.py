"""Makes the lines of a leaderboard: one for each run, and one for each distinct baseline and control beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from data_contracts.errors import list_some
from evals.models.baselines.model import CONTROLS, TRAINING_MEAN
from evals.report.entries import Entry
from evals.runs.results import ROUTING_ARGS
from evals.scores import sentences
from evals.scores.sentences import BASELINE_NAMES
from evals.scores.summary import Scores

# Runs on one board read the same data, by whatever name, and `same_rows` tells whether they drew the same rows of it.
_CHOICE_OF_ROWS = ("dataset", "task", "seed", "max_examples", "test_split")
# The arguments that can move a fitted baseline's answers. A control reads the release, whatever a model is given.
_LEARNT_FROM = ("train_split",)
SHAPING_INPUTS = (
    "modality",
    "include_tabular_data",
    "include_region_context",
    "include_extended_surgery_fields",
    "target_pad_seconds",
    "max_audio_seconds",
    "audio_clip_strategy",
)
_CONDITIONS = {
    "audio": "each sound's length, loudness and sample rate",
    "image": "each picture's width and height",
    None: "a sound's length, loudness and sample rate, or a picture's size",
}


@dataclass(frozen=True)
class Line:
    name: str
    scores: Scores
    entries: list[Entry]
    """A run's line has that run. A baseline's has the runs on whose rows and inputs it got these scores."""
    baseline: str | None = None

    @property
    def role(self) -> str:
        return "control" if self.baseline in CONTROLS else "baseline" if self.baseline else "run"

    @property
    def is_incomplete_run(self) -> bool:
        return not (self.baseline or self.entries[0].is_complete)

    @property
    def method(self) -> str:
        """Return a phrase that says how a baseline or a control answers."""
        task = self.entries[0].scores
        given = dict.fromkeys(sentences.given_phrase(entry.task.given) for entry in self.entries if entry.task)
        if answer := task.baselines[str(self.baseline)].answer:
            return f"always answers {answer}"
        fit = "regression on" if task.is_measurement else "classifier of"
        return {
            TRAINING_MEAN: "always answers the mean of its training rows",
            "features": f"a simple {fit} {', or of '.join(given) or 'what the task shows'}",
            "conditions": f"given only {_CONDITIONS.get(self.entries[0].medium, _CONDITIONS[None])}",
            "background": "given only the quietest part of each sound",
            "site": f"given only {sentences.control_phrase('site', task)}",
            "all_controls": "given all that the other controls are given",
        }[str(self.baseline)]


def make_lines(entries: Sequence[Entry]) -> list[Line]:
    runs = [Line(entry.name, entry.scores, [entry]) for entry in entries]
    # The rows that an unfinished run has so far are no test set to give baselines for, if there is a whole one.
    baselines = _baseline_lines([entry for entry in entries if entry.is_complete] or entries)
    return [*runs, *(_named(line, [*runs, *baselines]) for line in baselines)]


def _baseline_lines(entries: Sequence[Entry]) -> list[Line]:
    lines: dict[object, Line] = {}
    for entry in entries:
        for name, scores in entry.scores.baselines.items():
            line = Line(sentences.baseline_name(name, entry.scores), scores, [], name)
            lines.setdefault((name, entry.row_ids, _outcome(scores)), line).entries.append(entry)
    # Where baseline/features is among the runs, it needs no second line.
    for entry in entries:
        if entry.model == BASELINE_NAMES["features"]:
            lines.pop(("features", entry.row_ids, _outcome(entry.scores)), None)
    return list(lines.values())


def _outcome(scores: Scores) -> tuple[float, ...]:
    """Return a line's main scores, rounded because the number of rollouts moves their last bits."""
    values = (scores.accuracy, scores.balanced_accuracy, scores.macro_f1, scores.figures.get("r2"))
    return tuple(round(value or 0, 9) for value in values)


def _named(line: Line, lines: Sequence[Line]) -> Line:
    """Add to a baseline's name whatever tells it from the other lines of that name."""
    rivals = [
        other.entries[0]
        for other in lines
        if other is not line
        and line.name == (other.name if other.baseline else other.entries[0].run.plan.settings.title)
    ]
    if not rivals:
        return line
    first = line.entries[0]
    causes = _LEARNT_FROM + SHAPING_INPUTS if line.baseline == "features" else _LEARNT_FROM
    is_fitted = first.scores.baselines[str(line.baseline)].answer is None
    arguments = [name for name in differing_arguments([first, *rivals]) if is_fitted and name in causes]
    sizes_differ = any(len(rival.row_ids) != len(first.row_ids) for rival in rivals)

    def details(entry: Entry) -> str:
        rows = sentences.counted(len(entry.row_ids), "row") if sizes_differ else ""
        return ", ".join(filter(None, (rows, entry.arguments_in_words(arguments))))

    name = f"{line.name} ({details(first)})"
    if any(details(first) == details(rival) or name == rival.name for rival in rivals):
        name = f"{line.name} (beside {list_some((entry.name for entry in line.entries), 2)})"
    return replace(line, name=name)


def differing_arguments(entries: Sequence[Entry]) -> list[str]:
    """Return the arguments that make the task or its grading differ between the runs, such as the modality."""
    first, *others = (entry.env_args for entry in entries)
    return [
        name
        for name, value in first.items()
        if not name.startswith((*_CHOICE_OF_ROWS, *ROUTING_ARGS))
        and any(other.get(name, value) != value for other in others)
    ]
