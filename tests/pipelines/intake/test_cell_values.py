"""Cells whose value must survive: accents, tiny numbers and times."""

import pytest

from data_contracts.errors import OpenFarmError
from tests.pipelines.intake.datasets import describe, of_table, read, table, warnings_of, write

COLUMNS = 'label = "label"\ngroups = "goat"'


def timed(*times):
    write(["r.wav"])
    rows = [("r.wav", "calm", "ada", 0, 1), ("r.wav", "upset", "ada", 1, 2), ("r.wav", "sneeze", "ada", *times)]
    write({"t.csv": table("file,label,goat,from,to", rows)})
    return describe('table = "t.csv"', f'file = "file"\nstart = "from"\nend = "to"\n{COLUMNS}')


def test_a_goat_with_accents_is_one_goat_in_every_table_and_in_the_toml_file():
    goats = ["Açaí", "Bella", "Hazel", "Daisy", "Olive", "Pepper", "Luna", "Nala"]
    for day, name in enumerate(("20240501_{:06}.wav", "f{}.wav")):
        rows = [(name.format(n), ("calm", "upset")[n % 2], goats[n // 4]) for n in range(32) if n % 4 // 2 == day]
        write({f"day{day}.csv": table("file,label,animal", rows)} | {row[0]: row[0] for row in rows})
    top = 'table = "day*.csv"\ntest_groups = ["Açaí", "Hazel", "Luna"]'
    records = read(describe(top, 'file = "file"\nlabel = "label"\ngroups = "animal"')).records
    assert {record.values["animal"] for record in records} == set(goats)
    assert [record.side for record in records if record.values["animal"] == "Açaí"] == ["test"] * 4


def test_a_name_that_another_program_garbled_stops_the_build():
    with pytest.raises(OpenFarmError, match="Süd with its accents garbled"):
        read(of_table("label,goat", [("calm", "Süd"), ("upset", "SÃ¼d")], COLUMNS))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_toml_file_must_be_utf8(encoding):
    toml = of_table("label,goat", [("calm", "a"), ("upset", "b")], COLUMNS, 'title = "Açaí"')
    toml.write_bytes(toml.read_text("utf-8").encode(encoding))
    with pytest.raises(OpenFarmError, match="Save it again as UTF-8"):
        read(toml)


def test_tiny_numbers_are_kept():
    cells = ["2.5e-10", "1.23456e-8", "3e-120", "0.30000000000000004"]
    rows = [(("calm", "upset")[n % 2], f"g{n}", cell) for n, cell in enumerate(cells)]
    records = read(of_table("label,goat,watts", rows, f'{COLUMNS}\naudit = "watts"')).records
    assert [record.values["watts"] for record in records] == [2.5e-10, 1.23456e-8, 3e-120, 0.3]


def test_a_point_event_is_left_out_with_a_warning():
    toml = timed("0.450", "0.450")
    assert read(toml).draft.contract.main_task.labels == ("calm", "upset")
    assert "1 label(s) mark a point" in warnings_of(toml)


@pytest.mark.parametrize(
    ("times", "cause"),
    [((5, 0.3), "no duration"), ((5, "NA"), "missing"), (("noon", 3), "in seconds"), ((-1, 2), "offset")],
)
def test_a_message_about_times_names_the_likely_cause(times, cause):
    with pytest.raises(OpenFarmError, match=f"line 4: .*{cause}"):
        read(timed(*times))


@pytest.mark.parametrize("link", ["https://sandbox.zenodo.org/records/4008297", "10.5072/zenodo.4008297"])
def test_a_record_of_the_sandbox_is_refused(link):
    with pytest.raises(OpenFarmError, match="sandbox"):
        read(describe(f'table = "t.csv"\nzenodo = "{link}"', COLUMNS))
