"""The layouts that `datasets` reads, and audits that could not look at everything."""

import json
import shutil
from pathlib import Path

import pandas
import pytest

from pipelines.sources.samples.synthesis import call, wav
from tests.media_files import ffmpeg_file, sound_file
from tests.pipelines.building import cli
from tests.pipelines.intake.datasets import write

SIDES = {"train": range(12), "test": range(12, 18)}


def clip(number):
    return wav(call(number, 0.3, 8000, 300 + 40 * number), 8000)


def row(number, **more):
    return {"label": ("calm", "upset")[number % 2], "goat": f"g{number // 3}", **more}


def stored(number, **more):
    return row(number, audio={"bytes": clip(number), "path": None}, **more)


def save(path, rows):
    frame, path = pandas.DataFrame(rows), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        (frame.to_parquet if path.suffix == ".parquet" else frame.to_csv)(path, index=False)


def audit(*flags):
    done = cli("audit", "data", *flags, "--json")
    assert done.out, done.err
    report = json.loads(done.out)
    leaks = [(finding["kind"], finding["count"]) for finding in report["findings"]]
    return done.status, leaks, report


def folders(sound_of=clip):
    write({f"data/{side}/{n % 2}/{n}.wav": sound_of(n) for side, numbers in SIDES.items() for n in numbers})


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("place", ["in each split", "at the top", "in each subfolder", "in zips"])
def test_the_clips_beside_a_metadata_file_are_compared(place, suffix):
    folders(lambda number: clip(number % 16))
    for side, numbers in SIDES.items():
        if place in ("in each split", "in zips"):
            save(f"data/{side}/metadata{suffix}", [row(n, file_name=f"{n % 2}/{n}.wav") for n in numbers])
        for odd in (0, 1) * (place == "in each subfolder"):
            save(f"data/{side}/{odd}/metadata{suffix}", [row(n, file_name=f"{n}.wav") for n in numbers[odd::2]])
        if place == "in zips":
            shutil.make_archive(f"data/{side}", "zip", f"data/{side}")
            shutil.rmtree(f"data/{side}")
    if place == "at the top":
        rows = [row(n, file_name=f"{side}/{n % 2}/{n}.wav") for side, numbers in SIDES.items() for n in numbers]
        save(f"data/metadata{suffix}", rows)
    status, leaks, report = audit()
    assert (status, leaks, report["complete"]) == (1, [("duplicate", 2)], True)
    assert (report["splits"], report["group_columns"]) == ({"train": 12, "test": 6}, ["goat"])


def test_a_name_in_a_metadata_file_does_not_find_the_file_of_another_split():
    for side, numbers in SIDES.items():
        write({f"data/{side}/{at}.wav": clip(n) for at, n in enumerate(numbers)})
        save(f"data/{side}/metadata.csv", [row(n, file_name=f"{at}.wav") for at, n in enumerate(numbers)])
    assert audit()[:2] == (0, [])
    Path("data/test/1.wav").unlink()
    status, leaks, report = audit()
    assert (status, leaks) == (1, []) and "test/1.wav is not there" in " ".join(report["not_checked"])


def test_splits_in_the_names_of_files():
    write({f"data/{side}_{n}.wav": clip(n % 17) for side, numbers in SIDES.items() for n in numbers})
    assert audit()[1] == [("duplicate", 1)]


@pytest.mark.parametrize("suffix", [".m4a", ".oga", ".mp4"])
def test_a_copy_is_found_in_the_formats_of_phones(suffix):
    folders()
    sound = call("copied", 0.5, 8000, 500)
    data = sound_file(sound, format="OGG") if suffix == ".oga" else ffmpeg_file(sound, format="mp4")
    write({f"data/{side}/0/copy{suffix}": data for side in SIDES})
    assert audit()[1] == [("duplicate", 1)]


def test_a_linked_folder_is_read():
    folders()
    Path("data/test/0/more").symlink_to("../../train/0")
    Path("data/test/0/loop").symlink_to("../..")
    assert audit()[1] == [("duplicate", 6)]


@pytest.mark.parametrize(
    ("column", "name", "timed"), [("recording", "r{}.wav", True), ("video_id", "{}", False), ("file", "r{}.wav", True)]
)
def test_calls_of_one_recording_on_two_sides_are_a_leak(column, name, timed):
    for side, numbers in SIDES.items():
        times = {n: {"start": n, "end": n + 0.3} if timed else {} for n in numbers}
        save(f"data/{side}.parquet", [stored(n, **{column: name.format(n // 5)}, **times[n]) for n in numbers])
    status, leaks, report = audit()
    assert (status, leaks, report["findings"][0]["column"]) == (1, [("group_overlap", 3)], column)


def test_what_save_to_disk_writes():
    import datasets

    rows = {side: [stored(n % 17) for n in numbers] for side, numbers in SIDES.items()}
    datasets.DatasetDict({side: datasets.Dataset.from_list(rows[side]) for side in SIDES}).save_to_disk("data")
    _, leaks, report = audit()
    assert leaks == [("group_overlap", 1), ("duplicate", 1)] and report["complete"]


def test_every_configuration_is_read_unless_one_is_named():
    card = "---\nconfigs:\n- {config_name: cows, data_dir: cows}\n- {config_name: goats, data_files: goats/*}\n---\n"
    write({"data/README.md": card})
    for side, numbers in SIDES.items():
        save(f"data/cows/{side}.parquet", map(stored, numbers))
        save(f"data/goats/{side}.parquet", [stored(n) | {"goat": f"g{n // 3 % 5}"} for n in numbers])
    status, leaks, report = audit()
    assert (status, leaks, report["findings"][0]["configuration"]) == (1, [("group_overlap", 3)], "goats")
    assert report["splits"] == {"train": 12, "test": 6, "goats/train": 12, "goats/test": 6}
    status, _, report = audit("--config", "cows")
    assert status == 0 and "leaves out: goats" in report["not_checked"][0]
    assert audit("--config", "goats")[:2] == (1, [("group_overlap", 3)])
    assert "Did you mean 'goats'" in cli("audit", "data", "--config", "goat").err

    Path("data/goats/test.parquet").write_bytes(b"PAR1")
    status, leaks, report = audit()
    assert (status, leaks) == (1, []) and "The configuration goats" in " ".join(report["not_checked"])


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *(("test/0/call.xyz", 1), ("test/0/broken.wav", 1), ("other_farm/a.wav", 1), ("more.tar", 1), ("who.csv", 1)),
        *(("test/0/notes.txt", 0), ("cover.png", 0)),
    ],
)
def test_what_is_not_read_is_named_and_is_no_clean_result_if_it_could_hide_a_leak(name, status):
    folders()
    assert audit()[:2] == (0, [])
    write({f"data/{name}": b"something"})
    found, leaks, report = audit()
    assert (found, leaks, report["complete"]) == (status, [], not status) and name in " ".join(report["not_checked"])
    assert ("The audit is incomplete" in cli("audit", "data").out) == bool(status)


@pytest.mark.parametrize(("columns", "status"), [(["split", "goat", "label"], 1), (["goat"], 0)])
def test_the_other_sheets_of_a_workbook_are_named(columns, status):
    frame = pandas.DataFrame([row(n, split=side) for side, numbers in SIDES.items() for n in numbers])
    with pandas.ExcelWriter("calls.xlsx", engine="xlsxwriter") as book:
        frame.to_excel(book, sheet_name="May", index=False)
        frame[columns].to_excel(book, sheet_name="June", index=False)
    done = cli("audit", "calls.xlsx")
    assert done.status == status and "other sheet(s) of calls.xlsx: June" in done.out
