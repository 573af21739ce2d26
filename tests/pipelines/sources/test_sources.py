"""Each source at its real size or on its real files, and with its traps."""

import json
import shutil
import zipfile
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.catalog.soundwel import group_of
from data_contracts.media.images import decode_image
from data_contracts.releases.manifest import Drop
from data_contracts.releases.release import open_folder
from data_contracts.tables.table import read_table_file
from pipelines.core.member import Member
from pipelines.core.record import Record
from pipelines.sources import SOURCES
from pipelines.sources import soundwel as soundwel_source
from pipelines.sources.samples import catmeows, dog_pain, horse_grimace, laying_hen, soundwel, ungulate
from pipelines.sources.samples.synthesis import write_zip
from tests.media_files import noise, png, sound_file
from tests.pipelines.building import build, card, cli, refused, values
from tests.servers.repositories import FakeMendeley, FakeZenodo


def sizes(release):
    return {split: entry.rows for split, entry in release.manifest.splits.items()}


def reasons(release):
    return Counter(drop.reason for drop in release.manifest.dropped)


def held_out_shares(release, column):
    train, test = (Counter(values(release, split, column)) for split in ("train_raw", "test_raw"))
    return {value: test[value] / rows for value, rows in (train + test).items()}


def tiny_picture(seed):
    return png(noise(seed, (4, 4, 3)).astype("u1"))


def parse_names(dataset, *names):
    return list(SOURCES[dataset].parse([Member(name, "0" * 64, 0, None) for name in names]))


def test_real_catmeows_is_released_whole_with_owners_held_out(real_catmeows):
    release = open_folder(real_catmeows)
    assert release.manifest.source.verified and not release.synthetic
    assert sizes(release)["train_raw"] + sizes(release)["test_raw"] == 440
    for column, distinct in (("owner_id", 11), ("cat_id", 21)):
        shares = held_out_shares(release, column)
        assert len(shares) == distinct and set(shares.values()) == {0, 1}
    assert all(abs(share - 0.25) <= 0.08 for share in held_out_shares(release, "context").values())
    assert len(set(values(release, "test_raw", "owner_id"))) >= 4


def test_real_catmeows_has_one_id_by_every_route_and_with_any_workers(real_catmeows, real_data, workspace, monkeypatch):
    archive = real_data("catmeows/dataset.zip")
    shutil.unpack_archive(archive, workspace / "unpacked")
    # `real_catmeows` was decoded from the zip, by a worker for each processor.
    assert build("catmeows", "--source-dir", "unpacked", "--workers", 1).release_id == real_catmeows.name
    with FakeZenodo(4008297, {"dataset.zip": archive.read_bytes()}) as zenodo:
        monkeypatch.setenv("OPENFARM_ZENODO_URL", zenodo.url)
        assert build("catmeows").release_id == real_catmeows.name and zenodo.downloads


def test_other_files_are_refused_unless_allowed_and_then_marked(workspace):
    catmeows.write(workspace, 0.05)
    assert "--allow-unverified" in refused("catmeows", "--source-dir", workspace)
    release = build("catmeows", "--source-dir", workspace, "--allow-unverified")
    assert not release.manifest.source.verified and "**UNVERIFIED.**" in card(release)
    assert "SIM10" not in release.manifest.sides


def test_a_few_odd_items_are_dropped_and_many_stop_the_build(workspace):
    catmeows.write(workspace, 0.1)
    with zipfile.ZipFile(workspace / "dataset.zip", "a") as archive:
        archive.writestr("stray.wav", b"x")
        archive.writestr("B_ODD01_EU_FN_OWN01_101.wav", b"no sound")
    args = ("catmeows", "--source-dir", workspace, "--allow-unverified")
    assert reasons(build(*args)) == {"unparsed": 1, "undecodable": 1}
    with zipfile.ZipFile(workspace / "dataset.zip", "a") as archive:
        for number in range(2):
            archive.writestr(f"B_ODD01_EU_FN_OWN01_20{number}.wav", f"no sound {number}")
    message = refused(*args)
    assert "more than 5%" in message and "stray.wav" in message


@pytest.mark.slow
def test_the_real_soundwel_key_splits_within_its_targets(real_data, workspace):
    key = shutil.copy(real_data(f"soundwel/{soundwel_source.KEY}"), workspace)
    names = read_table_file(workspace / key, ["Audio Filename"]).column("Audio Filename")
    # The split depends on the key alone, so the media are as small as can be.
    sounds = {name: sound_file(noise(number, 16)) for number, name in enumerate(names)}
    pictures = dict.fromkeys((f"{name}_spec.png" for name in names), tiny_picture(0))
    write_zip(workspace / soundwel_source.ARCHIVE, (sounds | pictures).items())
    release = build("soundwel", "--source-dir", workspace)
    assert release.manifest.source.verified and sizes(release)["unidentified"] == 737
    assert sizes(release)["train_raw"] + sizes(release)["test_raw"] == 6887 - 737
    groups = held_out_shares(release, "group_id")
    assert len(groups) == 98 and set(groups.values()) == {0, 1}
    assert sum(0 < share < 1 for share in held_out_shares(release, "Context Category").values()) == 16
    for column in ("Valence", "Type", "Age Category"):
        assert all(abs(share - 0.2) <= 0.03 for share in held_out_shares(release, column).values())
    assert set(values(release, "unidentified", "Type")) == {None}


