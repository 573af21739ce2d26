import io
import zipfile

import numpy as np
import pytest
import soundfile as sf
import soxr
from hypothesis import given
from hypothesis import strategies as st

from data_contracts.errors import MediaError
from data_contracts.media.audio import Sound, clip_windows, decode_audio, encode_wav, open_recording, pad
from data_contracts.media.features import mel_power, sound_features
from pipelines.sources.samples.laying_hen import RATE, mp3, without_length_header
from pipelines.sources.samples.synthesis import call, wav, with_padding_chunk


def half_silence_half_noise(seconds, rate=RATE):
    noise = np.random.RandomState(0).normal(0, 0.15, (seconds * rate, 2)).astype(np.float32)
    noise[len(noise) // 2 :] = 0
    return noise


@pytest.fixture(scope="module")
def variable_mp3():
    return mp3(half_silence_half_noise(12))


def excerpt(source, seconds, rate):
    with open_recording(source) as recording:
        windows = clip_windows(recording.length_at(rate), int(seconds * rate), "even_windows")
        return windows, [recording.read(start, count, rate) for start, count in windows]


def test_depth_and_header_do_not_change_the_sound():
    tone = np.rint(np.sin(np.arange(9600) / 10) * 16000).astype(np.float32) / 32768
    extensible = io.BytesIO()
    sf.write(extensible, tone, 96_000, "PCM_24", format="WAVEX")
    files = [
        wav(tone, 96_000),
        wav(tone, 96_000, "FLOAT"),
        extensible.getvalue(),
        with_padding_chunk(wav(tone, 96_000)),
    ]
    sounds = [decode_audio(data) for data in files]
    assert len({encode_wav(sound) for sound in sounds}) == 1
    assert all(sound.rate == 96_000 and np.array_equal(sound.samples, tone) for sound in sounds)
    assert len(encode_wav(sounds[1])) == 44 + 2 * len(tone)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cannot be decoded"),
        (b"<html>Not found</html>", "cannot be decoded"),
        (wav(np.zeros(0, np.float32), 8000), "no samples"),
        (wav(np.full(10, np.nan, np.float32), 8000, "FLOAT"), "not numbers"),
    ],
)
def test_what_is_no_sound_is_refused(data, cause):
    with pytest.raises(MediaError, match=cause):
        decode_audio(data)


def test_features_of_a_real_meow_match_the_published_ones(real_data):
    with zipfile.ZipFile(real_data("catmeows/dataset.zip")) as archive:
        sound = decode_audio(archive.read("dataset/F_BRI01_MC_FI_SIM01_103.wav"))
    assert len(sound.samples) == 12137
    assert sound_features(sound) == {
        "duration_sec": 1.517125,
        "rms_energy": 0.0170603,
        "peak_abs_amplitude": 0.1219177,
        "zero_crossing_rate": 0.3656065,
        "spectral_centroid_hz": 1622.383,
    }


def test_silence_has_finite_features():
    assert set(sound_features(Sound(np.zeros(1, np.float32), 1)).values()) == {0, 1}


@pytest.mark.parametrize(("rate", "window", "max_hz"), [(8000, 256, 4000), (44_100, 1024, 16_000)])
@pytest.mark.slow
def test_mel_power_equals_librosa(rate, window, max_hz):
    import librosa

    samples = call("mel", 3, rate, 500)
    expected = librosa.feature.melspectrogram(
        y=samples.astype(np.float64), sr=rate, n_fft=window, hop_length=window // 4, n_mels=128, fmax=max_hz
    )
    found = mel_power(Sound(samples, rate), window=window, hop=window // 4, bands=128, max_hz=max_hz)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_even_windows_of_the_published_hen_recording():
    length = -(-46_765_487 * 160 // 441)
    assert clip_windows(length, 240_000, "even_windows") == [
        (start, 48_000) for start in (1672707, 5066121, 8459535, 11852949, 15246363)
    ]
    assert clip_windows(length, 240_000, "center") == [((16_967_071 - 240_000) // 2, 240_000)]
    assert clip_windows(length, 240_000, "start") == [(0, 240_000)]


@given(st.integers(1, 10**6), st.integers(-1, 10**6), st.sampled_from(["start", "center", "even_windows"]))
def test_windows_lie_inside_and_add_up(length, limit, strategy):
    windows = clip_windows(length, limit, strategy)
    assert all(0 <= start <= start + count <= length for start, count in windows)
    assert sum(count for _, count in windows) == (min(length, limit) if limit > 0 else length)


def test_padding_centres_and_never_shortens():
    sound = Sound(np.ones(2, np.float32), 10)
    assert pad(sound, 0.5).samples.tolist() == [0, 1, 1, 0, 0]
    assert pad(sound, 0.1).samples.tolist() == [1, 1]


@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
def test_an_mp3_excerpt_equals_the_same_windows_of_a_whole_decode(mode, tmp_path):
    path = tmp_path / "recording.mp3"
    path.write_bytes(mp3(np.stack([call(side, 14, RATE, 440) for side in "LR"], axis=1), mode=mode))
    whole = decode_audio(path).samples
    np.testing.assert_allclose(whole, sf.read(path, dtype="float32")[0].mean(axis=1), atol=1e-5)
    for rate, expected, tolerance in ((RATE, whole, 1e-7), (16_000, soxr.resample(whole, RATE, 16_000), 1e-5)):
        for (start, count), samples in zip(*excerpt(path, 5, rate), strict=True):
            np.testing.assert_allclose(samples, expected[start : start + count], atol=tolerance)


def test_an_mp3_without_its_length_header_matches_its_twin_but_for_a_shift(variable_mp3):
    damaged = without_length_header(variable_mp3)
    assert abs(sf.info(io.BytesIO(damaged)).duration - 12) > 2, "the decoder alone should be misled"
    intact, repaired = decode_audio(variable_mp3).samples, decode_audio(damaged).samples
    assert abs(len(repaired) - len(intact)) < 0.1 * RATE
    shift = min(range(2304), key=lambda shift: np.abs(repaired[RATE + shift :][:200] - intact[RATE:][:200]).sum())
    for (start, count), samples in zip(*excerpt(damaged, 2, RATE), strict=True):
        np.testing.assert_allclose(samples, intact[start - shift : start - shift + count], atol=1e-6)


def test_a_truncated_mp3_has_the_length_of_what_is_there(variable_mp3):
    assert 2 < decode_audio(variable_mp3[: len(variable_mp3) // 2]).seconds < 4


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000])
def test_frames_are_counted_past_tags_at_every_mpeg_version(rate):
    data = without_length_header(mp3(half_silence_half_noise(4, rate)[:, 0], rate))
    tag = b"ID3\x04\0\0\0\0\x02\0" + b"\xff\xfb\x90\x00" * 64
    assert decode_audio(tag + data + b"TAG" + bytes(125)).seconds == pytest.approx(4, abs=0.3)


@given(st.data())
def test_any_damage_to_an_mp3_gives_a_sound_or_our_error(variable_mp3, data):
    cut = data.draw(st.integers(0, 4000))
    damaged = (
        variable_mp3[:cut] + data.draw(st.binary(max_size=50)) + variable_mp3[cut + 9 : data.draw(st.integers(0, 9000))]
    )
    try:
        assert 0 < decode_audio(damaged).seconds < 12
    except MediaError as error:
        assert str(error).startswith("it")
