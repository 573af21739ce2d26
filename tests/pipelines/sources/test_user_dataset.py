import csv
import io
import shutil

import numpy as np
import pytest
import xlsxwriter

from data_contracts.errors import OpenFarmError
from data_contracts.media.audio import decode_audio
from pipelines.sources.samples.synthesis import call, image_file, picture, wav
from pipelines.sources.user_dataset import user_source
from pipelines.stages.records import parse_source
from pipelines.stages.source import download_source
from tests.pipelines.building import append, build, card, cli, edit, goat_dataset, refused, values


@pytest.fixture
def toml(workspace):
    return goat_dataset(workspace)


@pytest.fixture
def calls(toml):
    return toml.with_name("calls.csv")


def parsed(toml):
    """Return the records and everything else that a release is made from."""
    source = user_source(toml)
    return parse_source(source, download_source(source, None, "", "", allow_unverified=False))


def rewritten(text, cell=lambda text: text, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([map(cell, row) for row in csv.reader(io.StringIO(text))])
    return buffer.getvalue()


def with_header(text, change):
    header, rest = text.split("\n", 1)
    return f"{change(header)}\n{rest}"


FORMS = {
    "semicolons and decimal commas": lambda text: rewritten(text, lambda c: c.replace(".5", ",5"), delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t"),
    "pipes, all quoted": lambda text: rewritten(text, delimiter="|", quoting=csv.QUOTE_ALL),
    "separator line": lambda text: "sep=;\n" + rewritten(text, delimiter=";"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "decomposed accents": lambda text: text.replace("ü", "u\u0308"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "title and blank rows": lambda text: "Goat calls, 2025; final\n\n,,,,\n" + text.replace("\ng3", "\n\n,,,,\ng3"),
    "header in capitals with spaces": lambda text: with_header(text, lambda h: h.upper().replace(",", " , ")),
    "stray spaces": lambda text: text.replace(",", "\u00a0, "),
    "units and totals": lambda text: with_header(text, lambda h: h + "\n,,,,years") + "Total,,,,80\n",
    "full-width letters and a full stop": lambda text: text.replace("1.5", "\uff11.5").replace("calm", "calm.", 1),
    "repeated header": lambda text: text.replace("\ng4_0", "\n" + text.split("\n")[0] + "\ng4_0"),
    "extra columns": lambda text: with_header(text.replace("\n", ",,x\n"), lambda h: h + "tra"),
    "windows paths": lambda text: text.replace("\ng", "\nC:\\Users\\me\\clips\\g"),
    "paths from the table's folder": lambda text: text.replace("\ng", "\n.\\clips\\g"),
    "file names in capitals or bare": lambda text: text.replace("0.wav", "0.WAV").replace("1.wav", "1"),
    "one id and one label spelt otherwise": lambda text: text.replace(",G1,", ",g 1,", 1).replace("calm", "Calm", 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_of_the_table_reads_like_the_clean_one(toml, calls, form):
    clean = parsed(toml)
    content = FORMS[form](calls.read_text(encoding="utf-8"))
    calls.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert parsed(toml) == clean


def test_a_workbook_gives_the_same_release_as_the_csv(toml, calls, workspace):
    clean = build(toml)
    header, *rows = csv.reader(io.StringIO(calls.read_text(encoding="utf-8")))
    with xlsxwriter.Workbook(workspace / "calls.xlsx") as workbook:
        workbook.add_worksheet("Read me").write(0, 0, "Notes")
        sheet = workbook.add_worksheet("Calls")
        for index, row in enumerate([["Title"], [], header, *([*row[:4], float(row[4])] for row in rows)]):
            sheet.write_row(index, 1, row)
    edit(toml, "calls.csv", "calls.xlsx")
    assert build(toml).release_id == clean.release_id


def test_cells_merged_downwards_hold_their_value_in_every_row_and_other_sheets_are_named(toml, calls, workspace):
    clean = parsed(toml)
    header, *rows = csv.reader(io.StringIO(calls.read_text(encoding="utf-8")))
    with xlsxwriter.Workbook(workspace / "calls.xlsx") as workbook:
        sheet = workbook.add_worksheet("2023")
        for column, name in enumerate(header):
            sheet.merge_range(1, column, 2, column, name)
        for index, (file, label, goat, farm, age) in enumerate(rows):
            sheet.write_row(3 + index, 0, [file, label])
            sheet.write(3 + index, 4, age)
            for column, value, height in ((2, goat, 4), (3, farm, 8)):
                if index % height == 0:
                    sheet.merge_range(3 + index, column, 2 + index + height, column, value)
        workbook.add_worksheet("2024").write_row(0, 0, header)
    edit(toml, '"calls.csv"', '"calls.xlsx"\nsheet = "2023"')
    assert parsed(toml) == clean
    (warning,) = user_source(toml).origin.warnings
    assert "2024 has these columns too" in warning


@pytest.mark.parametrize(
    ("old", "new", "count", "words"),
    [
        ("G1,Hof Süd 0", "G1,", -1, "No row gives the farm of goat G1"),
        (",G1,", ",G-01,", 1, "'G-01' and 'G1'"),
        ("Süd 0", "Sud 0", 4, "'Hof Sud 0' and 'Hof Süd 0'"),
        (",G2,", ",G0,", -1, "goat G0 has more than one farm"),
        (",G1,", ",??,", -1, "4 row(s) have no goat"),
        ("g0_1.wav", "g0_0.wav", 1, "Several rows name g0_0.wav"),
        ("g0_1.wav", "g0_0.wav", 1, "in no labelled row: g0_1.wav"),
    ],
)
def test_what_could_leak_or_be_lost_unseen_is_pointed_out(toml, calls, old, new, count, words):
    assert user_source(toml).origin.warnings == ()
    edit(calls, old, new, count)
    assert words in " ".join(user_source(toml).origin.warnings)


def test_the_card_admits_animals_whose_farm_is_unknown_and_names_the_test_side(toml, calls):
    edit(calls, "G1,Hof Süd 0", "G1,")
    release = build(toml)
    assert "No row gives the farm of goat G1" in card(release)
    assert all(group in card(release) for group in values(release, "test_raw", "group_id"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("g1_1.wav,upset,G1", "g1_1.wav,upset,ditto", "line 7: goat is a ditto mark"),
        ("valence,", "valance,", "no column 'valence'.*Did you mean 'valance'"),
        ("farm,age", "farm,age,Age", "2 different columns named 'age'"),
        ("g1_0.wav,calm", "g1_0.wav,calm, mostly", "line 6: there are more cells"),
        ("g1_0.wav,calm", 'g1_0.wav,"calm', "line 6: a quote"),
        (",1.5\n", ',"1,500"\n', "line 2: 1,500 in age could be"),
        ("upset", "calm", "a label needs 2"),
    ],
)
def test_an_ambiguous_table_gets_a_message_that_names_the_cause(toml, calls, old, new, message):
    edit(calls, old, new)
    with pytest.raises(OpenFarmError, match=rf"calls\.csv.*{message}"):
        parsed(toml)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("groups =", "group =", "Did you mean 'groups'"),
        ('["age"]', '["valence"]', "'valence' is named twice"),
        ('["age"]', '["age"]\ntest_share = 0.3', "Move it above"),
        ('["age"]', '["age"]\n[labels]\nclam = "at ease"', "Did you mean 'calm'"),
        ('["goat", "farm"]', "[]", "fill in groups"),
        ('["age"]', '["age"]\n[labels]\nexcerpt_seconds = 1', "Move it above"),
        ("[columns]", "test_share = 0,2\n[columns]", "decimal point"),
        ('"clips"', '"C:\\clips"', "Write paths with /"),
        ('"goat_calls"', '"../goats"', "lower-case letters"),
        ('"goat_calls"', '"catmeows"', "built-in"),
    ],
)
def test_a_wrong_description_names_the_file_and_the_remedy(toml, old, new, message):
    edit(toml, old, new)
    with pytest.raises(OpenFarmError, match=rf"goats\.toml.*{message}"):
        user_source(toml)


def test_all_missing_and_ambiguous_files_are_listed_at_once(toml, calls, workspace):
    for folder in ("a", "b"):
        (workspace / "clips" / folder).mkdir()
        shutil.copy(workspace / "clips/g0_0.wav", workspace / "clips" / folder / "twin.wav")
    append(
        calls,
        *(f"{name},calm,G1,,2" for name in ("gone.wav", "twin.wav", "../goats.toml", "c/g0_0.wav", "a\\twin.wav")),
    )
    message = refused(toml)
    assert "4 file(s)" in message and "line 34: gone.wav is not there" in message
    assert "line 35: twin.wav could be a/twin.wav, b/twin.wav" in message


def test_ids_stay_text_and_a_missing_one_is_no_animal(toml, calls):
    for old, new in ((",G0,", ",007,"), (",G2,", ",7,"), (",G4,", ",NA,"), (",G5,", ",,"), ("calm", "None")):
        edit(calls, old, new)
    edit(calls, ",G1,", ",g1 ,", 1)
    done = cli("build", toml, "--workers", 1)
    assert "'G1' = 'g1'" in done.err and "8 row(s) have no goat" in done.err and "'None' counts as a class" in done.err
    release = build(toml)
    assert {"goat=007", "goat=7"} <= set(release.manifest.sides) and len(release.rows("unidentified")) == 8
    assert release.contract.main_task.labels == ("None", "upset")


def test_calls_are_cut_from_long_recordings_which_stay_on_one_side(workspace):
    lines = ["tape,from,to,mood,goat"]
    for tape in range(4):
        (workspace / f"{tape}.wav").write_bytes(
            wav(np.concatenate([call((tape, n), 1, 8000, 400) for n in "ab"]), 8000)
        )
        lines += [f"{tape}.wav,0.25,0.75,calm,A{tape}", f"{tape}.wav,0:01,00:00:02.0,upset,B{tape}"]
    append(workspace / "t.csv", *lines)
    append(workspace / "t.toml", 'name = "tapes"', 'table = "t.csv"', "[columns]", 'file = "tape"', 'label = "mood"')
    append(workspace / "t.toml", 'groups = "goat"', 'start = "from"', 'end = "to"')
    release = build("t.toml")
    assert all(release.manifest.sides[f"goat=A{tape}"] == release.manifest.sides[f"goat=B{tape}"] for tape in range(4))
    row = next(row for row in release.rows("test") if row.values["mood"] == "calm")
    whole = decode_audio(workspace / row.values["source_path"].split()[0])
    assert np.array_equal(decode_audio(row.media("audio")).samples, whole.samples[2000:6000])

    append(workspace / "t.csv", "0.wav,1500,2500,calm,A0")
    assert "the recording lasts 2.00 s" in refused("t.toml")
    append(workspace / "t.csv", "0.wav,,,calm,A0")
    assert "line(s) 11: the start and end are blank" in refused("t.toml")
    append(workspace / "t.csv", "0.wav,2,1,calm,A0")
    assert "line 12" in refused("t.toml")


def test_an_unreadable_file_and_clips_too_short_to_be_calls_are_pointed_out(toml, workspace):
    (workspace / "clips/g0_0.wav").write_bytes(b"no sound")
    done = cli("build", toml, "--workers", 1, "--set", "excerpt_seconds=0.1")
    assert "1 item(s) could not be read: g0_0.wav" in done.err and "31 items are too short" in done.err


def test_pictures_with_columns_named_like_ours_and_markup_in_labels(workspace):
    append(workspace / "p.csv", "image,score,id")
    for number in range(12):
        (workspace / f"{number}.png").write_bytes(image_file(picture(number, (40, 40)), "PNG"))
        append(workspace / "p.csv", f"{number}.png,{('<b>', 'a|b')[number % 2]},{number // 2}")
    append(workspace / "p.toml", 'name = "faces"', 'table = "p.csv"')
    append(workspace / "p.toml", 'columns = {file = "image", label = "score", groups = ["id"]}')
    release = build("p.toml")
    assert release.contract.medium == "image" and len(set(values(release, "train_raw", "table_id"))) == 5
    assert "| &lt;b&gt; | a\\|b |" in card(release) and "<b>" not in card(release)


def test_a_table_alone_builds_and_a_field_that_tells_the_label_blocks_it(toml, calls, workspace):
    goat_dataset(workspace, goats=16, calls=6)
    edit(toml, 'file = "filename"\n', "")
    release = build(toml)
    assert release.contract.medium == "table" and set(values(release, "train_raw", "age")) == {1.5, 2.5, 3.5}
    rows = calls.read_text(encoding="utf-8").splitlines()
    calls.write_text("\n".join([rows[0], *(row[:-3] + str(int("calm" in row)) for row in rows[1:])]), encoding="utf-8")
    assert "age alone predicts" in refused(toml)


def test_init_drafts_a_file_that_builds_and_never_overwrites_one(toml, calls):
    assert cli("init", calls).status == 0
    contract = build(calls.with_suffix(".toml")).contract
    assert (contract.name, contract.medium, contract.group_unit) == ("calls", "audio", "goat or farm")
    assert contract.main_task.label_column == "valence"
    assert "exists already" in cli("init", calls).err


@pytest.mark.parametrize("name", ["catmeows", "all", "simpleqa"])
def test_init_drafts_no_name_that_is_taken(calls, name):
    table = calls.rename(calls.with_stem(name))
    assert cli("init", table).status == 0
    assert user_source(table.with_suffix(".toml")).name == f"my_{name}"
