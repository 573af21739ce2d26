"""Makes a task learn from another dataset, for `--train-on`, and refuses a pair that would leak or mislead."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from data_contracts.errors import OpenFarmError, UsageError, list_some, suggest
from evals.tasks.datasets import DatasetOpener
from evals.tasks.labelling import LabellingArgs, LabellingTask
from evals.tasks.preparation import Clipping
from evals.tasks.release_task import ReleaseTask
from evals.tasks.task import ALL, Example, Task

LabelMap = Mapping[str, str | None]


def training_key(task_name: str) -> str:
    """Return the name under which an opener knows the dataset that a task learnt from."""
    return f"{task_name}, trained on"


def train_on(task: Task, dataset: str, label_map: LabelMap, opener: DatasetOpener) -> None:
    if not isinstance(task, ReleaseTask):
        raise UsageError(f"--train-on needs two releases, and {task.info.name} is none.")
    other = _counterpart(task, dataset, opener)
    if other.info.dataset.identity == task.info.dataset.identity:
        raise UsageError(f"{dataset} is the dataset that is scored. To learn from its other folds, use --split all.")
    if task.spec.is_measurement != other.spec.is_measurement:
        raise OpenFarmError(
            f"Only one of {other.info.name} and {task.info.name} is a measurement. Choose another dataset."
        )
    if task.spec.is_measurement and label_map:
        raise UsageError(f"--label-map renames classes, and {task.info.name} is a measurement. Leave it out.")
    renamed = _renamed_labels(other, task, label_map)
    warnings = [*other.info.dataset.warnings, *_keep_shared_fields(task, other), *_shared_animals(task, other)]
    _require_same_media(task, other)
    _require_no_shared_clip(task, other)
    warnings += _shared_records(task, other) if task.medium == "table" else []
    warnings += _other_scale(task, other)
    task.foreign_training = [
        replace(row, target=label) for row in other.trainable() if (label := renamed.get(row.target, row.target))
    ]
    scored = task.info.dataset
    changes = {
        "warnings": tuple(dict.fromkeys([*scored.warnings, *warnings])),
        "synthetic": scored.synthetic or other.info.dataset.synthetic,
    }
    task.info = task.info.model_copy(
        update={"dataset": scored.model_copy(update=changes), "trained_on": other.info.dataset}
    )


def _counterpart(task: ReleaseTask, dataset: str, opener: DatasetOpener) -> ReleaseTask:
    """Open the other dataset's task of the same name, or else of the same label column, or else its first."""
    release, reference = opener.release(training_key(task.info.name), dataset, dataset, None)
    if release.contract.medium != task.medium:
        raise OpenFarmError(
            f"{dataset} holds {release.contract.medium} data, and {task.info.dataset.id} {task.medium} data."
        )
    column = task.spec.label_column.casefold()
    spec = min(
        release.contract.tasks, key=lambda spec: (spec.name != task.info.name, spec.label_column.casefold() != column)
    )
    return LabellingTask(spec.name, release, reference, LabellingArgs(test_split=ALL), Clipping())


def _renamed_labels(other: ReleaseTask, task: ReleaseTask, label_map: LabelMap) -> dict[str, str | None]:
    """Return the task's label for each of the other's, or None for one whose rows are left out."""
    renamed: dict[str, str | None] = {label: label for label in other.info.labels}
    for old, new in label_map.items():
        if (known := other.read_label(old)) is None:
            raise UsageError(
                f"--label-map names {old!r}, which {other.info.name} lacks. {suggest(old, other.info.labels)}"
            )
        renamed[known] = new and (task.read_label(new) or new)
    ours = task.info.labels
    if set(renamed.values()) - {None} == set(ours):
        return renamed
    guesses = {old: new if new is None or new in ours else _likeliest(old, ours) for old, new in renamed.items()}
    draft = shlex.quote(json.dumps({old: new for old, new in guesses.items() if old != new}, ensure_ascii=False))
    lacking = [label for label in ours if label not in renamed.values()]
    advice = f"Check this and add it: --label-map {draft}. A label that is mapped to null is left out."
    raise OpenFarmError(
        f"{other.info.name} has the labels {list_some(other.info.labels, 20)}, "
        f"and {task.info.name} has {list_some(ours, 20)}. "
        + (advice if draft != "'{}'" else f"Nothing could be learnt of {list_some(lacking)}. Choose another dataset.")
    )


