"""`join` and `where`."""

import io

import pandas
import pytest

from data_contracts.errors import OpenFarmError
from pipelines.sources.user_dataset import user_source
from tests.pipelines.building import build, card, values
from tests.pipelines.intake.datasets import describe, of_table, read, table, warnings_of, write
from tests.pipelines.origins.test_downloads import zipped
from tests.servers.repositories import FakeZenodo

SAMPLES = [(pig, mood) for pig in range(1, 7) for mood in ("calm", "upset")]
PIGS = [(pig, f"F{(pig + 1) // 2}", pig + 0.5) for pig in range(1, 7)]
JOIN = 'join = [{ table = "pigs.csv", on = ["pig"] }]'
COLUMNS = 'label = "mood"\ngroups = ["pig", "farm"]\nprompt = "weight"'


def joined(samples=None, pigs=None, top=JOIN, columns=COLUMNS):
    write({"t.csv": samples or table("pig,mood", SAMPLES), "pigs.csv": pigs or table("pig,farm,weight", PIGS)})
    return describe(f'table = "t.csv"\n{top}', columns)


def as_one_table():
    write({"one.csv": table("pig,farm,weight,mood", [(*PIGS[pig - 1], mood) for pig, mood in SAMPLES])})
    return read(describe('table = "one.csv"', COLUMNS))


def workbook(**sheets):
    with pandas.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, text in sheets.items():
            pandas.read_csv(io.StringIO(text)).to_excel(writer, sheet_name=name, index=False)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pigs",
    [
        table("pig,farm,weight", PIGS[::-1]),
        "Our pigs\n\n" + table(" Pig ,FARM,Weight", PIGS, ";").replace(".", ",") + ";;\nTotal;;24\n",
        table("pig,farm,weight", PIGS, "\t").replace("\n", "\r\n").encode("utf-16"),
        table(
            ",pig,farm,weight", [(pig, f"{pig}.0", *rest) for pig, *rest in PIGS] + [(7, "", "", ""), (8, "", "", "")]
        ),
        workbook(notes="note\nnone\n", pigs=table("pig,farm,weight", PIGS)),
    ],
    ids=["another order", "a title and decimal commas", "UTF-16", "from pandas", "a workbook"],
)
def test_a_join_gives_what_one_table_would(pigs):
    parsed, expected = read(joined(pigs=pigs)), as_one_table()
    assert (parsed.records, parsed.draft) == (expected.records, expected.draft)


def test_two_sheets_of_one_workbook_and_a_glob_that_fits_both_tables():
    expected = as_one_table().records
    write({"b.xlsx": workbook(samples=table("pig,mood", SAMPLES), pigs=table("pig,farm,weight", PIGS))})
    toml = describe('table = "b.xlsx"\njoin = { table = "b.xlsx", sheet = "pigs", on = "pig" }', COLUMNS)
    assert read(toml).records == expected and warnings_of(toml) == ""
    joined()
    assert read(describe(f'table = "[tp]*.csv"\n{JOIN}', COLUMNS)).records == expected


def test_a_joined_table_is_downloaded_from_a_record():
    files = {
        "t.csv": table("pig,mood", SAMPLES).encode(),
        "more.zip": zipped({"pigs.csv": table("pig,farm,weight", PIGS)}),
    }
    with FakeZenodo(7, files) as zenodo:
        parsed = read(describe(f'zenodo = 7\ntable = "t.csv"\n{JOIN}', COLUMNS), zenodo.url)
    assert parsed.records == as_one_table().records


def test_a_repeated_key_stops_the_build():
    pigs = table("pig,farm,weight", [*PIGS, (" 2", "F9", 1)])
    with pytest.raises(OpenFarmError, match=r"pigs\.csv, line\(s\) 3, 8: pig '2' is repeated"):
        read(joined(pigs=pigs))


def test_rows_with_no_match_are_counted_named_and_kept():
    samples = table("pig,mood", [*SAMPLES, ("06", "calm"), ("NA", "calm"), ("06", "upset")])
    toml = joined(samples, table("pig,farm,weight", [*PIGS, ("NA", "", 9)]))
    assert "3 row(s) have no match" in warnings_of(toml) and "pig '06', 'NA', in " in warnings_of(toml)
    assert "t.csv, line(s) 14, 15, 16" in warnings_of(toml)
    assert [record.values["weight"] for record in read(toml).records[-4:]] == [6.5, None, None, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pigs": "pig,farm,weight\nP1,F1,2\n"}, "No row of .* has a match .* '1' in one and 'P1' in the other"),
        ({"pigs": "tag,farm,weight\n1,F1,2\n"}, r"pigs\.csv has no column 'pig'"),
        ({"pigs": "pig,farm,weight\n"}, r"no rows in .*pigs\.csv"),
        ({"pigs": "pig,farm,wieght\n1,F1,2\n"}, r"no column 'weight'.*pigs\.csv has pig, farm, wieght"),
        ({"pigs": "pig,farm,weight\n\n1,F1,2\n2,ditto,3\n"}, r"pigs\.csv, line 4: farm is a ditto mark"),
        ({"pigs": "pig,farm,weight\n1,F1,2\n2,02-Mar,3\n"}, r"pigs\.csv, line 3: the id 02-Mar"),
        ({"top": JOIN.replace("pigs.csv", "*.csv")}, "fits .* Name one"),
        (
            {
                "pigs": "pig,cortisol\n1,2.5\n2,<0.5\n",
                "columns": 'label = "cortisol"\nmeasurement = "cortisol"\ngroups = "pig"\nprompt = "mood"',
            },
            r"'<0\.5', in \S*pigs\.csv, line\(s\) 3\.",
        ),
    ],
)
def test_a_fault_is_placed_in_the_table_that_has_it(change, message):
    with pytest.raises(OpenFarmError, match=message):
        read(joined(**change))


