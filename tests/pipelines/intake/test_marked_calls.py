"""Raven's selection tables and Audacity's label tracks."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from data_contracts.errors import OpenFarmError
from data_contracts.media.audio import decode_audio
from pipelines.sources.samples.synthesis import wav
from tests.pipelines.building import build, cli, edit
from tests.pipelines.intake.datasets import describe, read, table, warnings_of, write

RATE = 4000
RAVEN = "Selection,View,Channel,Begin Time (s),End Time (s),Low Freq (Hz),Annotation"
BY_FILE = 'label = "Annotation"\ngroups = ["file"]'


def tones(calls, seconds):
    """Silence, with a tone of `hz` from each `start` to its `end`."""
    samples = np.zeros(int(seconds * RATE))
    for start, end, hz in calls:
        at = np.arange(round(start * RATE), round(end * RATE))
        samples[at] = 0.5 * np.sin(2 * np.pi * hz * at / RATE)
    return samples


def heard(release, label):
    """Each row's label and length, by the pitch of its clip."""
    found = {}
    for row in release.rows("train_raw") + release.rows("test_raw"):
        samples = decode_audio(row.media("audio")).samples
        # In a pure tone, a sample's neighbours add up to it times twice the cosine of the frequency.
        loud = np.flatnonzero(abs(samples[1:-1]) > 0.1) + 1
        pitch = np.arccos(np.clip((samples[loud - 1] + samples[loud + 1]) / samples[loud] / 2, -1, 1))
        ((hz, count),) = Counter(np.rint(pitch * RATE / 2 / np.pi / 10).astype(int) * 10).most_common(1)
        assert count > 0.4 * len(samples) and abs(samples).max() > 0.45, "the tone fills the clip, and is not mixed"
        assert hz not in found
        found[hz] = (row.values[label], pytest.approx(len(samples) / RATE, abs=1e-3))
    return found


def selections(*rows):
    return table(RAVEN, rows, "\t")


def calls_of(toml):
    return [(r.media.name, r.span, r.channel, next(iter(r.values.values()))) for r in read(toml).records]


def test_the_real_label_track_gives_each_label_its_tone(real_data):
    track = real_data("annotations/100_marron1_May_24_2016_62101389.audacity.txt")
    marks = [(float(a), float(b), text) for a, b, text in csv.reader(track.read_text().splitlines(), delimiter="\t")]
    expected = {}
    for copy, name in enumerate([track.name.removesuffix(".audacity.txt"), "other"]):
        calls = [(start, end, 200 + 20 * n + 10 * copy) for n, (start, end, _) in enumerate(marks)]
        write({f"song/{name}.wav": wav(tones(calls, marks[-1][1] + 1), RATE)})
        shutil.copy(track, f"song/{name}.audacity.txt")
        expected |= {hz: (mark[2], end - start) for (start, end, hz), mark in zip(calls, marks, strict=True)}
    assert cli("init", "song").status == 0
    assert len(expected) == 2 * 77 and heard(build("song.toml"), "label") == expected


def test_the_real_selection_tables_give_each_selection_its_tone(real_data):
    empty, filled = sorted(real_data("annotations").glob("*.selections.txt"))
    rows = list(csv.DictReader(filled.read_text().splitlines(), delimiter="\t"))
    write({f"tables/{empty.name}": empty.read_bytes(), "audio/Recording_1_Segment_01.wav": wav(tones([], 1), RATE)})
    expected = {}
    # The real table has one species, so others stand beside it.
    for n, species in enumerate(["EATO", "EATO", "WOTH", "WOTH"]):
        name = f"Recording_1_Segment_0{n + 2}"
        calls = [
            (float(row["Begin Time (s)"]), float(row["End Time (s)"]), 300 + 300 * n + 40 * at)
            for at, row in enumerate(rows)
        ]
        write({f"tables/{name}.Table.1.selections.txt": filled.read_bytes().replace(b"EATO", species.encode())})
        write({f"audio/{name}.wav": wav(tones(calls, calls[-1][1] + 1), RATE)})
        expected |= {hz: (species, end - start) for start, end, hz in calls}
    assert cli("init", f"tables/{filled.name}").status == 0
    assert len(expected) == 4 * 6 and heard(build(next(Path("tables").glob("*.toml"))), "Species") == expected


