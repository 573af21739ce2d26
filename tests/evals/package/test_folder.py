"""What `python -m evals.package` writes and refuses, and what its modules then read."""

import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError
from data_contracts.releases.lock import Pin, editing_pins, read_pins
from data_contracts.releases.manifest import parse_manifest, seal
from data_contracts.support import settings
from data_contracts.support.files import sha256
from evals.environments import ANY_DATASET, find_environment, load_tasks
from evals.environments.simpleqa import SIMPLEQA as QUESTIONS
from evals.package.cli import main
from tests.evals.comparing import IDS
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.servers.hub import TOKEN
from tests.support import ROOT


@pytest.fixture
def package(capsys, workspace):
    """`package(name)` writes the folder `out`, checks the exit status, and returns the messages."""

    def paths():
        return {path for path in workspace.rglob("*") if "huggingface" not in path.parts}

    def package(name, folder="out", status=0):
        before = paths()
        assert main([name, "-o", folder]) == status
        assert status == 0 or paths() == before
        return capsys.readouterr().err

    return package


@pytest.fixture
def load(monkeypatch):
    """`load(folder, **args)` gives the tasks that a package's module opens. The installs try `verifiers` itself."""

    class Tasks(list):
        env_args = None

    monkeypatch.setattr("evals.verifiers.load_environment", lambda name, args: Tasks(load_tasks(name, args)))

    def load(folder, **args):
        (lock,) = Path(folder).absolute().glob("*/openfarm.lock")
        return runpy.run_path(str(lock.with_name("__init__.py")))["load_environment"](**args)

    return load


def readme():
    return Path("out/README.md").read_text("utf-8")