def test_a_column_that_both_tables_have_is_the_main_ones_and_both_farms_are_linked():
    samples = table("sample,pig,mood,farm,weight", [(1, "a", "calm", "F1", ""), (2, "b", "upset", "F2", 7)])
    toml = joined(samples, "sample,farm,weight\n1,F2,3\n2,F2,7\n", JOIN.replace('"pig"', '"sample"'))
    parsed = read(toml)
    assert [(record.values["farm"], record.values["weight"]) for record in parsed.records] == [("F1", None), ("F2", 7)]
    assert parsed.links == [("pig=a", "farm=F2")] and "where it differs for 1 row(s)" in warnings_of(toml)


def test_rows_that_match_nothing_still_link_through_a_chain_of_joins():
    # Pig 1 was moved to a pen of farm F2 on a day with no sample.
    moves = [(pig, 1, f"pen{pig}") for pig in range(1, 7)] + [(1, 2, "pen3")]
    write({"pens.csv": table("pen,farm,weight", [(f"pen{pig}", *rest) for pig, *rest in PIGS])})
    top = 'test_share = 0.6\njoin = [{ table = "pigs.csv", on = ["pig", "day"] }, { table = "pens.csv", on = "pen" }]'
    release = build(joined(table("pig,mood,day", [(*row, 1) for row in SAMPLES]), table("pig,day,pen", moves), top))
    assert len({row.group_id for split in ("train_raw", "test_raw") for row in release.rows(split)}) == 2
    assert set(values(release, "test_raw", "farm")) == {"F1", "F2"}


def test_a_join_on_a_field_of_the_path_or_on_the_file():
    write(["clips/1_a.wav", "clips/2_b.wav"])
    write({"pigs.csv": "pig,mood\n1,calm\n2,upset\n", "takes.csv": "file,farm\nCLIPS\\1_A,F1\n2_b.wav,F2\n"})
    top = 'pattern = "{pig}_{}.wav"\njoin = [{ table = "pigs.csv", on = "pig" }, { table = "takes.csv", on = "file" }]'
    records = read(describe(top, 'label = "mood"\ngroups = ["pig", "farm"]')).records
    assert [list(record.values.values()) for record in records] == [["calm", "1", "F1"], ["upset", "2", "F2"]]


def test_a_missing_file_stops_the_build_if_its_path_would_have_given_the_key():
    write(["1_a.wav", "2_b.wav"])
    top = f'pattern = "{{pig}}_{{}}.wav"\n{JOIN}'
    toml = joined(
        "clip\n1_a.wav\n2_b.wav\n2_c.wav\n",
        "pig,mood\n1,a\n2,b\n",
        top,
        'file = "clip"\nlabel = "mood"\ngroups = "pig"',
    )
    with pytest.raises(OpenFarmError, match=r"line 4: 2_c\.wav is not there"):
        read(toml)


ROWS = [(mood, pig, "", "post", "1.0") for pig in "abcd" for mood in ("calm", "upset")]
BY_FARM = 'label = "mood"\ngroups = ["pig", "farm"]'


@pytest.mark.parametrize(
    "where", ['{ sample = ["Post", "late"] }', "{ dose = 1 }", '{ dose = [1.0], Sample = ["post", "late", "pre"] }']
)
def test_where_keeps_only_its_rows_and_the_others_still_link(where):
    left_out = [("asleep", "a", "F1", "pre", "0"), ("calm", "b", "F1", "pre", "01")]
    rows = [*ROWS, ("calm", "d", "", "late", "1"), *left_out]
    release = build(of_table("mood,pig,farm,sample,dose", rows, BY_FARM, f"where = {where}"))
    groups = {row.values["pig"]: row.group_id for split in ("train_raw", "test_raw") for row in release.rows(split)}
    assert groups["a"] == groups["b"] and len(set(groups.values())) == 3
    assert release.contract.main_task.labels == ("calm", "upset") and release.manifest.rows_in == 9
    assert "are used: 9 of 11." in card(release)


def test_where_on_a_joined_column_and_the_files_of_other_rows_may_be_missing():
    write(["1.wav", "2.wav", "3.wav"])
    samples = table("clip,pig,mood", [(f"{pig}.wav", pig, "ab"[pig % 2]) for pig in range(1, 7)])
    toml = joined(samples, top=f'{JOIN}\nwhere = {{ farm = "F1" }}', columns=f'file = "clip"\n{COLUMNS}')
    assert [record.source_path for record in read(toml).records] == ["1.wav", "2.wav"] and warnings_of(toml) == ""


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ('{ sample = ["post", "psot"] }', "has 'psot' in sample.*Did you mean 'post'"),
        ('{ sample = "pre", pig = "b" }', "no row in .* where sample is pre and pig is b"),
        ('{ smaple = "pre" }', "no column 'smaple'"),
        ("{ sample = [] }", "where.sample: .* at least 1 item"),
    ],
)
def test_where_refuses_what_no_row_has(where, message):
    rows = [*ROWS, ("calm", "a", "", "pre", "1")]
    with pytest.raises(OpenFarmError, match=message):
        user_source(of_table("mood,pig,farm,sample,dose", rows, BY_FARM, f"where = {where}"))
