import datetime
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from benchmarks.near_copies import PICTURE_CHANGES, as_mp3, synthetic_call, synthetic_picture, trim
from data_contracts.catalog import CONTRACTS
from data_contracts.media.audio import Sound, decode_audio, encode_wav
from data_contracts.media.features import sound_features
from data_contracts.media.images import encode_jpeg
from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.support.files import sha256
from pipelines.audit.layout import find_configurations
from pipelines.audit.report import Report
from pipelines.cli import main

EVERY_CHECK = {
    *("group_overlap", "duplicate", "near_duplicate", "label_conflict"),
    *("missing_class", "label_giveaway", "row_order"),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def splits(rng):
    """Synthetic rows with no leak."""

    def rows(side, count):
        labels = rng.permutation(["calm", "upset"] * (count // 2)).tolist()
        return [
            {"id": sha256(f"{side}{row}")[:8], "goat_id": f"{side}-{row % 4}", "mass": rng.random(), "label": label}
            for row, label in enumerate(labels)
        ]

    return {"train": rows("a", 40), "test": rows("b", 24)}


@pytest.fixture
def sounds(splits, rng):
    for row in splits["train"] + splits["test"]:
        row["audio"] = {"bytes": encode_wav(synthetic_call(rng, seconds=0.5)), "path": None}
    return splits


def write(splits, features=None):
    folder = Path("theirs")
    folder.mkdir(exist_ok=True)
    for name, rows in splits.items():
        metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
        pq.write_table(pa.Table.from_pylist(rows).replace_schema_metadata(metadata), folder / f"{name}.parquet")
    return folder


@pytest.fixture
def audit(capsys):
    """The JSON report on a dataset, or on rows by split."""

    def run(dataset, *flags):
        status = main(["audit", str(write(dataset) if isinstance(dataset, dict) else dataset), "--json", *flags])
        out, err = capsys.readouterr()
        assert out, err
        report = json.loads(out)
        assert status == (0 if report["complete"] and not report["findings"] else 1)
        return report

    return run


def found(report):
    return [(finding["kind"], finding["column"], finding["count"]) for finding in report["findings"]]


def test_a_sound_dataset_passes_every_check_and_the_guesses_are_named(sounds, audit):
    report = audit(sounds)
    assert (report["findings"], report["not_checked"], set(report["checked"])) == ([], [], EVERY_CHECK)
    assert (report["group_columns"], report["label_columns"]) == (["goat_id"], ["label"])
    assert sum("guessed" in note for note in report["notes"]) == 2


def test_a_balanced_split_inside_its_raw_one_is_no_leak_and_counts_once(sounds, audit):
    both = {f"{name}_raw": rows for name, rows in sounds.items()} | {name: rows[:20] for name, rows in sounds.items()}
    assert audit(both)["findings"] == []
    sounds["train"][-1]["goat_id"] = " B-1 "
    (finding,) = audit(both)["findings"]
    assert (finding["kind"], finding["count"], finding["rows"]) == ("group_overlap", 6, {"test_raw": 6, "test": 5})


def test_validation_is_held_out_from_train_and_from_test(splits, audit):
    splits["validation"] = [row | {"goat_id": "c", "mass": -row["mass"]} for row in splits["test"]]
    splits["validation"][0]["goat_id"], splits["test"][0]["goat_id"] = "a-0", "c"
    assert audit(splits)["findings"][0]["rows"] == {"validation": 1, "test": 1}


def test_unknown_animals_are_neither_one_group_nor_passed_over(splits, audit):
    splits["train"][0]["goat_id"] = splits["test"][0]["goat_id"] = "Unknown"
    report = audit(splits)
    assert report["findings"] == []
    assert "The groups of 1 train row, 1 test row, which have no goat_id." in report["not_checked"]


def test_ids_match_across_number_types(splits, audit):
    for side, pens in (("train", [7, 8]), ("test", [7.0, 9.0, float("nan")])):
        for number, row in enumerate(splits[side]):
            row["stall"] = pens[number % len(pens)]
    assert found(audit(splits, "--group", "stall", "--group", "goat_id")) == [("group_overlap", "stall", 8)]


def test_copies_near_copies_and_conflicts_in_sound(sounds, audit, rng):
    train, test = sounds["train"], sounds["test"]
    wav = train[0]["audio"]["bytes"]
    test[0]["audio"] = {"bytes": wav + b"JUNK\0\0\0\0", "path": None}
    test[0]["label"], train[0]["label"] = "calm", "upset"
    for source, target in ((train[1], test[1]), (train[2], train[3])):
        target["audio"]["bytes"] = encode_wav(as_mp3(trim(decode_audio(source["audio"]["bytes"]), rng), 48))
    report = audit(sounds)
    assert found(report) == [("duplicate", "audio", 1), ("near_duplicate", "audio", 1), ("label_conflict", "label", 2)]
    (pair,) = report["findings"][1]["pairs"]
    held_out, other = f"test row 1 ({test[1]['id']})", f"train row 1 ({train[1]['id']})"
    assert report["findings"][1]["examples"] == [f"{held_out} and {other}, similarity {pair['similarity']:.2f}"]
    assert (pair["held_out"], pair["other"]) == (held_out, other) and 0.9 <= pair["similarity"] <= 1


def test_silence_and_flat_pictures_are_no_evidence_of_a_leak(sounds, audit, rng):
    for row in sounds["train"] + sounds["test"]:
        row["photo"] = encode_jpeg(synthetic_picture(rng, side=32))
    for row, label in ((sounds["train"][0], "calm"), (sounds["test"][0], "upset")):
        row["audio"]["bytes"] = encode_wav(Sound(np.full(4000, 0.01, np.float32), 8000))
        row |= {"label": label, "photo": encode_jpeg(Image.new("RGB", (32, 32), "teal"))}
    report = audit(sounds)
    assert report["findings"] == []
    assert ["1 train row, 1 test row: they are silent" in gap for gap in report["not_checked"]] == [True, True]

    # Too short for the search for near copies, and yet evidence.
    for row in (sounds["train"][0], sounds["test"][0]):
        row |= {
            "label": "calm",
            "audio": {"bytes": encode_wav(Sound(np.sin(np.arange(400, dtype="f")) / 2, 8000)), "path": None},
        }
    assert found(audit(sounds)) == [("duplicate", "audio", 1)]


def test_one_parquet_file_with_a_split_column(sounds, audit):
    sounds["test"][5] = sounds["train"][7] | {"id": "again"}
    rows = [row | {"part": name} for name, own in sounds.items() for row in own]
    folder = write({"all": rows[1::2] + rows[::2]})
    for report in (audit(folder / "all.parquet"), audit(folder, "--split-column", "part")):
        assert report["splits"] == {"train": 40, "test": 24}
        assert found(report) == [("group_overlap", "goat_id", 1), ("duplicate", "audio", 1)]
        assert report["findings"][1]["examples"] == [f"test row 22 (again) and train row 3 ({rows[7]['id']})"]


def test_near_copies_of_pictures_stored_as_bare_bytes(splits, audit, rng):
    for row in splits["train"] + splits["test"]:
        row["photo"] = encode_jpeg(picture := synthetic_picture(rng, side=64))
    splits["train"][5]["photo"] = encode_jpeg(PICTURE_CHANGES["resizing"](picture, rng))
    assert found(audit(splits)) == [("near_duplicate", "photo", 1)]


def test_media_that_cannot_be_read_is_reported_and_still_compared_by_bytes(splits, audit):
    for row in splits["train"] + splits["test"]:
        row["video"] = {"bytes": row["id"].encode(), "path": None}
    splits["test"][0] |= {"video": splits["train"][0]["video"], "label": splits["train"][0]["label"]}
    splits["test"][1]["video"] = None
    report = audit(splits)
    assert found(report) == [("duplicate", "video", 1)]
    assert "near_duplicate" not in report["checked"]
    assert ["cannot be decoded" in gap for gap in report["not_checked"]] == [True, False]


def test_table_rows_are_copies_whatever_their_ids(splits, audit):
    splits["test"][3] = splits["train"][0] | {"id": "other", "goat_id": "b-0"}
    assert found(audit(splits)) == [("duplicate", None, 1)]


def test_rows_that_repeat_by_nature_are_not_copies(splits, audit):
    for number, row in enumerate(splits["train"] + splits["test"]):
        row["mass"] = number % 3
    report = audit(splits)
    assert report["findings"] == []
    assert "duplicate" not in report["checked"]


def test_class_labels_are_read_by_name(splits, audit):
    for row in splits["train"] + splits["test"]:
        row["mood"] = ["calm", "upset"].index(row.pop("label"))
    splits["test"][0]["mood"], splits["test"][1]["mood"] = 2, -1
    report = audit(write(splits, {"mood": {"_type": "ClassLabel", "names": ["calm", "upset", "asleep"]}}))
    assert found(report) == [("missing_class", "mood", 1)]
    assert report["findings"][0]["examples"] == ["asleep is not in train"]
    assert "The labels of 1 test row, which have no mood." in report["not_checked"]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("verdict", lambda row: row["label"].upper()),
        ("mass", lambda row: row["mass"] + (row["label"] == "calm")),
        ("id", lambda row: f"{row['id']}_{row['label']}.wav"),
        ("id", lambda row: 10**6 * (row["label"] == "calm") + int(row["id"][:4], 16)),
        ("audio.path", lambda row: {"bytes": None, "path": f"clips/{row['label']}/{row['id']}.wav"}),
    ],
)
def test_columns_and_names_that_give_the_label_away(column, value, splits, audit):
    for row in splits["train"] + splits["test"]:
        row[column.removesuffix(".path")] = value(row)
    assert found(audit(splits)) == [("label_giveaway", column, 24)]


def test_only_a_sorted_test_split_gives_the_label_away(splits, audit):
    splits["train"].sort(key=lambda row: row["label"])
    assert audit(splits)["findings"] == []
    splits["test"].sort(key=lambda row: row["label"])
    (finding,) = audit(splits)["findings"]
    assert finding["kind"] == "row_order"
    assert finding["examples"] == ["test rows 0 to 11 are all calm", "test rows 12 to 23 are all upset"]


@pytest.mark.parametrize("withheld", [None, -1])
def test_withheld_test_labels_are_not_checked(withheld, splits, audit):
    splits["test"] = [row | {"label": withheld} for row in splits["test"]]
    report = audit(splits)
    assert report["findings"] == []
    assert not {"missing_class", "label_giveaway", "row_order"} & set(report["checked"])


def test_the_text_claims_only_the_checks_that_ran(capsys):
    day = datetime.datetime(2020, 1, 1)
    rows = [{"text": f"line {number}", "seen": day, "tags": [number]} for number in range(6)]
    assert main(["audit", str(write({"train": rows[:3], "test": rows[3:], "extra": rows}))]) == 1
    text = capsys.readouterr().out
    assert "Nothing found by the checks for duplicate.\nThe audit is incomplete" in text
    assert all(word in text.partition("Not checked:")[2] for word in ("--label", "--group", "split extra", "tags"))


def test_values_cannot_steer_the_terminal_or_forge_a_line(splits, capsys):
    splits["train"][0]["goat_id"] = splits["test"][0]["goat_id"] = "\x1b[2J\nAll is well"
    assert main(["audit", str(write(splits))]) == 1
    assert "  \\x1b[2J\\nAll is well: 1 train row, 1 test row\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("train_raw.parquet", "train_raw"),
        ("data/train_raw-00000-of-00002.parquet", "train_raw"),
        ("data/test-00001-of-00002-9f3a.parquet", "test"),
        ("default/partial-train/0000.parquet", "partial-train"),
        ("split=test/part-0.parquet", "test"),
        ("Val_003.parquet", "Val"),
        ("default/unsupervised/0000.parquet", "unsupervised"),
    ],
)
def test_splits_from_file_names(name, split):
    (whole,) = find_configurations([name], "", Report(""))
    assert whole.by_split([name]) == {split: [name]}


