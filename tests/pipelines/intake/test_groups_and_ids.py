from datetime import time

import numpy as np
import pytest
import xlsxwriter

from data_contracts.errors import OpenFarmError
from pipelines.sources.samples.synthesis import wav
from pipelines.sources.user_dataset import user_source
from tests.pipelines.building import append, build, edit, values
from tests.pipelines.intake.datasets import describe, of_table, read, table, warnings_of, write

GOATS = [(mood, f"G{goat}", f"F{goat // 2}") for goat in range(8) for mood in ("calm", "upset")]
BY_FARM = 'label = "mood"\ngroups = ["goat", "farm"]'


def goats(top="", columns=BY_FARM, rows=GOATS):
    return of_table("mood,goat,farm", rows, columns, top)


def ids(cells, column="goat"):
    rows = [(mood, cell) for cell in cells for mood in ("calm", "upset")]
    return of_table(f"mood,{column}", rows, f'label = "mood"\ngroups = "{column}"')


@pytest.mark.parametrize(
    ("others", "rewritten"),
    [
        (["956000012345678"], "9.56000E+14"),
        (["G1"], "9,56E+14"),
        (["12E3"], "1E+05"),
        (["956000012345678"], "956003000000000"),
        (["1234567890123456789"], "1234567890123450000"),
        (["123456789012345678"], "123456789012344992"),
        (["1234567890123450", "2234567890123450"], "3234567890123450"),
        (["14-2"], "02-Mar"),
        (["14-2"], "02. Mrz"),
        (["BAC-01"], "Mar-01"),
        (["14-2"], "2026-03-02"),
        (["3/3/2026"], "3/2/2026"),
        (["1:02"], "01:02:00"),
        (["7", "8"], "7.0"),
        (["956000012345678"], "956,000,012,345,678"),
        (["007"], "'007"),
        (["007", "012", "7"], "12"),
        (["G1"], "########"),
    ],
)
def test_an_id_that_a_spreadsheet_rewrote_stops_the_build_and_is_shown(others, rewritten):
    with pytest.raises(OpenFarmError, match=r"t\.csv, line .*spreadsheet") as refusal:
        user_source(ids([*others, rewritten]))
    assert rewritten in str(refusal.value)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("goat", ["12E3", "3E-12", "MAR-01", "1.1", "1.10", "May", "12-3", "1/2", "100000"]),
        ("goat", ["Tom-01", "Jan-01"]),
        ("goat", [str(956000000000000 + n) for n in range(3)]),
        ("goat", [str(1234567890123450 + n) for n in range(40)]),
        ("recording day", ["2026-03-02", "earlier"]),
        ("Aufnahme", ["2026-03-02", "2026-03-03"]),
    ],
)
def test_real_ids_are_left_alone(column, cells):
    assert {record.values[column] for record in read(ids(cells, column)).records} == set(cells)


def test_whole_numbers_that_all_end_in_point_zero_are_the_same_ids():
    assert read(ids(["7.0", "", "80.0"])) == read(ids(["7", "", "80"]))


def test_a_farm_that_only_an_unlabelled_row_gives_holds_its_animals_together():
    rows = [(mood, goat, "") for mood, goat, _ in GOATS] + [("", f"G{goat}", f"F{goat % 2}") for goat in range(8)]
    release = build(goats(rows=rows))
    test = {int(goat[1]) % 2 for goat in values(release, "test_raw", "goat")}
    assert test.isdisjoint(int(goat[1]) % 2 for goat in values(release, "train_raw", "goat"))


def test_test_groups_make_the_test_side():
    rows = [*GOATS, ("calm", "G2", "")]
    release = build(goats('test_groups = ["f1", "F3"]\nfolds = 3', rows=rows))
    assert sorted(values(release, "test_raw", "goat")) == ["G2", "G2", "G2", "G3", "G3", "G6", "G6", "G7", "G7"]
    assert set(values(release, "train_raw", "fold_id")) == {1, 2} and "test_share" not in release.manifest.recipe


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ('["G2"]', "goat G3 is not in test_groups, but shares farm F1"),
        ('["F11"]', "no row has 'F11'.*Did you mean 'F1'"),
        ('["F0", "F1", "F2", "F3", "farm=9"]', "no row to train on"),
        ("[9]", 'Write "goat=9" or "farm=9"'),
    ],
)
def test_test_groups_that_would_leak_or_are_unclear_are_refused(wanted, message):
    with pytest.raises(OpenFarmError, match=rf"set\.toml.*{message}"):
        user_source(goats(f"test_groups = {wanted}", rows=[*GOATS, ("calm", 9, 9)]))


