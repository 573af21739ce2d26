import shutil
from pathlib import Path

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.sources import SOURCES
from pipelines.stages.records import parse_source
from pipelines.stages.source import read_source_dir
from tests.pipelines.building import cli, edit
from tests.pipelines.intake.datasets import describe, read, table, warnings_of, write

PIGS = [f"pigs/{mood}/pig{pig}-{take}.wav" for mood in ("calm", "upset") for pig in (1, 2) for take in (1, 2)]
BY_PIG = 'label = "mood"\ngroups = "pig"'


def test_init_on_the_real_meows_leads_to_the_rows_of_the_built_in_source(real_data):
    shutil.unpack_archive(real_data("catmeows/dataset.zip"), ".")
    done = cli("init", "dataset")
    assert "fits 440 of the 440" in done.out and 'field2 has 21 value(s): "ANI01"' in done.out
    assert "Name the animal" in done.out
    with pytest.raises(OpenFarmError, match=r"fill in groups.*the animal"):
        read(Path("dataset.toml"))
    edit(Path("dataset.toml"), "groups = []", 'groups = ["field2", "field5"]')
    ours = {record.source_path: record.values for record in read(Path("dataset.toml")).records}

    built_in = parse_source(SOURCES["catmeows"], read_source_dir(SOURCES["catmeows"], Path("dataset"), False)).records
    assert len(ours) == 440 and set(ours) == {record.source_path for record in built_in}
    assert len({(ours[record.source_path]["field1"], record.values["context"]) for record in built_in}) == 3
    owners = {(ours[record.source_path]["field5"], record.values["owner_id"]) for record in built_in}
    assert len([pair for pair in owners if pair[0] != pair[1]]) == 1


def test_init_takes_a_folder_for_the_label_and_a_field_that_says_so_for_the_animal(monkeypatch):
    write(PIGS)
    monkeypatch.chdir("pigs")
    assert cli("init", ".").status == 0
    assert read(Path("pigs.toml")).records[0].values == {"folder1": "calm", "pig": "pig1"}
    Path("empty").mkdir()
    assert "no sounds or pictures" in cli("init", "empty").err


@pytest.mark.parametrize("held_out", ["test", "holdout", "eval"])
def test_init_does_not_take_the_folders_of_a_split_for_the_label(held_out):
    write([path.replace("pigs/", f"pigs/{'train' if 'pig1' in path else held_out}/") for path in PIGS])
    assert '# "calm" = ""' in cli("init", "pigs").out


def test_files_that_do_not_match_are_listed():
    write([*PIGS, "pigs/calm/noise.wav", "pigs/cover.png", "pigs/calm/._pig1-1.wav"])
    toml = describe('media = "pigs"\npattern = "{mood}/{pig}-{take}.wav"', BY_PIG)
    assert "1 of the 9 files" in warnings_of(toml) and "calm/noise.wav" in warnings_of(toml)
    assert [item.source_path for item in read(toml).draft.dropped] == ["calm/noise.wav"]


@pytest.mark.parametrize(
    ("pattern", "stray", "message"),
    [
        ("{mood}/{pig}_{take}.wav", [], "No file.*matches.*calm/pig1-1.wav"),
        ("{mood}/{pigs}-{take}.wav", [], "no field 'pig'. Did you mean 'pigs'"),
        ("{mood}/{pig}-{take}.wav", ["pigs/calm/big-pig-1.wav"], "several ways: calm/big-pig-1.wav"),
        ("{mood/{pig}.wav", [], r"set\.toml.*pair of braces"),
    ],
)
def test_a_pattern_that_does_not_fit_says_why(pattern, stray, message):
    write(PIGS + stray)
    with pytest.raises(OpenFarmError, match=message):
        read(describe(f'media = "pigs"\npattern = "{pattern}"', BY_PIG))


def test_a_pattern_adds_columns_to_a_table_and_may_not_contradict_it():
    write(PIGS)
    rows = [("calm/pig1-1", "low"), ("upset/pig2-2.wav", "high")]
    write({"t.csv": table("clip,mood", rows)})
    toml = describe('table = "t.csv"\nmedia = "pigs"\npattern = "{pig}-{}.wav"', f'file = "clip"\n{BY_PIG}')
    assert [record.values for record in read(toml).records] == [
        {"mood": "low", "pig": "pig1"},
        {"mood": "high", "pig": "pig2"},
    ]
    edit(toml, '"{pig}', '"{mood}/{pig}')
    with pytest.raises(OpenFarmError, match="line 2: mood is 'low' in the table, but 'calm' in the path"):
        read(toml)
