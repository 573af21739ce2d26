"""The report as one HTML file that asks the network for nothing."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from itertools import islice
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from data_contracts.support.files import atomic_file
from evals.report.boards import make_boards
from evals.report.examples import browser_data
from evals.runner.saved_runs import Run, flat_settings, run_names
from evals.runs.folder import REPORT_FILE
from evals.scores import sentences

_TEMPLATES = Environment(
    loader=PackageLoader("evals.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"sentences": sentences, "flat_settings": flat_settings}


def write_run_page(run: Run) -> None:
    write_page(run.folder / REPORT_FILE, [run])


def write_page(path: Path, runs: Sequence[Run]) -> None:
    names = run_names({run.folder: run.plan for run in runs})
    script = _asset("browser.js")
    chunks = _TEMPLATES.get_template("page.html").generate(
        runs=list(zip(names, runs, strict=True)),
        boards=make_boards(runs, names),
        style=_asset("page.css"),
        script=script,
        # The page's policy lets this script run and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_json_pieces(browser_data(runs, names)),
    )
    with atomic_file(path) as file:
        # A reply cut off inside a character leaves half of one, which UTF-8 cannot hold.
        file.writelines(chunk.encode(errors="replace") for chunk in chunks)


def _json_pieces(lists: Mapping[str, Iterable[object]]) -> Iterator[str]:
    """An object of lists, a few items at a time: as one string, with its copies, it would triple the memory."""
    for position, (name, items) in enumerate(lists.items()):
        yield f'{"," if position else "{"}"{name}":['
        waiting, comma = iter(items), ""
        while batch := list(islice(waiting, 100)):
            # Without a "<", no reply can end the element that holds it.
            yield comma + json.dumps(batch, ensure_ascii=False, separators=(",", ":"))[1:-1].replace("<", "\\u003c")
            comma = ","
        yield "]"
    yield "}"


def _asset(name: str) -> str:
    return files("evals.report").joinpath("templates", name).read_text(encoding="utf-8")