def test_splits_from_the_card():
    card = """---\r
configs:
- config_name: other
  data_files: other/*
- config_name: main
  default: true
  data_files:
  - {split: train, path: "main/**/a*.parquet"}
  - {split: test, path: [./main/b.parquet]}
  - {split: validation, path: main/*.csv}
---
"""
    report = Report("")
    files = ["main/a.parquet", "main/b.parquet", "main/deep/er/a2.parquet", "other/train.parquet"]
    main, other = find_configurations(files, card, report)
    assert main.by_split(main.files) == {"train": [files[0], files[2]], "test": [files[1]], "validation": []}
    assert (other.name, other.by_split(other.files)) == ("other", {"train": [files[3]]})


@pytest.mark.parametrize("header", ["configs: [", "- a list", "configs: 3", "configs: [{data_files: [{split: a}]}]"])
def test_a_broken_card_gives_way_to_the_file_names(header):
    report = Report("")
    (whole,) = find_configurations(["test.parquet"], f"---\n{header}\n---\n", report)
    assert whole.by_split(whole.files) == {"test": ["test.parquet"]}
    assert "cannot be read" in report.notes[0]


@pytest.mark.parametrize(
    ("spoil", "args", "status", "message"),
    [
        (None, ["theirs", "--group", "goat"], 2, "Did you mean 'goat_id'?"),
        (None, ["theirs", "--label", "Label"], 2, "Did you mean 'label'?"),
        (None, ["theirs/test.parquet"], 2, "Name the folder"),
        (None, ["./no/such/folder"], 1, "is not a folder"),
        (None, ["catmeows"], 1, "build catmeows"),
        (Path.unlink, ["theirs"], 1, "needs rows in a training split and in a test split"),
        (lambda path: pq.write_table(pq.read_table(path)[:0], path), ["theirs"], 1, "needs rows"),
        (lambda path: path.write_bytes(b"PAR1"), ["theirs"], 1, "test.parquet cannot be read as Parquet"),
        (lambda path: pq.write_table(pa.table({"other": [1]}), path), ["theirs"], 1, "No check could run"),
        (lambda path: Path("empty").mkdir(), ["empty"], 1, "has no Parquet files"),
    ],
)
def test_what_cannot_be_audited_is_refused(spoil, args, status, message, splits, capsys):
    folder = write(splits)
    if spoil:
        spoil(folder / "test.parquet")
    assert main(["audit", *args]) == status
    out, err = capsys.readouterr()
    assert not out
    assert message in err