def _other_scale(task: ReleaseTask, other: ReleaseTask) -> list[str]:
    """Warn if the middle halves of two measurements do not overlap. A release does not record the unit."""
    ours, theirs = task.spec.cuts, other.spec.cuts
    if not (ours and theirs) or (theirs[0] <= ours[-1] and ours[0] <= theirs[-1]):
        return []
    return [
        f"The middle half of {other.info.name} lies from {theirs[0]:g} to {theirs[-1]:g}, and that of {task.info.name} "
        f"from {ours[0]:g} to {ours[-1]:g}. Check that both are in the same unit."
    ]


def _likeliest(label: str, choices: Sequence[str]) -> str:
    by_spelling = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(label.casefold(), by_spelling, 1, cutoff=0.8)
    begun = [
        spelling
        for spelling in by_spelling
        if spelling.startswith(label.casefold()) or label.casefold().startswith(spelling)
    ]
    return by_spelling[found[0]] if (found := begun or close) else "LABEL"


def _keep_shared_fields(task: ReleaseTask, other: ReleaseTask) -> list[str]:
    """Hide the fields that the other dataset lacks, and return a warning that names them."""
    theirs = {
        (column.name, column.type == "string") for column in other.contract.shown_columns(other.spec, on_request=True)
    }
    lacking = [column for column in task.shown_columns if (column.name, column.type == "string") not in theirs]
    task.shown_columns = [column for column in task.shown_columns if column not in lacking]
    if not task.given:
        raise OpenFarmError(
            f"{other.info.name} has none of the fields {list_some(c.name for c in lacking)}. Name them alike."
        )
    names = list_some(column.name for column in lacking)
    return [f"The model is not given the fields that {other.info.name} lacks: {names}."] if lacking else []


def _require_same_media(task: ReleaseTask, other: ReleaseTask) -> None:
    ours = task.preparation.visible_settings()
    theirs = task.preparation.model_copy(update={"recipe": other.preparation.recipe}).visible_settings()
    if differing := [
        f"{name} is {theirs.get(name)} against {ours.get(name)}"
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]:
        raise OpenFarmError(
            f"{other.info.dataset.id} and {task.info.dataset.id} were built in ways that the model would see: "
            f"{'; '.join(differing)}. Build one of them again with the other's settings."
        )


def _require_no_shared_clip(task: ReleaseTask, other: ReleaseTask) -> None:
    def paths_by_content(of: ReleaseTask) -> dict[object, object]:
        rows = (row.values for split in of.release.splits for row in of.release.rows(split))
        # Silence is the same everywhere, and tells of no animal.
        heard = (row for row in rows if row.get("content_sha256") and row.get("peak_abs_amplitude") != 0)
        return {row["content_sha256"]: row["source_path"] for row in heard}

    ours, theirs = paths_by_content(task), paths_by_content(other)
    if shared := sorted(f"{theirs[content]} = {ours[content]}" for content in ours.keys() & theirs.keys()):
        raise OpenFarmError(
            f"{len(shared):,} clip(s) or picture(s) are in both {other.info.dataset.id} and {task.info.dataset.id}: "
            f"{list_some(shared, 3)}. Remove them from one, and build it again."
        )


def _shared_records(task: ReleaseTask, other: ReleaseTask) -> list[str]:
    """Find the records whose fields occur once in each dataset. A few may agree by chance, but not most."""

    def lone_records(of: ReleaseTask) -> set[object]:
        records = Counter(tuple(task.fields(example).items()) for example in of.uncapped_examples())
        return {record for record, count in records.items() if count == 1}

    shared, rows = len(lone_records(task) & lone_records(other)), len(task.uncapped_examples())
    fault = f"{shared:,} of the {rows:,} scored records are also in {other.info.dataset.id}, with all the same fields."
    if shared > rows / 2:
        raise OpenFarmError(f"{fault} Remove them from one, and build it again.")
    return [f"{fault} If they are the same records, the score is too high."] if shared else []


def _shared_animals(task: ReleaseTask, other: ReleaseTask) -> list[str]:
    def names(examples: Sequence[Example]) -> dict[str, str]:
        return {name.casefold(): name for example in examples for name in (example.animal, example.group_id) if name}

    ours, theirs = names(task.uncapped_examples()), names(other.uncapped_examples())
    shared = sorted(ours[name] for name in ours.keys() & theirs.keys())
    warning = (
        f"These names are in both datasets: {list_some(shared)}. If they are the same animals, the score is too high."
    )
    return [warning] if shared else []
