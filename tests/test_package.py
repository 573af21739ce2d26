"""The package as users install it: in a clean environment, with no extra, and used far from the checkout."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support import ROOT, programs

PACKAGES = ("data_contracts", "pipelines", "evals")
MODULES = ("openfarm_bioacustics", "openfarm_dog_pain_triage", "openfarm_horse_grimace", "OpenMed_MedSTS", "simpleqa")
FULL, THIN = (tomllib.loads((ROOT / at / "pyproject.toml").read_text("utf-8"))["project"] for at in (".", "eval-wheel"))


@pytest.mark.parametrize("install", ["wheel", pytest.param("git", marks=pytest.mark.installs)])
def test_an_install_builds_catmeows_and_scores_it(install, real_data, workspace):
    folder = programs(install)

    def python(*args):
        done = subprocess.run([folder / "python", *map(str, args)], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    names = ", ".join((*PACKAGES, *MODULES))
    files = [Path(line) for line in python("-c", f"import {names}\nfor m in {names}: print(m.__file__)").splitlines()]
    assert all(file.is_relative_to(folder.parent) for file in files)
    assert all(file.with_name("py.typed").exists() for file in files[: len(PACKAGES)])

    try:
        source, sample = ["--source-dir", real_data("catmeows")], []
    except pytest.skip.Exception:
        source, sample = [], ["--sample"]
    python("-m", "pipelines", "build", "catmeows", *source, *sample)
    python("-m", "evals.run", "catmeows", "-m", "baseline/features", "-o", "run", *sample)
    summary = json.loads((workspace / "run" / "summary.json").read_bytes())
    assert summary["tasks"]["catmeows_context"]["balanced_accuracy"] > 0.4
    assert (summary["synthetic"], summary["package_version"]) == (bool(sample), FULL["version"])


def test_the_two_distributions_agree():
    assert (THIN["version"], THIN["requires-python"]) == (FULL["version"], FULL["requires-python"])
    assert THIN["optional-dependencies"]["verifiers"] == FULL["optional-dependencies"]["verifiers"]
    assert set(THIN["dependencies"]) < set(FULL["dependencies"])


@pytest.mark.parametrize(("project", "packages"), [(FULL, PACKAGES), (THIN, ("data_contracts", "evals"))])
def test_what_is_declared_is_what_is_imported(project, packages):
    imported = set()
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    providers = packages_distributions()
    used = {providers.get(name, [name])[0] for name in imported - {*sys.stdlib_module_names, *PACKAGES}}
    extras = [need for extra, needs in project["optional-dependencies"].items() if extra != "dev" for need in needs]
    declared = {re.match(r"([\w-]+)>=", need)[1] for need in [*project["dependencies"], *extras]}
    assert declared - {"dagster-webserver"} == {name.lower().replace("_", "-") for name in used}
