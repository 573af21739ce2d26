import io
import zipfile
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from data_contracts.catalog import catmeows, horse_grimace
from data_contracts.errors import OpenFarmError
from data_contracts.media.audio import decode_audio
from data_contracts.releases.manifest import Provenance
from data_contracts.support.files import sha256
from pipelines.core import member, zips
from pipelines.core.cache import Cache
from pipelines.core.draft import Draft
from pipelines.core.member import Member, loose_members, members_of
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.stages.media.executors import open_executor
from pipelines.stages.media.prepare_media import prepare_media
from pipelines.stages.records import Parsed
from tests.media_files import RATE, noise, scene, sound_file, tiff
from tests.video_files import number_on, video_file


class Stage:
    """The media stage alone, on files that a test writes."""

    def __init__(self, folder):
        self.folder, self.cache = folder, Cache(folder / "cache")

    def record(self, name, data, groups=(), values=None, **fields):
        (self.folder / name).write_bytes(data)
        return Record(name, groups, values or {}, *loose_members([(name, self.folder / name)]), **fields)

    def run(self, records, contract=catmeows.CONTRACT, **recipe):
        source = Provenance(pins={}, content_sha256="0" * 64, verified=False, synthetic=True)
        parsed = Parsed(Draft(contract, source, len(records), []), records, [])
        executor = partial(open_executor, 1)
        decoded, self.files_decoded = prepare_media(
            parsed, Recipe(**recipe), self.cache, self.folder / "scratch", executor
        )
        return decoded

    def call(self, name, data, start, **fields):
        recording = sha256(data)[:12]
        groups = () if fields.get("side") else (f"recording={recording}",)
        return self.record(name, data, groups, {"recording": recording}, span=(start, start + 0.3), **fields)

    def pixels(self, item):
        return np.asarray(Image.open(io.BytesIO(self.cache.require(item.cache_key).media["image"])))[..., 0]

    def samples(self, item):
        return decode_audio(self.cache.require(item.cache_key).media["audio"]).samples * 32768


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def test_a_row_takes_its_own_channel(stage):
    stereo = noise(shape=(RATE, 2))
    records = [stage.record("a.wav", sound_file(stereo), channel=channel) for channel in (1, 2, None)]
    left, right, mixed = stage.run(records).items
    assert np.array_equal(stage.samples(left), stereo[:, 0])
    assert np.array_equal(stage.samples(right), stereo[:, 1])
    assert np.array_equal(stage.samples(mixed), np.rint(stereo.mean(axis=1)))
    assert len({left.id, right.id, mixed.id}) == 3
    assert mixed.id == sha256(f"{catmeows.CONTRACT.name} {records[2].media.sha256} None")[:16]


def test_a_channel_that_the_file_lacks_is_named(stage):
    with pytest.raises(OpenFarmError, match=r"a.wav \(the call is in channel 2, but the recording has 1 channel"):
        stage.run([stage.record("a.wav", sound_file(noise()), channel=2)])


def test_findings_name_their_files_also_from_the_cache(stage):
    whole = sound_file(noise(shape=3 * RATE))
    files = {
        "good.wav": whole,
        "stale.wav": sound_file(noise())[:44] + whole[44:],
        "phase.wav": sound_file(np.c_[noise(), -noise()]),
        "loud.wav": sound_file(noise().astype("f"), subtype="FLOAT"),
    }
    records = [stage.record(name, data) for name, data in files.items()]
    decoded = stage.run(records)
    assert [warning.rsplit(": ", 1)[1] for warning in decoded.draft.warnings] == [
        "stale.wav.",
        "phase.wav.",
        "loud.wav.",
    ]
    assert [item.values["duration_sec"] for item in decoded.items] == [3, 3, 1, 1]
    assert "1 source file(s) were turned up or down" in decoded.draft.contract.limits[-1]
    assert set(decoded.items[1].values) <= {column.name for column in decoded.draft.contract.columns}
    assert stage.files_decoded == 4 and stage.run(records) == decoded and stage.files_decoded == 0


def test_a_call_that_is_too_faint_beside_a_loud_one_is_named(stage):
    data = sound_file(np.r_[noise() / 32768, noise() / 1e9], subtype="FLOAT")
    assert not stage.run([stage.call("a.wav", data, 0)]).draft.warnings
    assert "too faint" in stage.run([stage.call("a.wav", data, 1.5)]).draft.warnings[0]