@pytest.mark.parametrize("named", ["", 'file = "Begin File"\nstart = "Begin Time (s)"\nend = "End Time (s)"'])
def test_a_sequence_of_files_is_cut_by_the_offset_and_the_channel(named):
    rows, expected = [], {}
    for file in range(3):
        calls = [(1, 1.5, 300 + 200 * file), (1.25, 2, 400 + 200 * file)]
        write({f"r{file}.wav": wav(np.stack([tones([call], 12) for call in calls], axis=1), RATE)})
        for channel, (start, end, hz) in enumerate(calls, 1):
            # The files are longer than the table says, so that a wrong cut is not out of range.
            times = (3 * file + start, 3 * file + end, 0, f"mood {channel}", f"r{file}.wav", start)
            rows += [(len(expected) + 1, view, channel, *times) for view in ("Waveform 1", "Spectrogram 1")]
            expected[hz] = (f"mood {channel}", end - start)
    write({"all.txt": table(f"{RAVEN},Begin File,File Offset (s)", rows, "\t")})
    release = build(describe('table = "all.txt"', f"{BY_FILE}\n{named}"))
    assert heard(release, "Annotation") == expected and not release.manifest.dropped


def test_a_sequence_that_cannot_be_placed_is_refused():
    write(["a.wav", "b.wav"])
    rows = [(1, "S", 1, 1, 2, 0, "calm"), (2, "S", 1, 21, 22, 0, "upset")]
    toml = describe('table = "a.txt"', BY_FILE)
    for column, cells, advice in [
        ("Begin File", ["a.wav", "b.wav"], "File Offset"),
        ("File Offset", [1, 1], "Begin File"),
    ]:
        write({"a.txt": table(f"{RAVEN},{column}", [(*r, cell) for r, cell in zip(rows, cells, strict=True)], "\t")})
        with pytest.raises(OpenFarmError, match=rf"a\.txt.*add the measurement {advice}"):
            read(toml)


def test_a_selection_is_one_call_in_all_its_views_and_channels():
    rows = [
        (1, view, channel, 1, 2, hz, "calm" if hz else "Calm")
        for channel in (2, 3)
        for view, hz in [("Waveform", ""), ("Spectrogram", 90)]
    ]
    write({"a.wav": "a", "a.Table.1.selections.txt": selections(*rows, (2, "Spectrogram", 1, 1, 2, 80, "upset"))})
    toml = describe('table = "*.txt"', f'{BY_FILE}\naudit = "Low Freq (Hz)"')
    assert calls_of(toml) == [("a.wav", (1, 2), 2, "calm"), ("a.wav", (1, 2), 1, "upset")]
    assert [record.values["Low Freq (Hz)"] for record in read(toml).records] == [90, 80]


TRACK = "0.500000\t1.250000\tcalm\n2.000000\t3.000000\tin pain\n"
TRACK_FORMS = {
    "frequency lines": TRACK.replace("calm\n", "calm\n\\\t200.000000\t900.000000\n"),
    "decimal commas": TRACK.replace(".", ","),
    "three decimals": TRACK.replace("000\t", "\t").replace(".", ","),
    "windows": ("\n" + TRACK).replace("\n", "\r\n").encode("utf-8-sig"),
    "exponents": TRACK.replace("0.500000", "5.0E-01"),
    "utf-16": TRACK.encode("utf-16"),
    "quoted": TRACK.replace("in pain", '"in pain"'),
    "a point and a blank label": TRACK + "4.000000\t4.000000\tdoor\n5.000000\t6.000000\t\n",
}


@pytest.mark.parametrize("form", TRACK_FORMS)
def test_each_form_of_a_label_track_gives_the_same_calls(form):
    write({"cow1_a.wav": "a", "cow1_a_labels.TXT": TRACK_FORMS[form], "quiet.txt": ""})
    toml = describe('table = "*.txt"\npattern = "{cow}_{}.wav"', 'label = "label"\ngroups = "cow"')
    assert calls_of(toml) == [("cow1_a.wav", (0.5, 1.25), None, "calm"), ("cow1_a.wav", (2, 3), None, "in pain")]
    assert read(toml).draft.contract.main_task.labels == ("calm", "in pain")
    assert ("1 label(s) mark a point" in warnings_of(toml)) == ("point" in form)


