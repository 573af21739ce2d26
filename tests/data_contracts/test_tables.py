import io

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import decode_text
from data_contracts.tables import table as tables
from data_contracts.tables.table import read_table
from pipelines.sources.samples.synthesis import write_workbook

HEADER = ["file", "label", "goat", "note"]
ROWS = [[f"f{n}.wav", ("calm", "upset")[n % 2], f"g{n // 4}", "fine"] for n in range(12)]


def text_of(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows).encode()


def changed(**cells):
    """`r5c3="x"` puts x in row 5 and column 3."""
    return [[cells.get(f"r{r}c{c}", cell) for c, cell in enumerate(row)] for r, row in enumerate(ROWS)]


@given(st.lists(st.text("aeéçíñüÃ§ÿ猫ж😀\u00ad", min_size=1, max_size=6), min_size=1, max_size=4), st.integers(0, 40))
def test_valid_utf8_is_never_read_as_anything_else(names, plain_rows):
    text = "file,label,animal\n" + "".join(f"20240501_{n:06}.wav,calm,Bella\n" for n in range(plain_rows))
    text += "".join(f"20240501_000001.wav,calm,{name}\n" for name in names)
    assert decode_text(text.encode(), "t.csv") == (text, None)


def test_one_accent_at_the_end_of_a_large_file_counts():
    text = "file,goat\n" + "a.wav,Bella\n" * 30_000 + "b.wav,Açaí\n"
    assert decode_text(text.encode(), "t.csv") == (text, None)
    found, warning = decode_text(text.encode("cp1252"), "t.csv")
    assert found == text and "Windows-1252" in warning


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize(
    "note",
    [
        "Windy.\nAlso heard: dog, tractor, crows, rain\nStopped.",
        "Windy, wet, cold, dark\ndog,tractor,crows,rain",
        "a\n\nb",
    ],
)
def test_a_quoted_note_may_have_lines_and_commas(note, column):
    table = read_table(text_of([HEADER, *changed(**{f"r5c{column}": f'"{note}"'})]), "t.csv", HEADER)
    assert len(table.rows) == 12 and table.rows[5].cells[column] == " ".join(note.split())
    assert table.rows[6].number == 8 + note.count("\n")


@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("later_row", [None, 6, 9])
@pytest.mark.parametrize(("opening", "closing"), [('"big', '"small'), ('"big', '5"'), ('"', '"')])
def test_a_stray_quote_never_swallows_rows(opening, closing, later_row, column):
    rows = changed(**{f"r5c{column}": opening, f"r{later_row}c{column}": closing})
    with pytest.raises(OpenFarmError, match="line 7: a quote"):
        read_table(text_of([HEADER, *rows]), "t.csv", HEADER)


@pytest.mark.parametrize("required", [HEADER, []])
@pytest.mark.parametrize(("separator", "quote"), [("\t", '"'), ("\t", ""), (",", '"'), (" ", '"')])
def test_the_row_names_of_r_are_passed_over(separator, quote, required):
    rows = [HEADER, *([str(number), *row] for number, row in enumerate(ROWS, 1))]
    table = read_table(text_of([[quote + cell + quote for cell in row] for row in rows], separator), "t", required)
    assert (table.header, [row.cells for row in table.rows]) == (HEADER, ROWS)


def test_the_index_of_pandas_does_not_hide_the_header():
    table = read_table(pandas.DataFrame(ROWS, columns=HEADER).to_csv().encode(), "t.csv")
    assert table.header == ["", *HEADER] and len(table.rows) == 12


def test_decimal_commas_are_not_taken_for_row_names():
    with pytest.raises(OpenFarmError, match="Every row has one more"):
        read_table(b"id,label,mass\n1,calm,3,5\n2,upset,4,1\n", "t.csv", ["id", "label"])


def test_other_sheets_are_named_even_if_hidden():
    with pandas.ExcelWriter(file := io.BytesIO(), engine="xlsxwriter") as book:
        for name in ("Calls", "Old"):
            pandas.DataFrame(ROWS, columns=HEADER).to_excel(book, sheet_name=name, index=False)
        pandas.DataFrame({"goat": ["g1"]}).to_excel(book, sheet_name="Goats", index=False)
        book.book.add_worksheet("Empty")
        book.sheets["Old"].hide()
    (warning,) = read_table(file.getvalue(), "t.xlsx", HEADER).warnings
    assert "not the 2 other(s): Old, Goats. Old has these columns too" in warning


def test_tables_past_the_limits_are_refused(workspace, monkeypatch):
    write_workbook(workspace / "stray.xlsx", "S", [["a"], *[[]] * 50_000, [*[None] * 5000, "x"]])
    with pytest.raises(OpenFarmError, match="stray cell"):
        tables.read_table_file(workspace / "stray.xlsx")
    (workspace / "long.csv").write_bytes(b"goat,mood\n" + b"Ada,calm\n" * 11)
    for limit in ("MAX_ROWS", "MAX_TABLE_BYTES"):
        monkeypatch.setattr(tables, limit, 10)
        with pytest.raises(OpenFarmError, match="limit"):
            tables.read_table_file(workspace / "long.csv")


@given(
    st.binary(max_size=60) | st.text('ab,;"\n\r\t\0é', max_size=40).map(str.encode),
    st.sampled_from([b"", b"PK\x03\x04"]),
)
def test_any_bytes_give_a_table_or_our_error(data, start):
    try:
        table = read_table(start + data, "fuzzed")
    except OpenFarmError as error:
        assert "fuzzed" in str(error)
    else:
        assert all(len(row.cells) == len(table.header) for row in table.rows)