@pytest.mark.slow
def test_real_soundwel_calls_build_without_their_pictures_or_the_unidentified_calls(real_soundwel):
    release = open_folder(real_soundwel)
    assert reasons(release).keys() == {"not_supplied"} and "unidentified" not in release.splits
    assert "every spectrogram was drawn from its sound" in card(release) and not release.manifest.source.verified
    assert "Sites that hold only one class of soundwel_valence: IASPB (Positive), IASPC (Negative)" in card(release)
    assert "--allow-unverified" in refused("soundwel", "--source-dir", real_soundwel.parents[3] / "source")


def test_if_one_of_the_authors_pictures_is_missing_all_are_drawn(workspace):
    soundwel.write(workspace, 0.005)
    shutil.unpack_archive(workspace / soundwel_source.ARCHIVE, workspace)
    (workspace / soundwel_source.ARCHIVE).unlink()

    def picture_sizes():
        release = build("soundwel", "--source-dir", workspace, "--allow-unverified")
        return {decode_image(row.media("spectrogram")).size for row in release.rows("train_raw")}

    assert picture_sizes() == {(56, 42)}
    next(workspace.glob("*/*.png")).unlink()
    assert picture_sizes() == {(512, 384)}


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("ETHZETHZPositivePositivepig1510.wav", "ETHZ-15"),
        ("ETHZETHZIsolationIsolationpigX1.wav", "ETHZ-X"),
        ("FBNFBNIsolation03032014VT13HFm1.wav", "FBN-13"),
        ("IASPIASPIsolationIsolSow2Pig91.wav", "IASP-2"),
        ("IASPIASPBacktests02p0101hflow06.wav", "IASP-2"),
        ("NMBUNMBUBarrenPair2barrenTrail1LFm001notsure.wav", "NMBU-2"),
        ("NMBUNMBUTransit (737).wav", "NMBU-Transit"),
        ("pig15.wav", None),
    ],
)
def test_soundwel_groups(name, group):
    assert group_of(name) == group


def test_without_a_checksum_a_folder_must_have_the_counts_and_a_download_says_if_it_has_not(workspace, monkeypatch):
    soundwel.write(workspace, 0.005)
    assert "not 4,572" in refused("soundwel", "--source-dir", workspace)
    assert not build("soundwel", "--source-dir", workspace, "--allow-unverified").manifest.source.verified
    files = {name: (workspace / name).read_bytes() for name in (soundwel_source.KEY, soundwel_source.ARCHIVE)}
    with FakeZenodo(8252482, files) as zenodo:
        monkeypatch.setenv("OPENFARM_ZENODO_URL", zenodo.url)
        done = cli("build", "soundwel", "--workers", 1)
    assert done.status == 0 and "built, verified" in done.out and "differ from the published ones" in done.err


def test_a_dog_workbook_with_the_real_header_and_totals(real_data, workspace):
    header = json.loads(real_data("dog/header.json").read_bytes())
    assert len(header) == len(dog_pain.HEADER) == 77
    dog_pain.write(workspace, header=header)
    release = build("dog_pain", "--source-dir", workspace, "--allow-unverified")
    assert sizes(release) == {"train_raw": 441, "test_raw": 116, "train": 68, "test": 18}
    assert (release.manifest.rows_in, len(release.manifest.sides), reasons(release)) == (594, 175, {"unlabelled": 37})


def test_dog_cells_and_labels(sample_releases):
    release = open_folder(sample_releases["dog_pain"])
    rows = [row.values for row in release.rows("train_raw")]
    assert {(row["pain_type"], row["aww_category"], row["pain_bucket"]) for row in rows} == {
        ("no pain", "Neutral_Resting", "No_Pain"),
        ("No pain", "Neutral_Resting", "No_Pain"),
        ("acute, somatic", "Negative_Nociceptive", "Acute_Pain"),
        ("acute, inflammatory, visceral", "Negative_Nociceptive", "Acute_Pain"),
        ("chronic, orthopedic", "Negative_Nociceptive", "Chronic_Pain"),
        ("neuropathic", "Negative_Nociceptive", "Neuropathic_Pain"),
    }
    assert {row["estimated_severity"] for row in rows} == {"", "10", "60", "20-30"}
    assert {row["neurologic_exam"] for row in rows} == {""} and any(row["patient_type"] for row in rows)
    assert "\n0 rows have" not in card(release) and "rows have the same prompt" in card(release)