@pytest.mark.parametrize("text", ["My labels\n" + TRACK, TRACK.replace("\t", ";")])
def test_a_label_track_that_was_edited_out_of_shape_is_named_as_one(text):
    write({"a.wav": "a", "a.txt": text})
    with pytest.raises(OpenFarmError, match=r"a\.txt.*Audacity's labels, export them again"):
        read(describe('table = "a.txt"', 'label = "label"\ngroups = "file"'))


def test_a_table_finds_the_recording_that_it_is_named_after_and_no_other():
    write(["audio/may/x.wav", "audio/june/x.wav", "audio/r.wav", "audio/r.2.flac"])
    write({"marks/june/x.txt": TRACK, "marks/r.2.Table.1.selections.txt": TRACK})
    toml = describe('table = ["marks/**/*.txt"]\nmedia = "audio"', 'label = "label"\ngroups = "file"')
    assert {call[0] for call in calls_of(toml)} == {"june/x.wav", "r.2.flac"}
    write({"marks/r.3.txt": TRACK, "marks/x.txt": TRACK})
    with pytest.raises(OpenFarmError, match=r"(?s)2 file.*r\.3\.txt is named after is not there.*could be june/x"):
        read(toml)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("\t1\t1\t2", "\t0\t1\t2", "line 2: '0' is no channel"), ("Annotation", "Note", "no column 'Annotation'")],
)
def test_a_fault_in_one_of_many_tables_names_that_one(old, new, message):
    for name in "ab":
        write({f"{name}.wav": name, f"{name}.txt": selections((1, "S", 1, 1, 2, 0, name))})
    edit(Path("b.txt"), old, new)
    with pytest.raises(OpenFarmError, match=rf"b\.txt.*{message}"):
        read(describe('table = "*.txt"', BY_FILE))


def marked(**tables):
    """Tables of the recording a.wav, each a list of (channel, start, end, label)."""
    write(["a.wav"])
    for name, calls in tables.items():
        rows = [(n, "Spectrogram 1", *call[:3], 100, call[3]) for n, call in enumerate(calls, 1)]
        write({f"a.Table.{name[-1]}.selections.txt": selections(*rows)})
    return describe('table = "*.txt"\nmissing = "?"', BY_FILE)


def test_a_call_that_two_annotators_marked_is_named_with_its_conflicting_labels():
    toml = marked(
        t1=[(1, 1, 2, "food"), (1, 3, 4, "alone"), (1, 5, 6, "food")],
        t2=[(1, 1.2, 2.2, "food"), (1, 3.2, 3.6, "food")],
    )
    warnings = warnings_of(toml).replace("a.Table.", "")
    assert "4 selections mostly overlap another of their recording and channel, in 1.selections.txt, 2.sel" in warnings
    assert (
        "1 pair(s) of overlapping selections differ in Annotation: 'alone' in selection 2 of 1.selections.txt but "
        "'food' in selection 2 of 2.selections.txt. "
    ) in warnings
    assert len(read(toml).records) == 5


@pytest.mark.parametrize("other", [(1, 1.6, 2.6, "food"), (2, 1.1, 2, "food"), (1, 1.1, 2, "?"), (1, 1, 2, "food")])
def test_a_slight_overlap_another_channel_no_label_and_an_exact_copy_are_no_second_marking(other):
    assert "overlap" not in warnings_of(marked(t1=[(1, 1, 2, "food"), (1, 3, 4, "alone")], t2=[other]))


def test_a_pile_of_selections_is_not_paired_in_full():
    calls = [(1, n / 1000, 9 + n / 1000, "ab"[n % 2]) for n in range(500)]
    warnings = warnings_of(marked(t1=calls))
    assert "500 selections mostly overlap" in warnings and "1,984 pair(s)" in warnings


def test_a_dropped_call_is_traced_to_its_selection_and_only_the_warning_names_its_table():
    toml = marked(t1=[(1, 1, 2, "food"), (1, 3, 4, "alone")], t2=[(1, 5, 6, "food"), (2, 7.5, 8, "?")])
    (dropped,) = read(toml).draft.dropped
    assert (dropped.source_path, dropped.detail) == ("a.wav at 7.5 s in channel 2", "selection 2 has no Annotation")
    assert "are left out: selection 2 of a.Table.2.selections.txt." in warnings_of(toml)
