import numpy as np
import pytest
import soundfile as sf
from scipy.signal import correlate

from data_contracts.errors import MediaError
from data_contracts.media.audio import decode_audio, open_recording
from data_contracts.media.findings import Finding
from pipelines.sources.samples.laying_hen import mp3, without_length_header
from pipelines.sources.samples.synthesis import call
from tests.media_files import ffmpeg_file, noise, sound_file

RATE = 48_000
CALLS = np.concatenate([call(number, 0.5, RATE, 300 + 90 * number) for number in range(8)])
LONG = noise(shape=(20 * 44_100, 2)) / 32768
KINDS = [
    ("ipod", "aac", False),
    ("ipod", "alac", False),
    ("adts", "aac", False),
    ("webm", "libopus", False),
    ("ogg", "flac", False),
    ("wav", "libmp3lame", False),
    ("mp4", "aac", True),
    ("mov", "pcm_s24le", True),
    ("matroska", "aac", True),
    ("avi", "pcm_s16le", True),
]


@pytest.fixture(scope="module")
def long_mp3():
    return mp3(LONG)


def read(data):
    with open_recording(data) as recording:
        sound, findings = recording.clip([(0, recording.frames)], recording.rate)
    return sound.samples, findings


def lag(samples, part):
    return int(correlate(samples, part, "valid").argmax())


def assert_excerpts_are_slices(source, whole):
    with open_recording(source) as recording:
        assert recording.frames == len(whole)
        for start in np.random.default_rng(0).integers(0, len(whole) - 5000, 12).tolist():
            assert np.array_equal(recording.read(start, 5000, recording.rate), whole[start : start + 5000])


@pytest.mark.parametrize(("format", "codec", "video"), KINDS)
def test_what_phones_and_cameras_record_is_read(format, codec, video):
    samples, findings = read(ffmpeg_file(CALLS, RATE, format, codec, video=video))
    # Some containers do not record the encoder's delay.
    delay = lag(samples, CALLS[RATE : 2 * RATE]) - RATE
    assert 0 <= delay < 0.03 * RATE and 0 <= len(samples) - len(CALLS) < 0.06 * RATE and not findings
    assert np.corrcoef(samples[delay:][: len(CALLS)], CALLS)[0, 1] > 0.9
    assert format != "ipod" or (delay, len(samples)) == (0, len(CALLS))


def test_an_excerpt_of_long_aac_equals_that_slice_of_a_whole_decode():
    data = ffmpeg_file(np.tile(CALLS, 12), RATE)
    assert_excerpts_are_slices(data, decode_audio(data).samples)


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_16", "PCM_24"])
def test_flac_has_the_samples_that_libsndfile_gives(subtype, tmp_path):
    sf.write(path := tmp_path / "long.flac", LONG[:, 0], 44_100, subtype)
    assert_excerpts_are_slices(path, sf.read(path, dtype="float32")[0])


@pytest.mark.parametrize("damage", ["none", "no header", "cut short", "joined", "overwritten"])
def test_seeking_in_a_long_mp3_is_exact(damage, long_mp3):
    data = long_mp3
    data, expected = {
        "none": (data, set()),
        "no header": (without_length_header(data), set()),
        "cut short": (data[:-7777], {Finding.HOLDS_LESS}),
        "joined": (data + data, {Finding.HOLDS_MORE}),
        "overwritten": (data[:200_000] + bytes(300) + data[200_300:], None),
    }[damage]
    whole, findings = read(data)
    assert len(data) > 2**18 and expected in (None, findings)
    assert_excerpts_are_slices(data, whole)


def test_a_long_flac_is_read_as_far_as_it_goes_whatever_its_header_says():
    data = sound_file(LONG[:, 0], 44_100, "FLAC")
    whole = read(data)[0]
    samples, findings = read(data[: len(data) * 2 // 3])
    assert 0.65 < len(samples) / len(whole) < 0.67 and findings == {Finding.HOLDS_LESS}
    assert np.array_equal(samples, whole[: len(samples)])
    for stated, expected in ((0, set()), (9999, {Finding.HOLDS_MORE}), (10**8, {Finding.HOLDS_LESS})):
        samples, findings = read(data[:22] + stated.to_bytes(4, "big") + data[26:])
        assert np.array_equal(samples, whole) and findings == expected


@pytest.mark.parametrize("seconds", [2, 20])
def test_a_flac_that_is_damaged_in_the_middle_is_refused(seconds):
    data = sound_file(LONG[: seconds * 44_100, 0], 44_100, "FLAC")
    middle = len(data) // 2
    with pytest.raises(MediaError, match="damaged"):
        read(data[:middle] + bytes(40) + data[middle + 40 :])


@pytest.mark.parametrize(("options", "start"), [({"delay": 1.0}, 4), ({"drop": range(30, 50)}, 3)])
def test_a_call_keeps_its_time_in_a_video_whose_sound_has_a_gap(options, start):
    samples, findings = read(ffmpeg_file(CALLS, RATE, "matroska", "aac", video=True, **options))
    assert abs(lag(samples, CALLS[3 * RATE : -RATE // 2]) / RATE - start) < 0.03 and findings == {Finding.GAPS}


def test_a_playlist_is_not_followed(tmp_path):
    (tmp_path / "call.mp3").write_bytes(mp3(LONG[:9999]))
    with pytest.raises(MediaError, match="cannot be decoded"):
        decode_audio(b"ffconcat version 1.0\nfile call.mp3\n")