@pytest.mark.slow
def test_a_horse_listing_with_the_real_counts_through_mendeley_and_as_a_zip(workspace, monkeypatch):
    monkeypatch.setattr(horse_grimace, "_crop", tiny_picture)
    with FakeMendeley(horse_grimace.members(1)) as mendeley:
        monkeypatch.setenv("OPENFARM_MENDELEY_URL", mendeley.url)
        release = build("horse_grimace")
        assert (len(mendeley.files), len(mendeley.downloads)) == (5330, 3812)
    assert reasons(release) == {"copy": 1035, "not_a_crop": 480}
    assert [sizes(release)[split] for split in ("train_raw", "test_raw", "test")] == [3812 - 916, 916, 279]
    assert set(values(release, "test_raw", "horse_id")) == {"M6", "M7"}
    (workspace / "browser").mkdir()
    with zipfile.ZipFile(workspace / "browser/download.zip", "w") as archive:
        for path, data in mendeley.files:
            archive.writestr(f"any folder/{path}", data)
    assert build("horse_grimace", "--source-dir", "browser").release_id == release.release_id


def test_hen_excerpts_record_their_windows(sample_releases):
    release = open_folder(sample_releases["laying_hen"])
    rows = [row.values for split in ("train_raw", "test_raw") for row in release.rows(split)]
    assert len({row["group_id"] for row in rows}) == 22
    assert {(row["sample_rate_hz"], row["channels"], row["source_channels"]) for row in rows} == {(16_000, 1, 2)}
    long = next(row for row in rows if row["source_duration_sec"] == 16)
    starts = [window["start_sec"] for window in json.loads(long["excerpt_windows_sec"])]
    assert (long["duration_sec"], long["excerpt_strategy"]) == (15, "even_windows")
    assert starts == pytest.approx([0.1, 3.3, 6.5, 9.7, 12.9], abs=1e-4)


def test_hen_names_give_the_published_counts():
    names = [path.split("/")[-1] for path in laying_hen.member_paths(1)]
    records = parse_names("laying_hen", *names)
    assert Counter(record.values["stress_context"] for record in records) == SOURCES["laying_hen"].expected
    assert sum(record.values["stress_binary"] == "stress_response" for record in records) == 35
    assert not SOURCES["laying_hen"].wants("Sample Audio File Ctrl_W5_D1_PoS_4.mp3")


@pytest.mark.slow
def test_ungulates_with_the_real_duplicate_structure(workspace, monkeypatch):
    monkeypatch.setattr(ungulate, "call", lambda recording, *_: noise(recording, 16))
    ungulate.write(workspace, 1)
    small_pictures = ("--set", "spectrogram_width=256", "--set", "spectrogram_height=224")
    release = build("ungulate", "--source-dir", workspace, "--allow-unverified", *small_pictures)
    calls, copies = ungulate.calls(1), defaultdict(list)
    for call in calls:
        copies[call.recording].append(call)
    conflicting = {number for number, same in copies.items() if len({call.valence for call in same}) > 1}
    assert (len(calls), sum(len(same) > 1 for same in copies.values()), len(conflicting)) == (3181, 196, 11)

    kept = [
        calls[int(path.removesuffix(".wav").split("-")[-1])].recording
        for split in ("train_raw", "test_raw", "pig_family_heldout")
        for path in values(release, split, "source_path")
    ]
    assert sorted(kept) == sorted(copies.keys() - conflicting)
    assert max(map(len, release.manifest.merged.values())) == 31 and len(release.manifest.sides) == 168
    assert set(values(release, "pig_family_heldout", "species")) == {"Pig", "Wild boar"}
    assert sum("Przewalski's horse" in values(release, split, "species") for split in ("train", "test")) < 2
    assert "for lack of a class there: Przewalski's horse" in card(release)


@given(
    st.sampled_from(["catmeows", "horse_grimace", "laying_hen", "ungulate"]),
    st.lists(
        st.text(max_size=3)
        | st.sampled_from(["M1_A0", "Ctrl_W1_D1_PrS", "1-Cow-X-Positive-", ".wav", ".mp3", "9" * 5000])
    ),
)
def test_any_file_name_gives_a_record_or_a_drop(dataset, parts):
    (entry,) = parse_names(dataset, "".join(parts))
    assert isinstance(entry, Record | Drop) and entry.source_path == "".join(parts)
    assert group_of("IASPIASPx1" + "".join(parts)).startswith("IASP-1")