@pytest.mark.parametrize(
    ("pitch", "rumble", "rate", "setting"),
    [
        (50_000, 0, 0, "max_frequency_hz"),
        (50_000, 0.5, 0, "max_frequency_hz"),
        (50_000, 0, 16_000, "excerpt_rate_hz"),
        (900, 0, 0, None),
        (900, 0, 16_000, None),
        (0, 0, 0, None),
    ],
)
def test_a_call_above_what_is_kept_or_drawn_names_the_setting(stage, pitch, rumble, rate, setting):
    turns = 2 * np.pi * np.arange(48_000) / 192_000
    samples = 0.2 * np.sin(pitch * turns) + rumble * np.sin(50 * turns) + noise(shape=len(turns)) / 1e6
    decoded = stage.run([stage.record("bat.wav", sound_file(samples, 192_000))], excerpt_rate_hz=rate)
    assert [warning.rsplit("Raise ")[1] for warning in decoded.draft.warnings] == [f"{setting}: bat.wav."] * bool(
        setting
    )


def thermal(stage, *ranges):
    files = [tiff((low + (high - low) * scene()).astype("f")) for low, high in ranges]
    return stage.run([stage.record(f"{n}.tif", data) for n, data in enumerate(files)], horse_grimace.CONTRACT)


def test_deep_pictures_share_one_scale_which_the_card_states(stage):
    decoded = thermal(stage, (300, 310), (305, 320))
    assert [(stage.pixels(item).min(), stage.pixels(item).max()) for item in decoded.items] == [(0, 128), (64, 255)]
    assert "300 in the files' own unit is black, and 320 is white" in decoded.draft.contract.limits[-1]
    assert not decoded.draft.warnings and stage.files_decoded == 2

    wider = thermal(stage, (300, 310), (305, 320), (300, 351))
    assert stage.pixels(wider.items[0]).max() == 50
    assert wider.items[0].values == decoded.items[0].values, "content must be known again in a later release"


def test_pictures_in_another_unit_are_named(stage):
    assert "one unit: 0.tif." in thermal(stage, (30, 35), (290, 320)).draft.warnings[0]
    with pytest.raises(OpenFarmError, match=r"0.tif \(its values, 30 to 35, would be flat .* 31000 in 1.tif"):
        thermal(stage, (30, 35), (29_000, 31_000))


def between_files(links):
    """Without the names by which a later release knows each sound."""
    return [link for link in links if not link[-1].startswith("sound=")]


def test_a_recording_that_is_saved_twice_is_one_recording(stage):
    samples = noise(shape=9 * RATE)
    files = {
        "a.wav": sound_file(samples),
        "b.flac": sound_file(samples, format="FLAC", subtype="PCM_24"),
        "c.wav": sound_file(samples) + b"LIST\4\0\0\0INFO",
        "other end.wav": sound_file(np.r_[samples[:-1], np.int16(9999)]),
        "silent.wav": sound_file(0 * samples),
        "silent.flac": sound_file(0 * samples, format="FLAC"),
    }
    records = [stage.call(name, data, start) for start, (name, data) in enumerate(files.items())]
    names = [record.values["recording"] for record in records]
    for step in (1, -1):
        decoded = stage.run(records[::step])
        assert between_files(decoded.links) == [tuple(sorted(f"recording={name}" for name in names[:3]))]
        assert [item.values["recording"] for item in decoded.items[::step]] == [min(names[:3])] * 3 + names[3:]
        assert decoded.draft.warnings[0].endswith("a.wav = b.flac = c.wav.")
    apart = stage.run(records[2:])
    assert (
        not between_files(apart.links)
        and not apart.draft.warnings
        and [item.values["recording"] for item in apart.items] == names[2:]
    )


def test_a_recording_is_read_once_for_all_its_calls(stage, monkeypatch):
    files = {f"{seed}.wav": sound_file(noise(seed)) for seed in range(2)}
    records = [stage.call(name, data, start / 100) for start in range(35) for name, data in files.items()]
    reads, read = [], Member.read
    monkeypatch.setattr(Member, "read", lambda member: reads.append(member.name) or read(member))
    assert len(stage.run(records).items) == 70 and sorted(reads) == list(files)


