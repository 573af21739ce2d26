"""The manual's links lead somewhere, its tables are current, and its commands run as written."""

import re
import shlex
import shutil
import sysconfig
from importlib import import_module
from pathlib import Path

import pytest

from benchmarks.results import cells
from data_contracts.releases.lock import read_pins
from data_contracts.support import settings
from evals.scores.summary import Summary
from scripts.reference_tables import parts, with_current_parts
from tests.evals.comparing import call
from tests.onnx_graphs import loudness_graph, perch
from tests.pipelines.building import append, build, cli, goat_dataset
from tests.servers.chat import ChatServer
from tests.support import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
PROGRAMS = {
    "pipelines": "pipelines.cli",
    "evals.run": "evals.run",
    "evals.report": "evals.report.cli",
    "evals.compare": "evals.compare.cli",
    "evals.predict": "evals.predict.cli",
}


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def follow(page, *, but=(), **placeholders):
    """Run the page's commands in order, except those that hold a text in `but`. Each must exit with 0."""
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("python -m ")]
    assert lines and all(any(text in line for line in lines) for text in but)
    for line in (line for line in lines if not any(text in line for text in but)):
        _, _, program, *words = shlex.split(line, comments=True)
        values = [placeholders.get(word, word) for word in words]
        args = [str(value() if callable(value) else value) for value in values]
        assert import_module(PROGRAMS[program]).main(args) == 0, line


@pytest.fixture
def model():
    with ChatServer("<answer>brushing</answer>") as server:
        yield {"MODEL": "fake", "URL": server.base_url}


@pytest.fixture
def after_make_run(real_catmeows, real_data, workspace, monkeypatch):
    shutil.copytree(real_catmeows.parents[3], workspace, dirs_exist_ok=True)
    monkeypatch.setenv("OPENFARM_SOURCE_DIR", str(real_data("catmeows")))


def test_the_readme(after_make_run, model, hub, workspace):
    follow("README.md", **model)
    commit = hub.repos["my-lab/openfarm-catmeows"].head
    (scores,) = Summary.model_validate_json((workspace / "runs/baseline/summary.json").read_bytes()).tasks.values()
    assert read_pins(workspace / "openfarm.lock")["catmeows"].commit == commit == scores.dataset.revision
    assert f"| MFCC statistics | {' | '.join(cells(scores))} |" in text_of("README.md")
    report = (workspace / "report.html").read_text("utf-8")
    assert all(text in report for text in ("baseline/features", "Ludovico", "licence cc-by-nc-4.0"))


def test_the_pages_on_datasets_and_audits(after_make_run):
    follow("datasets.md", but=["build all"])
    follow("view.md")
    follow("audit.md", but=["path/to/folder", "owner/name"])


def test_the_page_on_performance(after_make_run):
    follow("performance.md", but=["--dask"])
    assert not (settings.home() / "cache").exists() and cli("verify", "catmeows").status == 0


def test_the_page_on_running(after_make_run, model):
    follow("running.md", but=["outputs/"], FOLDER=lambda: next(settings.home().glob("runs/*")), **model)


@pytest.mark.slow
def test_the_page_on_training(after_make_run, workspace):
    pytest.importorskip("verifiers")
    names = {}
    exec(*blocks("running.md", "python"), names)
    training, validation = (list(names[rows]["info"]) for rows in ("training_rows", "validation_rows"))
    assert {row["fold_id"] for row in training} == {2, 3, 4} and {row["fold_id"] for row in validation} == {1}
    assert (len(validation), len({row["cat_id"] for row in validation})) == (69, 2)

    (block,) = (block for block in blocks("running.md", "sh") if "outputs/" in block)
    (_, *flags), (*_, runs, _, page) = (shlex.split(line) for line in block.replace("\\\n", "").splitlines())
    with ChatServer("<answer>isolation_unfamiliar_environment</answer>") as chat:
        flags = [{"URL": chat.base_url, "KEY_VAR": "PRIME_API_KEY"}.get(flag, flag) for flag in flags]
        quick = ["--disable-tui", "--disable-env-server"]
        call([Path(sysconfig.get_path("scripts"), "vf-eval"), *flags, *quick], chat, workspace)
    assert import_module(PROGRAMS["evals.report"]).main([*map(str, workspace.glob(runs)), "-o", page]) == 0
    report = (workspace / page).read_text("utf-8")
    assert "33% balanced accuracy" in report and "69 rows" in report and "0.652" in report