@pytest.mark.parametrize(
    ("columns", "identity", "shown"),
    [
        ('groups = "goat"\nprompt = "age"', False, ["age"]),
        ('groups = ["goat", "farm"]\nprompt = "age"', True, ["age"]),
        ('groups = "goat"\nprompt = "farm"', False, ["farm"]),
    ],
)
def test_a_site_is_shown_only_if_it_is_under_prompt_too(columns, identity, shown):
    goats()
    contract = user_source(describe('table = "t.csv"', f'label = "mood"\nsite = "Farm"\n{columns}')).contract
    (site,) = [column for column in contract.columns if column.name == contract.site]
    assert site.identity == identity and [column.name for column in contract.shown_columns(contract.main_task)] == shown


@pytest.mark.parametrize("header", ["file", "clip"])
def test_files_are_groups_under_one_spelling(header):
    write({"a.wav": "a", "b.wav": "b"})
    write({"t.csv": table(f"{header},mood,s,e", [("a.wav", "calm", 0, 1), ("A", "upset", 1, 2), ("b", "calm", 0, 1)])})
    toml = describe('table = "t.csv"', f'file = "{header}"\nlabel = "mood"\ngroups = ["file"]\nstart = "s"\nend = "e"')
    assert [record.values["file"] for record in read(toml).records] == ["a.wav", "a.wav", "b.wav"]
    assert not warnings_of(toml)


def test_columns_id_and_table_id_are_both_kept():
    toml = of_table("mood,id,table_id", GOATS, 'label = "mood"\ngroups = ["id", "table_id"]')
    assert read(toml).records[0].values == {"mood": "calm", "table_table_id": "G0", "table_id": "F0", "age": 1}


@pytest.mark.parametrize("total", ["Total;8;4;16", "TOTAL:;8 goats;4 farms;", "Grand total;;;16", "Mean;;;1,0"])
def test_a_filled_in_total_is_no_row(total, workspace):
    clean = read(toml := goats())
    append(workspace / "t.csv", total)
    assert read(toml) == clean and "totals" in warnings_of(toml) and "line(s) 18" in warnings_of(toml)


def test_a_class_named_total_stays_and_a_bare_header_is_named():
    assert len(read(goats(rows=[(mood.replace("upset", "total"), *rest) for mood, *rest in GOATS])).records) == 16
    with pytest.raises(OpenFarmError, match=r"no rows in .*t\.csv.*only a header"):
        read(goats(rows=[]))


def test_minutes_that_a_spreadsheet_took_for_hours_are_named(workspace):
    write({"a.wav": wav(np.zeros(100 * 100), 100)})
    with xlsxwriter.Workbook("t.xlsx") as workbook:
        sheet, clock = workbook.add_worksheet(), workbook.add_format({"num_format": "h:mm"})
        sheet.write_row(0, 0, ["file", "mood", "from", "to"])
        for row, mood in enumerate(["calm", "upset"], 1):
            sheet.write_row(row, 0, ["a.wav", mood])
            sheet.write_row(row, 2, [time(1, 28 + row), time(1, 29 + row)], clock)
    toml = describe('table = "t.xlsx"', 'file = "file"\nlabel = "mood"\ngroups = "file"\nstart = "from"\nend = "to"')
    with pytest.raises(OpenFarmError, match=r"line 2: 01:30:00.*an hour and a half"):
        read(toml)
    edit(toml, "xlsx", "csv")
    write({"t.csv": "file,mood,from,to\na.wav,calm,0:00:00,0:01:00\na.wav,upset,0:01:00,0:02:00\n"})
    write({"a.wav": wav(np.zeros(200 * 100), 100)})
    assert len(read(toml).records) == 2 and "an hour and a half" in warnings_of(toml)
    edit(workspace / "t.csv", "0:02:00", "1:31:00 AM")
    with pytest.raises(OpenFarmError, match=r"line 3.*an hour and a half"):
        read(toml)


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ('license = "CC0"', "knows no licence 'CC0'.*'cc0-1.0'"),
        ('license = "CC-BY-NC"', "knows no licence.*'cc-by-nc-"),
        ('zenodo = "goats"', "a record's number"),
        ('mendeley = "t8rtzcgwxm"', "id and version"),
        ('zenodo = 1\nmendeley = "a/1"', "not both"),
    ],
)
def test_a_wrong_licence_or_record_is_found_when_the_file_is_read(top, message):
    with pytest.raises(OpenFarmError, match=rf"set\.toml.*{message}"):
        user_source(goats(top))