def test_frames_come_from_one_inflation_of_their_video(stage, monkeypatch):
    with zipfile.ZipFile(stage.folder / "films.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.mp4", video_file(np.arange(50) / 25))
    (film,) = members_of(stage.folder / "films.zip", bool)
    inflated, inflate = [], member.inflate
    monkeypatch.setattr(member, "inflate", lambda *args: inflated.append(args) or inflate(*args))
    numbers = np.random.default_rng(0).permutation(50).tolist()
    records = [Record("a.mp4", (), {}, film, span=(number / 25, number / 25)) for number in [*numbers, 75]]

    decoded = stage.run(records, horse_grimace.CONTRACT, video="frame")
    stored = [stage.cache.require(item.cache_key).media["image"] for item in decoded.items]
    assert [number_on(Image.open(io.BytesIO(data))) for data in stored] == numbers
    assert len({item.id for item in decoded.items}) == 50
    assert [drop.detail for drop in decoded.draft.dropped] == ["the frame is at 3 s, but the video lasts 2.00 s"]
    assert len(inflated) == 1
    assert decoded.recipe == {"version": 2, "video": "frame"}


def test_the_default_for_video_is_not_recorded_or_offered(stage):
    assert "video" not in stage.run([stage.record("a.wav", sound_file(noise()))]).recipe
    assert "video" not in Recipe(video="frame").media_settings("image") | Recipe().media_settings("audio")


@pytest.fixture
def long_recordings(stage, monkeypatch):
    """A zip of three files that count as long, and the names of the members as they are inflated."""
    with zipfile.ZipFile(stage.folder / "calls.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for seed in range(3):
            archive.writestr(f"{seed}.wav", sound_file(noise(seed)))
    inflated, inflate = [], zips.inflate
    for module in (member, zips):
        monkeypatch.setattr(module, "SMALL_BYTES", 100)
        monkeypatch.setattr(module, "inflate", lambda zip, info: inflated.append(info.filename) or inflate(zip, info))
    return stage.folder / "calls.zip", inflated


def decode_first_two(stage, members):
    items = stage.run([Record(each.name, (), {}, each) for each in members[:2]]).items
    for seed, item in enumerate(items):
        assert np.array_equal(stage.samples(item), noise(seed))
        assert item.id == sha256(f"{catmeows.CONTRACT.name} {sha256(sound_file(noise(seed)))} None")[:16]
    assert len(items) == 2 and not stage.cache.unpacked.exists()


def test_a_long_recording_is_inflated_once_and_not_at_all_in_a_rebuild(stage, long_recordings):
    path, inflated = long_recordings
    for files_decoded in (2, 0):
        decode_first_two(stage, members_of(path, bool, stage.cache))
        assert sorted(inflated) == ["0.wav", "1.wav", "2.wav"] and stage.files_decoded == files_decoded


def test_an_unpacked_copy_that_is_damaged_or_gone_is_inflated_again(stage, long_recordings):
    path, inflated = long_recordings
    members = members_of(path, bool, stage.cache)
    (stage.cache.unpacked / members[0].sha256).write_bytes(sound_file(noise(9)))
    (stage.cache.unpacked / members[1].sha256).unlink()
    decode_first_two(stage, members)
    assert inflated[3:] == ["0.wav", "1.wav"]


def test_unpacked_copies_take_at_most_a_quarter_of_the_free_space(stage, long_recordings, monkeypatch):
    monkeypatch.setattr(zips.shutil, "disk_usage", lambda _: Mock(free=7 * len(sound_file(noise()))))
    members = members_of(long_recordings[0], bool, stage.cache)
    assert [path.name for path in stage.cache.unpacked.iterdir()] == [members[0].sha256]
    decode_first_two(stage, members)


@pytest.mark.parametrize(("asked", "allowed", "started"), [(0, 3, 3), (0, 64, 8), (16, 3, 3), (16, 64, 16), (2, 3, 2)])
def test_there_are_no_more_workers_than_processors_that_may_be_used(monkeypatch, asked, allowed, started):
    monkeypatch.setattr("joblib.cpu_count", lambda: allowed)
    with open_executor(asked) as executor:
        assert executor._max_workers == started
