"""Runs to report on, and readers of what a report writes."""

import csv
import json
import re
import shutil
from dataclasses import replace

from data_contracts.support import settings
from data_contracts.support.stored import to_json
from evals.report.cli import main
from evals.scores.baseline_answers import BaselineAnswers
from tests.evals.saved_runs import LABELS, Tones, finish, make_examples, mostly_right, result_for, save_run, task_info
from tests.support import ROOT

MARKUP = """</script><img src=x onerror="document.title='run'"><script>document.title='run'</script><!--'"""


def finished(folder, results=None, task=None, **settings):
    task = task or Tones(training=[])
    save_run(folder, [task.info], results or mostly_right(task.examples()), **settings)
    finish(folder, [task])
    return folder


def table_of(*folders, flags=()):
    assert main([*map(str, folders), "-o", "table.csv", *flags]) == 0
    with (folders[0].parent / "table.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def embedded(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def kept(folder, results, controls=None, info=None, rows=None, **settings):
    """A finished run whose baselines and controls gave these answers. Nothing is fitted, and no data is needed."""
    info = info or task_info()
    save_run(folder, [info], results, rows and {info.name: rows}, **settings)
    answers = {name: {result.id: result.prediction for result in own} for name, own in (controls or {}).items()}
    (folder / "baselines.json").write_bytes(to_json(BaselineAnswers(tasks={info.name: answers})))
    return folder


def told_by_the_lab(folder, **settings):
    """Each of three labs has mostly one label. The model names that label, as does the site control."""
    info = task_info(site_unit="lab", animal_unit="cat")
    results = []
    for number, example in enumerate(make_examples(12, 12)):
        lab = number // 12 % 3
        target = example.target if number % 12 < 3 + 3 * (number // 36 % 2) else LABELS[lab]
        ladder = {"rows": target, "group": LABELS[lab], "site": LABELS[(lab + 1) % 3]}
        results.append(result_for(replace(example, target=target), LABELS[lab], site=f"lab-{lab}", ladder=ladder))
    return kept(folder, results, {"site": results}, info, **settings)


def stored_meows(folder):
    """The release of synthetic meows and the run on it that are kept in format 1."""
    shutil.copytree(ROOT / "tests/fixtures/format_1", folder, dirs_exist_ok=True)
    release = json.loads((folder / "run/run.json").read_bytes())["tasks"][0]["dataset"]["release"]
    shutil.copytree(folder / "release", settings.release_folder(settings.home(), "catmeows", release))
    return folder / "run"
