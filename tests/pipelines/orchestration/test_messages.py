import ast
import re

import pytest

from data_contracts.errors import Command, Flag, OpenFarmError
from pipelines.orchestration.messages import SETTINGS, in_ui_terms
from tests.support import ROOT


@pytest.mark.parametrize(
    ("part", "on_command_line", "in_ui"),
    [
        (Flag("--source-dir"), "--source-dir", "`source_dir` (Launchpad: resources.repositories)"),
        (Flag("--allow", "synthetic"), "--allow synthetic", "`allow: [synthetic]` (Launchpad: ops.pigs__published)"),
        (Flag("--allow-unverified"), "--allow-unverified", "`allow_unverified: true` (Launchpad: ops.pigs__source)"),
        (Flag("--extend", "a/b@c", quoted=True), "`--extend a/b@c`", "`extend: a/b@c` (Launchpad: ops.pigs__splits)"),
        (
            Flag("--extend", "/a --sample"),
            "--extend /a --sample",
            "`extend: /a --sample` (Launchpad: ops.pigs__splits)",
        ),
        (
            Command("build", "pigs", (Flag("--sample"),)),
            "`python -m pipelines build pigs --sample`",
            "the job build_pigs with `sample: true` (Launchpad: ops.pigs__source)",
        ),
        (Command("publish", "/a b"), "`python -m pipelines publish /a b`", "the asset pigs/published"),
        ("the file --public", "the file --public", "the file --public"),
        ("run the command again", "run the command again", "launch the run again"),
    ],
)
def test_each_way_in_words_the_remedy_and_leaves_other_text(part, on_command_line, in_ui):
    error = OpenFarmError("It failed. Try ", part, ".")
    assert str(error) == f"It failed. Try {on_command_line}."
    assert in_ui_terms(error.args, "pigs") == f"It failed. Try {in_ui}."


def test_code_that_an_asset_runs_names_flags_only_as_data_and_each_has_a_setting():
    packages = ("core", "origins", "intake", "sources", "leakage", "stages")
    folders = [ROOT / "data_contracts", *(ROOT / "pipelines" / package for package in packages)]
    named = set()
    for path in (path for folder in folders for path in folder.rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        flags = {node.args[0] for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "Flag"}
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in {node for node in nodes if isinstance(node, ast.Constant)} - flags - docstrings:
            assert not re.search(r"(^|[ `])--[a-z]", str(node.value)), f"{path}:{node.lineno}"
        named |= {flag.value for flag in flags}
    assert named == SETTINGS.keys()