def test_a_hub_dataset_is_read_at_its_revision(splits, audit, hub):
    sound = hub.commit("lab/goats", write(splits))
    splits["train"][0]["goat_id"] = "b-0"
    leaky = hub.commit("lab/goats", write(splits))
    latest, earlier = audit("lab/goats"), audit(f"lab/goats@{sound}")
    assert (latest["revision"], found(latest)) == (leaky, [("group_overlap", "goat_id", 6)])
    assert (earlier["revision"], found(earlier)) == (sound, [])
    with editing_pins(Path("openfarm.lock")) as pins:
        pins["goats"] = Pin(repo="lab/goats", commit=sound)
    assert audit("goats") == earlier


@pytest.mark.parametrize("name", CONTRACTS)
def test_our_samples_come_out_clean(name, samples, audit):
    report = audit(name, "--sample")
    assert report["findings"] == []
    assert {"group_overlap", "missing_class"} <= set(report["checked"])


def test_a_contract_excuses_only_the_columns_that_it_declares(sample_releases, audit):
    folder = shutil.copytree(sample_releases["dog_pain"], Path("changed"))
    for shard in folder.glob("data/*.parquet"):
        table = pq.read_table(shard)
        pq.write_table(table.append_column("added", table["pain_binary"]), shard)
    assert found(audit(folder)) == [("label_giveaway", "added", 116)]