@pytest.mark.parametrize("name", [*IDS, "catmeows"])
def test_a_package_holds_the_code_and_no_token_path_or_data(name, package, publish, sample_releases, workspace):
    for dataset in {SOUND: ["soundwel"], DOG: ["dog_pain"], HORSE: ["horse_grimace"]}.get(name, ["catmeows"]):
        publish(dataset, sample_releases[dataset])
    package(name)
    out = workspace / "out"
    files = {path.relative_to(out).as_posix(): path.read_text("utf-8") for path in out.rglob("*") if path.is_file()}
    project = tomllib.loads(files["pyproject.toml"])["project"]
    assert project["name"] == (name if name in IDS else "openfarm-dataset-catmeows")
    assert "verifiers>=0.3.1,<0.4" in project["dependencies"] and "numpy>=2.2" in project["dependencies"]
    assert not [need for need in project["dependencies"] if need.startswith(("dagster", "torch", "pytest"))]

    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "evals", "data_contracts"]
    code = subprocess.run(listed, cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()
    home = project["name"].replace("-", "_").lower()
    own = ["README.md", "pyproject.toml", f"{home}/__init__.py", f"{home}/openfarm.lock", f"{home}/LICENSE"]
    assert set(files) == {*code, *own, *(["OpenMed_MedSTS.py"] if name == MEDSTS else [])}
    private = (TOKEN, str(workspace), str(ROOT), sys.prefix, str(sample_releases["catmeows"].parents[2]))
    assert not [(file, text) for file in files for text in private if text in files[file]]
    assert "127.0.0.1" not in "".join(files[file] for file in own)
    arguments = find_environment(project["name"]).arguments.model_fields
    assert all(f"| `{argument}` |" in files["README.md"] for argument in arguments)


def test_the_readme_tells_the_task_the_rewards_the_credit_and_the_limits(package, publish, sample_releases):
    commit = publish("dog_pain", sample_releases["dog_pain"])
    package(DOG)
    assert "standard deviations" not in readme()
    page, contract = MarkdownIt("js-default").render(readme()).replace("&quot;", '"'), CONTRACTS["dog_pain"]
    task, credit = contract.main_task, contract.credit
    told = [task.question, *task.labels, credit.authors, credit.license, *contract.limits, commit, "SYNTHETIC"]
    assert [text for text in told if text not in page] == []
    assert "| `hybrid_judge_reward` | 1.0 | The judge's" in readme() and "| `format_reward` | 0.0 |" in readme()


def test_a_users_text_stays_text_and_a_measurement_lists_no_ranges(package, publish, sample_releases, workspace):
    manifest = parse_manifest((sample_releases["catmeows"] / "manifest.json").read_bytes(), "")
    text = "# <img src=x> [a](b) | {{ 7 * 7 }}"
    measured = {"question": text, "labels": ("under 1", "from 1"), "cuts": (1.0,)}
    tasks = (manifest.contract.main_task.model_copy(update=measured),)
    contract = manifest.contract.model_copy(update={"name": "goats_", "title": text, "limits": (text,), "tasks": tasks})
    data = seal(manifest.model_copy(update={"contract": contract}))
    release = shutil.copytree(sample_releases["catmeows"], workspace / sha256(data))
    (release / "manifest.json").write_bytes(data)
    publish("goats_", release)
    package("goats_")
    page = MarkdownIt("js-default", {"html": True}).render(readme())
    assert page.count("# &lt;img src=x&gt; [a](b) | {{ 7 * 7 }}") == 3 and "<h1>openfarm-dataset-goats</h1>" in page
    assert "<td>A number</td>" in page and "standard deviations" in page and "under 1" not in page


def test_each_package_reads_its_own_revision_whatever_the_machine_pins(package, load, publish, sample_releases):
    first = publish("catmeows", sample_releases["catmeows"])
    package(SOUND, "first")
    second = publish("catmeows", {"notes.txt": b"A later commit."})
    package("catmeows", "second")
    third = publish("catmeows", {"notes.txt": b"The head."})

    def revisions():
        return [load(folder, task="catmeows_context")[0].info.dataset.revision for folder in ("first", "second")]

    assert revisions() == [first, second]
    assert load_tasks(ANY_DATASET, {"dataset_id": "catmeows"})[0].info.dataset.revision == third
    settings.lock_path().unlink()
    assert revisions() == [first, second]
    assert load("second", dataset_revision="main")[0].info.dataset.revision == third
    assert load("second").env_args == {"dataset_id": "catmeows"}
    Path("first/openfarm_bioacustics/openfarm.lock").write_text("{}", encoding="utf-8")
    with pytest.raises(OpenFarmError, match=r"openfarm_bioacustics.openfarm\.lock"):
        revisions()


def test_tasks_that_were_not_published_are_refused(package, load, publish, hub, sample_releases):
    publish("catmeows", sample_releases["catmeows"])
    publish("dog_pain", sample_releases["dog_pain"])
    with editing_pins(settings.lock_path()) as pins:
        pins["soundwel"] = Pin(release=sample_releases["soundwel"].name)
    said = package(SOUND)
    assert "unpublished datasets: soundwel, laying_hen, ungulate" in said and "private" not in said
    assert """-a '{"task": "catmeows_context"}'""" in readme() and "| `soundwel_valence` |" not in readme()
    assert list(read_pins(Path("out/openfarm_bioacustics/openfarm.lock"))) == ["catmeows"]
    publish("soundwel", sample_releases["soundwel"])
    for _ in ("with the machine's lock file", "without one"):
        hub.requests.clear()
        for args in ({}, {"task": "all"}):
            with pytest.raises(OpenFarmError, match="no published release of soundwel, only of: catmeows"):
                load("out", **args)
        assert not hub.requests
        settings.lock_path().unlink(missing_ok=True)


def test_the_text_environments_keep_their_revisions(package, load, publish, hub):
    sums, pairs = b"problem,answer\nOne plus one?,2\n", b"sentence1,sentence2,score\na,b,1\nc,d,2\n"
    hub.commit(QUESTIONS.repo, {"test.csv": sums}, as_commit=QUESTIONS.commit)
    package(SIMPLEQA, "questions")
    package(MEDSTS, "latest")
    pinned = publish("biosses", {"train.csv": pairs})
    package(MEDSTS, "pinned")
    publish("simpleqa", {"test.csv": sums})
    publish("biosses", {"notes.txt": b"A later commit."})
    latest = hub.commit("tabilab/biosses", {"train.csv": pairs + b"e,f,3\n"})
    read = [load(folder)[0].info.dataset.revision for folder in ("questions", "latest", "pinned")]
    assert read == [QUESTIONS.commit, latest, pinned]


def test_a_private_dataset_is_a_warning(package, publish, hub, sample_releases):
    hub.create("lab/dog_pain", private=True)
    publish("dog_pain", sample_releases["dog_pain"])
    assert "warning: lab/dog_pain is private" in package(DOG) and "needs an HF_TOKEN" in readme()


def test_other_code_than_was_packaged_is_a_warning(package, load, publish, sample_releases, capsys, monkeypatch):
    publish("dog_pain", sample_releases["dog_pain"])
    package(DOG)
    load("out")
    assert not capsys.readouterr().err
    monkeypatch.setattr("evals.verifiers.code_digest", lambda *_: "another")
    load("out")
    assert "openfarm_dog_pain_triage was packaged with other code" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        (DOG, 1, "`python -m pipelines publish dog_pain --repo OWNER/NAME`"),
        (SOUND, 1, "`python -m pipelines publish catmeows --repo OWNER/NAME`"),
        ("goats", 1, "`python -m pipelines publish goats --repo OWNER/NAME`"),
        ("gone", 1, "lab/gone"),
        ("goat", 2, "Did you mean 'goats'?"),
        ("../goats", 2, "is no environment"),
        (ANY_DATASET, 2, "Give your dataset's name"),
    ],
)
def test_what_is_not_published_is_refused(name, status, message, package, hub):
    with editing_pins(settings.lock_path()) as pins:
        pins.update(goats=Pin(release="a" * 64), gone=Pin(repo="lab/gone", commit="b" * 40))
    assert message in package(name, status=status)


def test_nothing_is_overwritten(package, workspace, monkeypatch):
    (workspace / "out").mkdir()
    monkeypatch.chdir("out")
    assert "the current folder" in package(SIMPLEQA, ".", status=1)
    monkeypatch.chdir(workspace)
    package(SIMPLEQA)
    Path("out/README.md").write_text("Mine", encoding="utf-8")
    for taken in ("out", "out/README.md"):
        assert "not an empty folder" in package(SIMPLEQA, taken, status=1)
    assert readme() == "Mine"


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_nothing_is_left_half_written(failure, package, monkeypatch):
    write = Path.write_bytes

    def fail_late(path, data):
        if path.name == "api.py":
            raise failure
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fail_late)
    package(SIMPLEQA, status=1)
