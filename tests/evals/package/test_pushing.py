"""Packages that real prime pushes, installed in clean environments. `make test-installs` prepares the programs."""

import io
import os
import sys
import tarfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from data_contracts.support import settings
from evals.environments.simpleqa import SIMPLEQA as QUESTIONS
from evals.package.cli import main
from tests.evals.comparing import IDS, call, classic_flags, runner_rewards, saved_rewards, varied_reply
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.pipelines.building import cli
from tests.servers.prime_hub import PrimeHub
from tests.support import NOWHERE, programs

pytestmark = [pytest.mark.installs, pytest.mark.timeout(1200)]
UV = Path(sys.executable).with_name("uv")


@pytest.fixture
def shell(workspace):
    """Runs a program with no way to the checkout. Prime's services are at `prime`, or nowhere."""
    own = {"PATH": f"{UV.parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
    own["UV_CACHE_DIR"] = str(programs("uv-cache").parent)
    # Each clean environment would otherwise compile the same libraries again.
    own |= {"PYTHONPYCACHEPREFIX": str(programs("bytecode").parent), "PYTHONDONTWRITEBYTECODE": ""}

    def shell(*command, prime=NOWHERE, **env):
        return call(command, SimpleNamespace(url=prime, base_url=prime), workspace, **own | env)

    return shell


def clean_install(shell, *what):
    folder = programs("packaged")
    shell(UV, "venv", "--clear", "--python", sys.executable, folder.parent)
    shell(UV, "pip", "install", "--python", folder.parent, *what)
    return folder


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def arguments(request, environment, hub, publish, judge):
    """Publishes the environment's data, then other data over it. Returns arguments that name no data."""
    judged = {"judge_base_url": judge.base_url}
    if environment == SOUND:
        assert cli("publish", request.getfixturevalue("real_catmeows"), "--repo", "lab/cats", "--public").status == 0
        hub.commit("lab/cats", request.getfixturevalue("sample_releases")["catmeows"])
        return {"task": "catmeows_context", "modality": "multimodal", "format_reward_weight": 0.5}
    if environment == MEDSTS:
        pairs = "".join(f"Drug {n} helps.,Drug {n} works.,{n % 5}\n" for n in range(40))
        publish("biosses", {"train.csv": f"sentence1,sentence2,score\n{pairs}".encode()})
        hub.commit("lab/biosses", {"train.csv": None})
        return {}
    if environment == SIMPLEQA:
        sums = "".join(f"What is {n} plus 1?,{n + 1}\n" for n in range(8))
        hub.commit(QUESTIONS.repo, {"test.csv": f"problem,answer\n{sums}".encode()}, as_commit=QUESTIONS.commit)
        hub.commit(QUESTIONS.repo, {"test.csv": None})
        return judged
    name = {DOG: "dog_pain", HORSE: "horse_grimace"}[environment]
    publish(name, request.getfixturevalue("sample_releases")[name])
    hub.commit(f"lab/{name}", {"manifest.json": None})
    return {"judge_mode": "external", **judged}


@pytest.mark.parametrize("environment", IDS)
def test_what_prime_pushes_gives_the_runners_rewards(environment, arguments, shell, run, chat, judge, workspace):
    chat.reply = judge.reply = varied_reply
    expected = runner_rewards(run, environment, arguments)
    (workspace / ".gitignore").write_text("runs/\n*.html\n*.lock\n", encoding="utf-8")
    shell(programs("wheel") / "python", "-m", "evals.package", environment, "-o", "package")
    written = {path.as_posix() for path in files_of(workspace / "package")} - {"README.md", "pyproject.toml"}
    settings.lock_path().unlink(missing_ok=True)

    with PrimeHub() as prime:
        shell(programs("prime-0.18") / "prime", "env", "push", "--path", "package", "--runtime", "v0", prime=prime.url)
    assert [upload["runtime_hint"] for upload in prime.announced.values()] == ["VERIFIERS_V0"] * 2
    uploaded = workspace / prime.announced["wheels"]["filename"]
    uploaded.write_bytes(prime.files["wheels"])
    with tarfile.open(fileobj=io.BytesIO(prime.files["versions"])) as archive:
        archive.extractall(workspace / "source", filter="data")
    shell(UV, "build", "--wheel", "--out-dir", "rebuilt", "source")

    for number, wheel in enumerate([uploaded, workspace / "rebuilt" / uploaded.name]):
        with zipfile.ZipFile(wheel) as packed:
            assert {name for name in packed.namelist() if ".dist-info/" not in name} == written
        folder = clean_install(shell, wheel)
        assert "dagster" not in shell(UV, "pip", "list", "--python", folder.parent).stdout
        flags = classic_flags(environment, arguments, chat)
        done = shell(folder / "vf-eval", *flags, HF_HOME=str(workspace / f"empty-{number}"))
        assert saved_rewards(workspace) == expected and "other code" not in done.stderr
        (workspace / "saved").rename(workspace / f"saved-{number}")


def test_two_packages_in_one_environment(publish, sample_releases, shell, chat, workspace):
    commits = [publish("catmeows", sample_releases["catmeows"])]
    assert main([SOUND, "-o", "first"]) == 0
    commits.append(publish("catmeows", {"notes.txt": b"A later commit."}))
    assert main(["catmeows", "-o", "second"]) == 0
    settings.lock_path().unlink()
    folder = clean_install(shell, "./first")
    pip = [sys.executable, "-m", "pip", "--python", folder / "python"]
    shell(*pip, "install", "./second")

    for name, commit in zip([SOUND, "openfarm-dataset-catmeows"], commits, strict=True):
        flags = classic_flags(name, {"task": "catmeows_context"}, chat)
        assert f"Reading lab/catmeows@{commit}" in shell(folder / "vf-eval", *flags, "--disable-env-server").stderr
    (saved,) = workspace.glob("saved/evals/openfarm-dataset-catmeows*/*")
    lock = str(workspace / "second/openfarm_dataset_catmeows/openfarm.lock")
    shell(folder / "python", "-m", "evals.report", saved, "-o", "report.html", OPENFARM_LOCK=lock)
    assert "8 rows" in (workspace / "report.html").read_text("utf-8")

    # What the manual says of the files that they share.
    shell(*pip, "uninstall", "--yes", "openfarm-dataset-catmeows")
    with pytest.raises(AssertionError, match="No module named 'evals"):
        shell(folder / "python", "-c", "import openfarm_bioacustics")
    shell(*pip, "install", "--force-reinstall", "--no-deps", "./first")
    shell(folder / "python", "-c", "import openfarm_bioacustics as m; m.load_environment(task='catmeows_context')")


@pytest.mark.parametrize("install", ["wheel", "git", "thin"])
def test_an_install_writes_what_the_checkout_writes(install, shell, workspace):
    shell(programs(install) / "python", "-m", "evals.package", SIMPLEQA, "-o", "installed")
    assert main([SIMPLEQA, "-o", "checkout"]) == 0
    assert files_of(workspace / "installed") == files_of(workspace / "checkout")


def test_todays_prime_runs_nothing_locally(shell):
    with pytest.raises(AssertionError, match="no longer runs evaluations locally"):
        shell(programs("prime-0.18") / "prime", "eval", "run", SIMPLEQA)