def test_our_real_catmeows_comes_out_clean(real_catmeows, audit):
    by_fold = audit(real_catmeows, "--split-column", "fold_id")
    assert (by_fold["findings"], len(by_fold["splits"]), sum(by_fold["splits"].values())) == ([], 5, 440)
    report = audit(real_catmeows)
    assert (report["findings"], set(report["checked"])) == ([], EVERY_CHECK)


def test_the_earlier_catmeows_split_leaks_an_owner_and_its_file_numbers(real_data, audit, rng):
    contexts = {"B": "brushing", "F": "waiting_for_food", "I": "isolation_unfamiliar_environment"}
    splits = {"train_raw": [], "test_raw": []}
    with zipfile.ZipFile(real_data("catmeows/dataset.zip")) as archive:
        for rank, name in enumerate(sorted(name for name in archive.namelist() if name.endswith(".wav")), 1):
            context, cat, breed, _, owner, _ = Path(name).stem.split("_")
            row = {"context": contexts[context], "cat_id": cat, "owner_id": owner, "breed_code": breed}
            row |= {"audio_filename": f"catmeows_{rank:04}.wav", "audio": {"bytes": archive.read(name), "path": None}}
            row |= sound_features(decode_audio(row["audio"]["bytes"]))
            is_test = cat in ("BRA01", "CLE01", "IND01", "MEG01", "NIG01", "WHO01")
            splits["test_raw" if is_test else "train_raw"].append(row)
    for side, each in (("train", 67), ("test", 25)):
        rng.shuffle(raw := splits[f"{side}_raw"])
        splits[side] = [
            row for at, row in enumerate(raw) if sum(r["context"] == row["context"] for r in raw[:at]) < each
        ]

    report = audit(splits)
    assert report["splits"] == {"train_raw": 322, "train": 201, "test_raw": 118, "test": 75}
    assert found(report) == [("group_overlap", "owner_id", 77), ("label_giveaway", "audio_filename", 118)]
    overlap, names = report["findings"]
    assert overlap["rows"]["test_raw"] == 77
    assert overlap["examples"][0].startswith("SIM01: ")
    assert names["examples"][0] == "catmeows_0001.wav to catmeows_0127.wav are all brushing"


def test_a_group_column_is_found_under_another_spelling(audit, splits):
    for row in splits["test"]:
        row["Goat ID"] = row.pop("goat_id").replace("b-0", "a-0")
    assert [(found["kind"], found["count"]) for found in audit(splits)["findings"]] == [("group_overlap", 6)]


def test_ids_that_look_alike_on_two_sides_are_not_passed_as_checked(audit, splits):
    splits["test"][0]["goat_id"] = "a-00"
    assert "Whether a-0, a-00 are one goat_id, on two sides." in audit(splits)["not_checked"]
