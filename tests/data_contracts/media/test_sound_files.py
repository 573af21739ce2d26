import io
import struct
from functools import cache

import numpy as np
import pytest
import soundfile as sf
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from data_contracts.errors import MediaError
from data_contracts.media.audio import decode_audio, open_recording, quantize
from tests.media_files import RATE, noise, sound_file

LOSSLESS = [(name, "PCM_16", None) for name in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF")]
LOSSLESS += [("WAV", "PCM_16", "BIG"), ("WAV", "PCM_24", None), ("WAV", "FLOAT", None), ("AIFF", "FLOAT", None)]
CODED = [("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")]
CODED += [("WAV", name) for name in ("PCM_U8", "ULAW", "IMA_ADPCM", "MS_ADPCM", "GSM610")] + [("CAF", "ALAC_16")]
SOUND = noise(shape=6 * RATE) / 32768
TITLE = b"LIST" + struct.pack("<I", 204) + b"INFO" + b"INAM" + struct.pack("<I", 192) + b"moo " * 48


def read(data):
    with open_recording(data) as recording:
        sound, findings = recording.clip([(0, recording.frames)], recording.rate)
    return sound.samples, {finding.name for finding in findings}


@cache
def whole_decode(format, subtype):
    channels = 1 if subtype == "GSM610" else 2
    data = sound_file(noise(shape=(10 * 16_000, channels)) / 32768, 16_000, format, subtype)
    whole = sf.read(io.BytesIO(data), dtype="float32", always_2d=True)[0].mean(axis=1)
    return data, {16_000: whole, 11_025: soxr.resample(whole, 16_000, 11_025)}


@pytest.mark.parametrize(("format", "subtype"), list(dict.fromkeys(kind[:2] for kind in LOSSLESS)) + CODED)
@settings(max_examples=8)
@given(rate=st.sampled_from([16_000, 11_025]), seed=st.integers(0, 99))
def test_an_excerpt_equals_the_same_slice_of_a_whole_decode(format, subtype, rate, seed):
    data, wholes = whole_decode(format, subtype)
    whole, chance = wholes[rate], np.random.default_rng(seed)
    with open_recording(data) as recording:
        for start, count in zip(chance.integers(0, len(whole), 5), chance.integers(1, 2 * rate, 5), strict=True):
            expected = whole[start : start + count]
            assert np.abs(recording.read(int(start), len(expected), rate) - expected).max() < 1e-5


@pytest.mark.parametrize(("format", "subtype", "endian"), [*LOSSLESS, *((*kind, None) for kind in CODED)])
@pytest.mark.parametrize("length", [801, 6 * RATE])
def test_an_honest_file_gets_no_finding(format, subtype, endian, length):
    data = sound_file(SOUND[:length], RATE, format, subtype, endian)
    samples, findings = read(data)
    assert not findings and len(samples) == sf.info(io.BytesIO(data)).frames


@pytest.mark.parametrize(("format", "subtype", "endian"), LOSSLESS)
@pytest.mark.parametrize(
    ("stated", "held", "finding"), [(0, 6, "HOLDS_MORE"), (1, 6, "HOLDS_MORE"), (6, 2, "HOLDS_LESS")]
)
def test_a_header_with_the_wrong_size_loses_no_sound(format, subtype, endian, stated, held, finding, tmp_path):
    header, body = (sound_file(SOUND[: seconds * RATE], RATE, format, subtype, endian) for seconds in (stated, held))
    start = len(body) - held * RATE * {"PCM_16": 2, "PCM_24": 3, "FLOAT": 4}[subtype]
    (tmp_path / "file").write_bytes(header[:start] + body[start:])
    samples, findings = read(tmp_path / "file")
    assert np.array_equal(samples, SOUND[: held * RATE]) and findings == {finding}


@pytest.mark.parametrize(
    "tail", [TITLE, TITLE[:-9], bytes(500), b"TAG" + b"moo" * 41 + b"..", b"abcd\x64\0\0\0" + b"x" * 100]
)
def test_what_follows_the_samples_is_not_taken_for_sound(tail):
    samples, findings = read(sound_file(SOUND) + tail)
    assert np.array_equal(samples, SOUND) and not findings


@pytest.mark.parametrize(("size", "expected"), [(100, {"HOLDS_MORE"}), (10**6, {"HOLDS_LESS"}), (2**32 - 1, set())])
def test_metadata_is_told_from_sound_under_a_wrong_size(size, expected):
    data = sound_file(SOUND)
    samples, findings = read(data[:40] + struct.pack("<I", size) + data[44:] + TITLE)
    assert np.array_equal(samples, SOUND) and findings == expected


@pytest.mark.parametrize(("format", "field"), [("WAV", 4), ("AIFF", 4), ("AIFF", 22), ("RF64", 20), ("RF64", 36)])
@pytest.mark.parametrize("value", [b"\0\0\0\0", b"\0\1\1\0", b"\1\0\0\1"])
def test_the_other_lengths_in_a_header_do_not_count(format, field, value):
    data = sound_file(SOUND, format=format)
    assert np.array_equal(read(data[:field] + value + data[field + 4 :])[0], SOUND)


@pytest.mark.parametrize(
    ("stated", "expected"), [(0, set()), (RATE, {"HOLDS_MORE"}), (4096, {"HOLDS_MORE"}), (10**6, {"HOLDS_LESS"})]
)
def test_a_flac_has_the_length_of_its_frames(stated, expected):
    data = sound_file(SOUND, format="FLAC")
    samples, findings = read(b"ID3\4\0\0\0\0\0\2xx" + data[:22] + stated.to_bytes(4, "big") + data[26:])
    assert np.array_equal(samples, SOUND) and findings == expected


@pytest.mark.parametrize(("format", "subtype"), CODED[:5])
def test_a_file_that_was_cut_short_is_read_as_far_as_it_goes(format, subtype):
    data = sound_file(SOUND, RATE, format, subtype)
    samples, findings = read(data[: len(data) * 2 // 3])
    assert 2 * RATE < len(samples) < 4.3 * RATE and findings == {"HOLDS_LESS"}
    assert format == "MP3" or np.array_equal(samples, read(data)[0][: len(samples)])


def with_last_count(ogg, factor):
    at = ogg.rindex(b"OggS")
    page = bytearray(ogg[at:])
    page[6:14], page[22:26] = struct.pack("<q", int(struct.unpack_from("<q", page, 6)[0] * factor)), bytes(4)
    checksum = 0
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x104C11DB7 if checksum >> 31 else 0)
    return ogg[:at] + page[:22] + struct.pack("<I", checksum) + page[26:]


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("factor", [0.3, 1.5])
def test_an_ogg_with_the_wrong_length_is_refused(subtype, factor):
    data = sound_file(SOUND, RATE, "OGG", subtype)
    assert with_last_count(data, 1) == data
    with pytest.raises(MediaError, match="its stated length"), open_recording(with_last_count(data, factor)):
        pass


@pytest.mark.parametrize("format", ["WAV", "RF64", "AIFF", "AU", "FLAC", "OGG"])
def test_files_joined_end_to_end_are_not_taken_for_the_first(format):
    with pytest.raises(MediaError, match="joined end to end"):
        decode_audio(sound_file(SOUND, format=format) + sound_file(SOUND[::-1], format=format))


@given(st.sampled_from([kind[:2] for kind in LOSSLESS] + CODED[:4]), st.data())
def test_any_damage_gives_a_sound_or_our_error(kind, draws):
    data = sound_file(SOUND[:5000], RATE, *kind)
    at, length = draws.draw(st.integers(0, 120)), draws.draw(st.sampled_from([5, 30, 100, 2000, len(data)]))
    damage = draws.draw(st.binary(max_size=8))
    try:
        assert len(decode_audio((data[:at] + damage + data[at + len(damage) :])[:length]).samples)
    except MediaError as error:
        assert str(error).startswith(("it", "some of its"))


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.7), (0, 1, -1), (1, -1, 1, -1)])
def test_channels_that_cancel_keep_the_call(gains):
    samples, findings = read(sound_file(SOUND[:, None] * gains, subtype="FLOAT"))
    assert np.array_equal(samples, SOUND) and findings == {"OPPOSITE_PHASE"}


