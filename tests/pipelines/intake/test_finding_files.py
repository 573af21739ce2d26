"""Which file a name means, and what is said of the files that are not read."""

from pathlib import Path

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.intake.media_folder import MediaFolder
from tests.pipelines.building import cli
from tests.pipelines.intake.datasets import describe, read, table, warnings_of, write

RAVEN = "Selection,Begin Time (s),End Time (s),label,goat"
COLUMNS = 'label = "label"\ngroups = "goat"'
BY_PATTERN = 'media = "clips"\npattern = "{label}-{goat}"'


def selections(goat, *more, header=RAVEN):
    return table(header, [(1, 0, 1, "calm", goat, *more), (2, 1, 2, "upset", goat, *more)], "\t")


def files_by_goat(toml):
    return {record.values["goat"]: record.media.name for record in read(toml).records}


@pytest.mark.parametrize(
    ("cell", "table_at", "files", "expected"),
    [
        ("a.wav", "v2/t.csv", ["a.wav", "v1/a.wav", "v2/a.wav"], ["v2/a.wav"]),
        ("a.wav", "t.csv", ["a.wav", "v1/a.wav"], ["a.wav"]),
        ("a.wav", "v2/tables/t.csv", ["a.wav", "v1/audio/a.wav", "v2/audio/a.wav"], ["v2/audio/a.wav"]),
        ("a.wav", "tables/v2/t.csv", ["audio/v1/a.wav", "audio/v2/a.wav"], ["audio/v2/a.wav"]),
        ("a.wav", "t.csv", ["v1/a.wav", "v2/old/a.wav"], ["v1/a.wav", "v2/old/a.wav"]),
        ("audio/a.wav", "v2/t.csv", ["audio/a.wav", "v2/audio/a.wav"], ["v2/audio/a.wav"]),
        ("v1/a.wav", "v2/t.csv", ["v1/a.wav", "v2/a.wav"], ["v1/a.wav"]),
        ("..\\audio\\a.wav", "v2/tables/t.csv", ["audio/a.wav", "v2/audio/a.wav"], ["v2/audio/a.wav"]),
        ("C:\\field\\a.wav", "v2/t.csv", ["a.wav", "v2/a.wav"], ["v2/a.wav"]),
        ("C:\\field\\v1\\a.wav", "v2/t.csv", ["v1/a.wav", "v2/a.wav"], ["v1/a.wav"]),
        ("C:\\field\\v2\\a.wav", "t.csv", ["a.wav", "v2/b.wav"], []),
        ("v2/a.wav", "t.csv", ["a.wav", "v1/a.wav"], []),
        ("A.wav", "t.csv", ["a.wav", "A.wav"], ["A.wav"]),
        ("a", "t.csv", ["a.wav", "a.m4a", "a.mp4"], ["a.wav"]),
        ("a", "t.csv", ["a.wav", "a.mp3"], ["a.wav", "a.mp3"]),
        ("a.m4a", "t.csv", ["a.wav", "a.m4a"], ["a.m4a"]),
    ],
)
def test_the_nearest_file_wins_and_a_tie_stays_one(cell, table_at, files, expected):
    assert MediaFolder(Path("study"), files).matches(cell, f"study/{table_at}") == expected


def test_a_table_belongs_to_the_recording_beside_it():
    for goat, folder in (("ada", "audio"), ("bea", "audio/visit2/audio")):
        write([f"{folder}/r0.wav"])
        write({f"{folder}/r0.Table.1.selections.txt": selections(goat)})
    toml = describe('table = "audio/**/*.selections.txt"\nmedia = "audio"', COLUMNS)
    assert files_by_goat(toml) == {"ada": "r0.wav", "bea": "visit2/audio/r0.wav"}

    Path("audio/visit2/audio/r0.wav").rename("audio/visit2/audio/r1.wav")
    write({"audio/visit2/audio/r1.Table.1.selections.txt": selections("cleo")})
    with pytest.raises(OpenFarmError, match=r"has no r0\.wav beside it"):
        read(toml)


@pytest.mark.parametrize("media", ["", 'media = "audio"'])
def test_a_path_counts_from_its_table(media):
    write(["audio/r0.wav"])
    write({"tables/t.txt": selections("ada", "../audio/r0.wav", header=f"{RAVEN},Begin Path")})
    assert files_by_goat(describe(f'table = "tables/*.txt"\n{media}', COLUMNS))["ada"].endswith("r0.wav")


def test_names_in_two_folders_that_find_one_file_are_pointed_out():
    write(["a.wav"])
    write({"t.csv": table("file,label,goat", [("D:/may/a.wav", "calm", "ada"), ("D:/june/a.wav", "upset", "bea")])})
    assert "a.wav (d:/june, d:/may)" in warnings_of(describe('table = "t.csv"', f'file = "file"\n{COLUMNS}'))


def test_linked_folders_are_read_once():
    write(["clips/spring/calm-ada.wav", "disk/autumn/upset-bea.wav"])
    for link, target in (("clips/autumn", "../disk/autumn"), ("clips/latest", "spring"), ("disk/autumn/up", "../..")):
        Path(link).symlink_to(target)
    records = read(describe(BY_PATTERN, COLUMNS)).records
    assert sorted(record.source_path for record in records) == ["autumn/upset-bea.wav", "spring/calm-ada.wav"]


def test_tables_in_linked_folders_are_read_once():
    write(["data/r0.wav", "disk/r1.wav"])
    write({"data/r0.txt": selections("ada"), "disk/r1.txt": selections("bea")})
    Path("data/more").symlink_to("../disk")
    Path("data/again").symlink_to(".")
    assert len(read(describe('table = "data/**/*.txt"\nmedia = "data"', COLUMNS)).records) == 4


def test_every_file_that_is_not_read_is_counted_and_named():
    write(["clips/calm-ada.wav", "clips/upset-ada.m4a", "clips/upset-bea.oga", "clips/calm-ada.m4a"])
    write([*(f"clips/{number}.json" for number in range(20)), "clips/upset-cleo.xyz"])
    toml = describe(BY_PATTERN, COLUMNS)
    assert len(read(toml).records) == 3
    assert "21 file(s)" in (warnings := warnings_of(toml)) and "0.json and 19 more .json, upset-cleo.xyz" in warnings
    assert "in no labelled row: calm-ada.m4a" in warnings
    assert "22 other file(s) are not read" in (draft := cli("init", "clips").out) and "upset-cleo.xyz" in draft


def test_videos_among_pictures_are_no_rows():
    write(["clips/calm-ada.jpg", "clips/upset-bea.jpg", "clips/upset-cleo.mov"])
    toml = describe(BY_PATTERN, COLUMNS)
    assert len(read(toml).records) == 2 and "upset-cleo.mov" in warnings_of(toml)


def test_media_may_be_several_folders():
    write(["data/2023/a.wav", "data/2024/b.wav", "data/raw/a.wav"])
    write({"t.csv": "clip,mood,pig\na.wav,calm,1\nb,upset,2\n"})
    columns = 'file = "clip"\nlabel = "mood"\ngroups = "pig"'
    toml = describe('table = "t.csv"\nmedia = ["data/2023", "data/raw/../2024"]', columns)
    assert [record.media.read() for record in read(toml).records] == [b"data/2023/a.wav", b"data/2024/b.wav"]
    assert [record.source_path for record in read(toml).records] == ["2023/a.wav", "2024/b.wav"]
    with pytest.raises(OpenFarmError, match=r"2025' does not exist"):
        read(describe('table = "t.csv"\nmedia = ["data/2023", "data/2025"]', columns))