def test_the_page_on_publishing(after_make_run, hub, workspace):
    toml = goat_dataset(workspace)
    first = build(toml)
    assert cli("publish", "goat_calls", "--repo", "my-lab/openfarm-goats").status == 0
    goat_dataset(workspace, goats=10)

    def extended():
        return next(path for path in settings.home().glob("releases/goat_calls/*") if path.name != first.release_id)

    follow("publishing.md", FOLDER=extended)
    assert read_pins(workspace / "openfarm.lock")["goat_calls"].release == extended().name


def test_the_page_on_own_data(hub, workspace):
    goat_dataset(workspace)
    follow("own-data.md")
    assert hub.repos["my-lab/openfarm-calls"].head and (workspace / "figure.pdf").exists()
    append(workspace / "example.toml", *blocks("own-data.md", "toml"))
    assert build("example.toml").contract.main_task.labels == ("calm", "upset")


def test_the_page_on_using_a_model(after_make_run, sample_releases, workspace):
    goat_dataset(workspace)
    shutil.copy(workspace / "clips/g0_0.wav", workspace / "night.wav")
    (workspace / "clips").rename(workspace / "new-clips")
    perch(workspace / "perch_v2.onnx")
    loudness_graph(workspace / "mine.onnx", "wave", 16_000, ["frames", "pooled"])
    follow("using.md", ungulate=sample_releases["ungulate"], soundwel=sample_releases["soundwel"])
    assert len((workspace / "labels.csv").read_text("utf-8").splitlines()) == 33
    assert all((workspace / f"runs/{run}/model.npz").exists() for run in ("pigs-to-ungulates", "perch", "mine"))


def test_the_page_on_models(after_make_run, workspace):
    for block in blocks("models.md", "python"):
        exec(block, {})
    follow("models.md", but=["probe/"])  # which the tests of encoders run
    assert (workspace / "runs/forest/report.html").exists()


def test_the_examples_of_formats_and_python(after_make_run, workspace):
    names = {}
    exec(*blocks("formats.md", "python"), names)
    assert names["wav"].startswith(b"RIFF") and names["row"].values["context"] == names["label"]
    append(workspace / "example.lock", *blocks("formats.md", "json"))
    assert read_pins(workspace / "example.lock")["catmeows"].repo == "my-lab/openfarm-catmeows"


@pytest.mark.parametrize("page", PAGES)
def test_links_make_targets_and_generated_tables(page):
    text = text_of(page)
    assert text == with_current_parts(text), "Run `make docs`."
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!https:)([^)"#]*)#?([^)"]*)', text):
        target = PAGES[page].parent / (file or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make ([\w-]+)", text, re.MULTILINE)) <= set(targets)


def test_every_page_table_and_setting_is_in_the_manual():
    manual = "".join(map(text_of, PAGES))
    assert all(f"(docs/{page})" in text_of("README.md") for page in PAGES.keys() - {"README.md"})
    assert set(re.findall(r"<!-- generated: (\S+) -->", manual)) == set(parts())
    sources = [path for package in ("data_contracts", "pipelines", "evals") for path in (ROOT / package).rglob("*.py")]
    variables = {name for path in sources for name in re.findall(r"OPENFARM_\w+", path.read_text("utf-8"))}
    assert variables == set(re.findall(r"OPENFARM_\w+", text_of("formats.md")))
