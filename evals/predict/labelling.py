"""Labels each item, writes the table of predictions, and says how far it can be trusted."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from data_contracts.errors import MediaError, OpenFarmError, UsageError, list_some
from data_contracts.support.console import printable, say, spreadsheet_cell
from data_contracts.support.files import atomic_file
from data_contracts.support.progress import progress_bar
from evals.predict.inputs import prepare
from evals.predict.items import Item, find_items
from evals.predict.predictor import Predictor
from evals.runner.saved_runs import find_run
from evals.scores.sentences import counted

_INPUTS_AT_ONCE = 8
_CAVEATS = (
    "The probabilities assume that the classes are equally common. If one is rare, most of its alarms may be false.",
    "No label is a diagnosis.",
)
_CAVEATS_OF_NUMBERS = ("The predictions lean to the training mean, and so vary less than true values do.", _CAVEATS[1])


def label_files(run: Path, paths: Sequence[Path], output: Path, window: float | None) -> bool:
    """Write the table, and return whether every item is in it."""
    predictor = Predictor(find_run(run))
    if window and predictor.preparation.medium != "audio":
        raise UsageError("--window cuts sound, and this model takes none. Leave it out.")
    items = find_items(paths, predictor.preparation)
    for name, values in predictor.unknown_values([item.values for item in items]).items():
        say(f"warning: in {name} the model has never met {list_some(map(repr, values))}, and takes that for a blank.")
    predictor.load_encoder()
    labels: Counter[Any] = Counter()
    unfamiliar = unread = 0
    with atomic_file(output) as file, progress_bar("Labelling", len(items)) as bar:
        file.write(
            _csv([["file", "start_s", "end_s", "prediction", *(f"p_{x}" for x in predictor.labels), "unfamiliar"]])
        )
        for item in items:
            try:
                rows = list(_rows(predictor, item, window))
            except (MediaError, OSError, ModuleNotFoundError) as error:
                say(f"warning: {item.name} is not labelled: {_reason(error)}.")
                unread += 1
            else:
                file.write(_csv(rows))
                labels.update(row[3] for row in rows)
                unfamiliar += sum(row[-1] == "true" for row in rows)
            bar.update()
        if not labels:
            raise OpenFarmError("Nothing could be labelled, so no table is written.")
    tally, caveats = ", ".join(f"{count:,} of “{label}”" for label, count in labels.most_common()), _CAVEATS
    if not predictor.labels:
        tally, caveats = f"from {min(labels):.4g} to {max(labels):.4g}", _CAVEATS_OF_NUMBERS
    lines = [f"{counted(labels.total(), 'prediction')}: {tally}."]
    if unfamiliar:
        lines.append(
            f"Unfamiliar: {unfamiliar:,} of them, which are unlike all that the model learnt from. Do not trust those."
        )
    if unread:
        lines.append(f"Not labelled: {unread:,} of {len(items):,}, as named above.")
    print(
        printable("\n".join([*lines, "", "What the run found:", *predictor.findings(), "", *caveats, "", str(output)]))
    )
    return not unread


def _rows(predictor: Predictor, item: Item, window: float | None) -> Iterator[list[Any]]:
    if item.fault:
        raise MediaError(item.fault)
    prepared = prepare(item, predictor.preparation, window)
    while batch := list(islice(prepared, _INPUTS_AT_ONCE)):
        predictions = predictor.predict([given for given, _ in batch])
        for (_, span), (label, probabilities, is_unfamiliar) in zip(batch, predictions, strict=True):
            times = [round(seconds, 6) for seconds in span] if span else [None, None]
            yield [
                item.name,
                *times,
                label if predictor.labels else float(label),
                *probabilities,
                "true" if is_unfamiliar else "false",
            ]


def _reason(error: Exception) -> object:
    if isinstance(error, ModuleNotFoundError):  # the thin wheel reads only the formats that a release holds
        return f"its format needs a library: pip install {error.name}"
    return getattr(error, "strerror", None) or error


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue().encode(errors="replace")
