"""What the TOML file's keys make of a source."""

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.sources.user_dataset import user_source
from tests.pipelines.intake.datasets import describe, of_table, write
from tests.pipelines.stages.herd import Herd

BY_CAT = 'label = "mood"\ngroups = ["cat"]'


@pytest.mark.parametrize(
    ("column", "cell", "is_free_text"),
    [
        *((name, "ask Giulia", True) for name in ("Notes", "fieldnotes", "COMMENT", "vet_remarks", "Bemerkungen")),
        ("other", "the door slammed so ask Giulia", True),
        ("breed", "Maine Coon", False),
        ("notes per call", 3, False),
        ("Notes", "", False),
    ],
)
def test_free_text_is_known_by_its_length_or_its_columns_name(column, cell, is_free_text):
    rows = [["calm", "Luna", cell], ["upset", "Nala", ""]]
    contract = user_source(of_table(f"mood,cat,{column}", rows, f'{BY_CAT}\naudit = ["{column}"]')).contract
    assert [own.name for own in contract.columns if own.free_text] == [column] * is_free_text


def test_a_class_that_cannot_be_split_is_left_out_by_the_line_that_the_error_gives(workspace):
    with pytest.raises(OpenFarmError, match=r'occurs only in goat=A.* with missing = \["calm\?"\] at the top'):
        Herd(workspace, "table").add(*"ABCD").add("A", labels=["calm?"]).build()


def test_missing_leaves_a_class_out_in_all_its_spellings_though_it_has_a_meaning():
    rows = [[mood, "Luna"] for mood in ("1.0", "2.0", "3.0")]
    toml = of_table("mood,cat", rows, f'{BY_CAT}\n[labels]\n3 = "unsure"', 'missing = ["3"]')
    assert user_source(toml).contract.main_task.labels == ("1", "2")


def test_a_column_that_one_of_several_tables_lacks_is_not_joined():
    write({"a.csv": "mood,cat,age\ncalm,Luna,1\n", "b.csv": "cat,site\nLuna,Milan\n"})
    columns = f'{BY_CAT}\nprompt = "age"\nsite = "site"'
    with pytest.raises(OpenFarmError, match=r"a\.csv has no column 'site'.* stacked, not joined"):
        user_source(describe('table = ["a.csv", "b.csv"]', columns))
    with pytest.raises(OpenFarmError, match=r"no column 'site'(?!.*stacked)"):
        user_source(describe('table = "a.csv"', columns))


@pytest.mark.parametrize("top", ["", "zenodo = 1"])
def test_extend_names_a_release_or_a_folder_beside_the_toml_file(top, workspace, monkeypatch):
    toml = of_table("mood,cat", [["calm", "Luna"], ["upset", "Nala"]], BY_CAT, top).absolute()
    plain, text = user_source(toml), toml.read_text(encoding="utf-8")
    write(["calls/a.wav", "kept/v1/manifest.json"])
    monkeypatch.chdir("calls")
    names = ["", "calls", "calls@0a1b", "lab/calls", "lab/calls@refs/pr/1", "~/v1", str(workspace / "v1")]
    folders = {"kept/v1": "kept/v1", "kept\\v1": "kept/v1", "./gone": "gone", "../v0": "../v0"}
    expected = {name: name for name in names} | {name: str(toml.parent / path) for name, path in folders.items()}
    for given, reference in expected.items():
        toml.write_text(f"extend = '{given}'\n{text}", encoding="utf-8")
        source = user_source(toml)
        assert (source.extend, source.contract, source.recipe) == (reference, plain.contract, plain.recipe)
