"""The audit of what people have: a table with a split or fold column, or folders of files."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas
import pytest

from benchmarks.near_copies import synthetic_call
from data_contracts.media.audio import Sound, decode_audio, encode_wav
from tests.pipelines.building import cli

GOATS = ("ada", "bea", "cleo", "dot", "eve", "fay")


def audit(*args):
    done = cli("audit", *args, "--json")
    assert done.out, done.err
    report = json.loads(done.out)
    assert done.status == (0 if report["complete"] and not report["findings"] else 1)
    return report


def found(report):
    return [(finding["kind"], finding["column"], finding["count"]) for finding in report["findings"]]


@pytest.fixture
def calls():
    """Synthetic, with no leak: two goats to a fold, of which the last is also the test side."""
    rng = np.random.default_rng(0)
    rows = [
        {"file": f"{goat}_{take}.wav", "label": label, "fold": number // 2 + 1}
        for number, goat in enumerate(GOATS)
        for take, label in enumerate(rng.permutation(["calm", "upset"] * 6))
    ]
    return pandas.DataFrame(rows).assign(split=lambda frame: np.where(frame.fold == 3, "test", "train"))


def save(frame, name="calls.csv", **options):
    frame.to_csv(name, index=False, **options)
    return name


def record(paths):
    rng = np.random.default_rng(1)
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_wav(synthetic_call(rng, seconds=0.4)))


def test_each_fold_is_audited_against_the_rest(calls):
    record("clips/" + calls.file)
    flags = ["--split-column", "fold", "--media", "clips", "--pattern", "{goat}_{take}.wav"]
    clean = audit(save(calls), *flags)
    assert (clean["findings"], clean["not_checked"], len(clean["checked"])) == ([], [], 7)
    assert clean["splits"] == {"fold 1": 24, "fold 2": 24, "fold 3": 24}

    calls.loc[30, "fold"] = 3
    calls.loc[[0, 1, 50], "label"] = "calm"
    for copy in ("ada_1", "eve_2"):
        shutil.copy("clips/ada_0.wav", f"clips/{copy}.wav")
    sound = decode_audio(Path("clips/dot_0.wav"))
    Path("clips/bea_0.wav").write_bytes(encode_wav(Sound(sound.samples / 2, sound.rate)))
    report = audit(save(calls), *flags)
    assert found(report) == [("group_overlap", "goat", 12), ("duplicate", "file", 3), ("near_duplicate", "file", 2)]
    assert report["findings"][0]["rows"] == {"fold 2": 11, "fold 3": 1}
    (pair,) = report["findings"][2]["pairs"]
    assert {pair["held_out"], pair["other"]} == {"fold 1 line 14 (bea_0.wav)", "fold 2 line 38 (dot_0.wav)"}
    assert pair["similarity"] == 1


def test_a_test_side_is_held_out_from_every_fold(calls):
    calls["split"] = ["test" if fold == 3 else f"Fold_0{fold}" for fold in calls.fold]
    calls.loc[0, "split"] = "test"
    report = audit(save(calls.drop(columns="fold")), "--pattern", "{goat}_*")
    assert report["splits"] == {"fold 1": 23, "fold 2": 24, "test": 25}
    assert report["findings"][0]["rows"] == {"test": 1}


def test_a_column_that_gives_the_label_away_is_found_in_small_folds_too(calls):
    calls = calls.assign(fold=calls.index // 12, heart_rate=60 + 50 * (calls.label == "upset") + calls.index % 7 / 10)
    assert found(audit(save(calls), "--split-column", "fold")) == [("label_giveaway", "heart_rate", 72)]


def with_title(frame):
    Path("calls.csv").write_text("Goat calls\n\n" + frame.to_csv(index=False), encoding="utf-8")
    return "calls.csv"


@pytest.mark.parametrize(
    "as_saved",
    [
        save,
        with_title,
        lambda frame: save(frame.assign(steps=[f"1,{row * 37 % 101:03}" for row in frame.index])),
        lambda frame: save(frame, sep=";", decimal=",", encoding="utf-16"),
        lambda frame: save(frame.rename(columns=str.upper), "calls.txt", sep="\t"),
        lambda frame: save(frame.assign(split=frame.split.mask(frame.index % 2 == 0, frame.split.str.upper()))),
        lambda frame: save(frame.assign(label=frame.label.mask(frame.index > 40, frame.label.str.title()))),
        lambda frame: save(frame.assign(pen=[float(pen) if row else pen for row, pen in enumerate(frame.pen)])),
        lambda frame: frame.to_excel("calls.xlsx", index=False) or "calls.xlsx",
        lambda frame: frame.to_parquet("calls.parquet") or "calls.parquet",
        lambda frame: frame.to_json("calls.jsonl", orient="records", lines=True) or "calls.jsonl",
    ],
)
def test_a_table_gives_the_same_result_however_it_is_saved(as_saved, calls):
    calls["pen"] = calls.fold.mask(calls.index == 0, 3)
    report = audit(as_saved(calls))
    assert list(report["splits"].values()) == [48, 24]
    assert [(kind, column.lower(), count) for kind, column, count in found(report)] == [("group_overlap", "pen", 24)]


def test_an_empty_label_column_passes_no_check_of_labels(calls):
    assert audit(save(calls.assign(label=None)))["checked"] == ["duplicate"]


def test_rows_and_files_that_cannot_be_placed_are_named(calls):
    record("clips/" + calls.file[1:])
    calls.loc[[1, 2, 3], "split"] = [None, "NA", "unused"]
    calls.loc[4, "file"] = "odd.wav"
    gaps = "\n".join(audit(save(calls), "--media", "clips", "--pattern", "{goat}_{take}.wav")["not_checked"])
    for gap in ("no split: line 3, line 4", "unused (1)", "does not fit: odd.wav", "ada_0.wav is not there"):
        assert gap in gaps


def test_without_the_media_a_name_on_two_sides_is_a_copy_unless_rows_are_stretches(calls):
    calls.loc[71, ["file", "label"]] = calls.loc[0, ["file", "label"]]
    report = audit(save(calls))
    assert found(report) == [("duplicate", "file", 1)]
    assert any("--media" in gap for gap in report["not_checked"])
    assert found(audit(save(calls.assign(start_s=calls.index * 7 % 11)))) == [("group_overlap", "file", 1)]


@pytest.mark.parametrize(
    "layout", ["{split}/{label}/{file}", "{label}/{split}/{file}", "my set/{split}/{label}/{file}"]
)
def test_folders_named_after_the_class_are_a_note(layout, calls):
    record(paths := ["data/" + layout.format(**row) for row in calls.to_dict("records")])
    report = audit("data")
    assert (report["findings"], report["label_columns"]) == ([], ["folder"])
    assert any("named after its class" in note for note in report["notes"])
    assert any("6 values, such as ada, bea, cleo, and 0 of them" in gap for gap in report["not_checked"])

    Path(paths[0]).rename(paths[0].replace("train", "test"))
    assert found(audit("data", "--pattern", report["suggested_pattern"])) == [("group_overlap", "animal", 1)]


def test_folders_of_folds_and_of_animals(calls):
    calls.loc[0, "fold"] = 10
    record(f"data/fold{row.fold}/{row.file.replace('_', '/')}" for row in calls.itertuples())
    for flags in (["--group", "folder"], ["--pattern", "{who}/{take}.wav"]):
        report = audit("data", *flags)
        assert list(report["splits"]) == ["fold 1", "fold 2", "fold 3", "fold 10"]
        assert [(kind, count) for kind, _, count in found(report)] == [("group_overlap", 12)]


def test_a_table_for_each_split_beside_files_of_equal_names(calls):
    for split, rows in calls.groupby("split"):
        names = [f"{number}.wav" for number in range(len(rows))]
        Path("data").mkdir(exist_ok=True)
        save(rows[["label"]].assign(file_name=names), f"data/{split}.csv")
    record([*(f"data/train/{number}.wav" for number in range(48)), *(f"data/test/{n}.wav" for n in range(24))])
    shutil.copy("data/train/3.wav", "data/test/9.wav")
    assert audit("data")["findings"][0]["examples"] == ["test line 11 (9.wav) and train line 5 (3.wav)"]


def test_leaks_come_first_in_the_verdict(calls):
    calls.loc[0, "split"] = "test"
    verdict = cli("audit", save(calls.assign(mood=calls.label)), "--pattern", "{goat}_*").out.split("\n\n")[-1]
    assert verdict.startswith("Leaks found: group_overlap.\nOther problems found: label_giveaway.\n")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{digit}_{goat}_{take}.wav", "*_{animal}_*.wav"),
        ("{number}-take{take}.wav", "{animal}-*.wav"),
        ("{row}_{number}.wav", "*_{animal}.wav"),
        ("{digit}_{take}_{row}.wav", "*_{animal}_*.wav"),
        ("{digit}_{row}.wav", None),
        ("clip_{row}.wav", None),
    ],
)
def test_the_field_that_looks_like_an_animal(name, pattern, calls):
    calls["label"] = [("zero", "one", "two")[row % 3] for row in calls.index]
    calls["file"] = [
        name.format(row=row, digit=row % 3, take=row % 12, goat=GOATS[row // 12], number=row // 12)
        for row in calls.index
    ]
    assert audit(save(calls))["suggested_pattern"] == pattern


@pytest.mark.parametrize(
    ("change", "args", "status", "message"),
    [
        (None, ["calls.csv", "--split-column", "splt"], 2, "Did you mean 'split'?"),
        (None, ["calls.csv", "--split-column", "file"], 2, "too many to be folds"),
        (None, ["calls.csv", "--file", "fil"], 2, "Did you mean 'file'?"),
        (None, ["calls.csv", "--media", "nowhere"], 2, "is not a folder"),
        (None, ["calls.csv", "--media", "."], 1, "ada_0.wav is not there"),
        (None, ["calls.csv", "--pattern", "{goat"], 2, "pair of braces"),
        (None, ["calls.csv", "--pattern", "{goat}-{take}.wav"], 2, "Start from '{field1}_{field2}.wav'"),
        (None, ["."], 1, "If calls.csv has a split or fold column"),
        (None, [".", "--split-column", "fold"], 2, "name that file"),
        (lambda frame: frame[["file", "label"]], ["calls.csv"], 2, "with --split-column"),
        (lambda frame: frame[:48], ["calls.csv", "--split-column", "split"], 1, "split holds train"),
        (lambda frame: frame[:0], ["calls.csv"], 1, "no rows"),
        (lambda frame: frame[["split", "label"]], ["calls.csv", "--pattern", "{goat}"], 2, "with --file"),
    ],
)
def test_what_cannot_be_audited_is_refused(change, args, status, message, calls):
    save(change(calls) if change else calls)
    done = cli("audit", *args)
    assert (done.status, done.out) == (status, "")
    assert message in done.err


def test_the_real_meows_in_random_folds_with_the_cat_only_in_the_file_name(real_data):
    with zipfile.ZipFile(real_data("catmeows/dataset.zip")) as archive:
        archive.extractall("meows")
    names = sorted(path.name for path in Path("meows").rglob("*.wav"))
    folds = np.random.default_rng(0).integers(1, 6, len(names))
    meows = pandas.DataFrame({"file": names, "label": [name[0] for name in names], "fold": folds})
    by_cat, by_owner = (meows.groupby(meows.file.str.split("_").str[field]).fold for field in (1, 4))
    cat_rows, owner_rows = (int((groups.transform("nunique") > 1).sum()) for groups in (by_cat, by_owner))

    report = audit(save(meows), "--media", "meows", "--pattern", "{context}_{cat}_{breed}_{sex}_{owner}_{take}.wav")
    assert found(report)[:2] == [("group_overlap", "cat", cat_rows), ("group_overlap", "owner", owner_rows)]

    text = cli("audit", "calls.csv").out
    assert f"field 2 has 21 values, such as ANI01, BAC01, BLE01, and {(by_cat.nunique() > 1).sum()} of them" in text
    assert "audit again with --pattern '*_{animal}_*_*_*_*.wav'" in text
    assert found(audit("calls.csv", "--pattern", "*_{animal}_*_*_*_*.wav"))[0] == ("group_overlap", "animal", cat_rows)