def test_namesakes_at_two_sites_stay_one_animal_with_a_warning():
    rows = [["calm", "Luna", "Milan"], ["upset", "Luna", "Turin"], ["calm", "Nala", "Turin"], ["calm", "Nala", ""]]
    toml = of_table("mood,cat,shelter", rows, 'label = "mood"\ngroups = ["cat"]\nsite = "shelter"')
    assert warnings_of(toml).startswith("cat Luna (Milan, Turin) occurs at more than one shelter, and counts as one.")
    assert [record.groups for record in read(toml).records[:2]] == [("cat=Luna",)] * 2
    toml = of_table("mood,cat,shelter", rows, 'label = "mood"\ngroups = ["cat", "shelter"]\nsite = "Shelter"')
    assert warnings_of(toml).count("Luna") == 1


TAGS = [(mood, farm, tag) for farm in ("Hill", "Dale") for tag in (1, 2) for mood in "ab"]


def test_columns_that_only_together_name_an_animal():
    rows = [*TAGS, ("a", "hill ", 1), ("a", "", 1)]
    records = read(of_table("mood,farm,tag", rows, 'label = "mood"\ngroups = [["farm", "tag"]]')).records
    names = [record.values["farm_tag"] for record in records]
    assert names[::2] == ["Hill/1", "Hill/2", "Dale/1", "Dale/2", "Hill/1"] and records[-1].side == "unidentified"
    assert records[0].groups == ("farm_tag=Hill/1",) and set(records[0].values) == {"mood", "farm_tag", "age"}
    toml = of_table("mood,farm,tag", TAGS, 'label = "mood"\ngroups = [["farm", "tag"], "farm"]')
    assert read(toml).records[0].groups == ("farm_tag=Hill/1", "farm=Hill") and warnings_of(toml) == ""
    with pytest.raises(OpenFarmError, match="the id 02-Mar in tag"):
        read(of_table("mood,farm,tag", [*TAGS, ("a", "Hill", "02-Mar")], 'label = "mood"\ngroups = [["farm", "tag"]]'))


def test_the_test_side_may_be_a_site():
    columns, top = 'label = "mood"\ngroups = [["farm", "tag"]]\nsite = "farm"', 'test_groups = ["dale"]'
    parsed = read(of_table("mood,farm,tag", TAGS, columns, top))
    assert [record.side for record in parsed.records] == ["train"] * 4 + ["test"] * 4
    assert all(len(record.groups) == 1 for record in parsed.records)
    assert parsed.draft.contract.held_out.endswith("chosen by site, and not by the solver: farm Dale.")
    with pytest.raises(OpenFarmError, match=r'farm Hill is not in test_groups, but shares tag 1.*\["farm", "tag"\]'):
        read(of_table("mood,farm,tag", TAGS, 'label = "mood"\ngroups = "tag"\nsite = "farm"', top))


def test_a_name_of_both_a_group_and_a_site_is_the_groups():
    rows = [(mood, pig, (pig + 1) // 2) for pig in range(1, 5) for mood in "ab"]

    def choosing(name):
        toml = of_table("mood,pig,lab", rows, 'label = "mood"\ngroups = "pig"\nsite = "lab"', f'test_groups = "{name}"')
        return {record.values["pig"] for record in read(toml).records if record.side == "test"}, warnings_of(toml)

    assert choosing("2") == ({"2"}, '2, of test_groups, is taken for a group. If you mean the site, write "lab=2".')
    assert choosing("lab=2") == ({"3", "4"}, "")
