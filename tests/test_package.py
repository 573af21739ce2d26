"""The package as users install it: in a clean environment, with no extra, and used far from the checkout."""

import ast
import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager

from tests.guide import follow_guide
from tests.pipelines.building import append
from tests.support import ROOT, programs, run_module

PACKAGES = ("data_contracts", "pipelines", "evals")
MODULES = ("openfarm_bioacustics", "openfarm_dog_pain_triage", "openfarm_horse_grimace", "OpenMed_MedSTS", "simpleqa")
FULL, THIN = (ProjectMetadata(str(ROOT / folder), PluginManager()) for folder in (".", "eval-wheel"))


def python_of(install, stderr=subprocess.PIPE):
    def python(*args):
        command = [programs(install) / "python", *map(str, args)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, encoding="utf-8")
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout

    return python


def whisper():
    encoder = programs("whisper-tiny").parent
    if not (encoder / "model.safetensors").exists():
        pytest.skip("openai/whisper-tiny could not be downloaded")
    return encoder


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "install",
    ["wheel", *(pytest.param(name, marks=pytest.mark.installs) for name in ("wheel-encoders", "git-encoders"))],
)
def test_an_install_runs_the_guide(install, real_data):
    follow_guide(python_of(install, subprocess.STDOUT), real_data, whisper() if "encoders" in install else None)


@pytest.mark.parametrize("install", ["wheel", pytest.param("git", marks=pytest.mark.installs)])
def test_an_install_builds_catmeows_and_scores_it(install, workspace):
    folder, python = programs(install), python_of(install)
    names = ", ".join((*PACKAGES, *MODULES))
    files = [Path(line) for line in python("-c", f"import {names}\nfor m in {names}: print(m.__file__)").splitlines()]
    assert all(file.is_relative_to(folder.parent) for file in files)
    assert all(file.with_name("py.typed").exists() for file in files[: len(PACKAGES)])

    sample = ["--sample"]
    python("-m", "pipelines", "build", "catmeows", *sample)
    opened = "from data_contracts import open_release as o; import sys; r = o('catmeows', sample=True)"
    shown = "len(r.to_pandas('train_raw')) == len(r.rows('train_raw')), r.to_dataset('test')[0]['audio']['bytes'][:4]"
    assert python("-c", f"{opened}; print({shown}, 'torch' in sys.modules)").split() == ["True", "b'RIFF'", "False"]
    python("-m", "evals.run", "catmeows", "-m", "baseline/features", "-o", "run", *sample)
    summary = json.loads((workspace / "run" / "summary.json").read_bytes())
    assert summary["tasks"]["catmeows_context"]["balanced_accuracy"] > 0.4
    assert (summary["synthetic"], summary["package_version"]) == (True, FULL.version)


@pytest.mark.installs
@pytest.mark.parametrize("install", ["wheel", "git", "thin"])
def test_an_install_probes_an_encoder_only_with_the_extra(install, sample_releases, workspace):
    encoder = whisper()

    def probe(environment):
        command = ["-m", "evals.run", sample_releases["catmeows"], "-m", f"probe/{encoder}", "-o", environment]
        return subprocess.run([programs(environment) / "python", *command], capture_output=True, encoding="utf-8")

    without, done = probe(install), probe(f"{install}-encoders")
    assert without.returncode == 1 and "[encoders]" in without.stderr and "Traceback" not in without.stderr
    assert done.returncode == 0, done.stderr
    summary = json.loads((workspace / f"{install}-encoders" / "summary.json").read_bytes())
    assert summary["complete"] and summary["tasks"]["catmeows_context"]["balanced_accuracy"] > 1 / 3


def test_the_two_distributions_agree():
    assert (THIN.core.requires_python, THIN.version) == (FULL.core.requires_python, FULL.version)
    assert THIN.core.optional_dependencies["verifiers"] == FULL.core.optional_dependencies["verifiers"]
    assert set(THIN.core.dependencies) < set(FULL.core.dependencies)


@pytest.mark.parametrize(("project", "packages"), [(FULL, PACKAGES), (THIN, ("data_contracts", "evals"))])
def test_what_is_declared_is_what_is_imported(project, packages):
    imported = set()
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        # These read formats that no release holds.
        if project is THIN and path.name in ("ffmpeg.py", "video.py", "deep_files.py"):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    providers = packages_distributions()
    used = {providers.get(name, [name])[0] for name in imported - {*sys.stdlib_module_names, "_typeshed", *PACKAGES}}
    extras = [need for extra, needs in project.core.optional_dependencies.items() if extra != "dev" for need in needs]
    declared = {re.match(r"([\w-]+)[<>]", need)[1] for need in [*project.core.dependencies, *extras]}
    assert declared - {"dagster-webserver"} == {name.lower().replace("_", "-") for name in used}


@pytest.mark.parametrize(
    ("lower", "higher"),
    [
        ("pipelines/core/recipe.py", "pipelines.stages.records"),
        ("evals/tasks/task.py", "evals.scores.metrics"),
        ("data_contracts/tables/table.py", "data_contracts.releases.rows"),
    ],
)
def test_a_layer_may_not_import_one_above_it(lower, higher, workspace):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, workspace / package, ignore=shutil.ignore_patterns("__pycache__"))
    append(workspace / lower, f"import {higher}")
    lint = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", ROOT / "pyproject.toml"]
    done = subprocess.run(lint, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and f"the layers of {lower.partition('/')[0]} BROKEN" in done.stdout


def test_help_loads_no_heavy_package():
    heavy = {"dagster", "datasets", "librosa", "numpy", "openai", "pandas", "pyarrow", "sklearn", "torch"}
    for module in ("pipelines", "evals.run", "evals.report", "evals.compare", "evals.package"):
        imports = run_module(module, "--help", PYTHONPROFILEIMPORTTIME=1).stderr
        assert "argparse" in imports and not heavy & set(imports.split())