@pytest.mark.parametrize("others", [SOUND[::-1, None], np.zeros((len(SOUND), 7)), np.full((len(SOUND), 1), -0.5)])
def test_other_channels_are_mixed(others):
    channels = np.c_[SOUND, others]
    samples, findings = read(sound_file(channels, subtype="FLOAT"))
    assert np.allclose(samples, channels.mean(axis=1), atol=1e-7) and not findings


@pytest.mark.parametrize(
    ("subtype", "gain"),
    [("FLOAT", 5), ("FLOAT", 100), ("FLOAT", 2**15), ("DOUBLE", 2**31), ("FLOAT", 1e-5), ("PCM_32", 1e-4)],
)
def test_the_waveform_survives_any_scale(subtype, gain):
    data = sound_file(SOUND * gain, subtype=subtype)
    stored = quantize(decode_audio(data)).samples
    assert np.corrcoef(stored, SOUND)[0, 1] > 0.99999
    assert read(data)[1] == {"TOO_LOUD" if gain > 1 else "TOO_FAINT"}
    assert gain != 2**15 or np.array_equal(stored, SOUND)
    with open_recording(data) as recording:
        assert np.array_equal(recording.read(100, 3, RATE), decode_audio(data).samples[100:103])


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_a_faint_sound_that_16_bits_hold_keeps_its_level(subtype):
    faint = noise() // 3000 / 32768
    samples, findings = read(sound_file(faint, subtype=subtype))
    assert np.array_equal(samples, faint) and not findings
