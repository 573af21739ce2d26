import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from benchmarks.near_copies import (
    PICTURE_CHANGES,
    SOUND_CHANGES,
    all_of,
    as_frame,
    as_mp3,
    regain,
    resample,
    shrill_call,
    synthetic_call,
    synthetic_picture,
    trim,
)
from data_contracts.media.audio import Sound, decode_audio
from pipelines.leakage.near_copies import audio_signature, find_pairs, image_signature, search


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pairs_of(items):
    medium, sign = ("audio", audio_signature) if isinstance(items[0], Sound) else ("image", image_signature)
    signatures = [sign(item) for item in items]
    assert None not in signatures
    return list(find_pairs(medium, len(items), signatures.__getitem__))


def planted(count):
    return [(number, count + number) for number in range(count)]


def mp3(sound, _):
    return as_mp3(sound, 64)


@pytest.mark.parametrize("change", [regain, resample, mp3, trim, all_of(resample, trim, regain, mp3)])
def test_a_changed_call_is_paired_with_its_original_alone(change, rng):
    calls = [synthetic_call(rng, rate=16_000) for _ in range(8)]
    assert pairs_of(calls + [change(call, rng) for call in calls]) == planted(8)


@pytest.mark.parametrize(
    ("seconds", "rate", "lowest_hz"),
    [(15, 16_000, 2000), (1, 44_100, 5000), (1, 192_000, 25_000), (120, 8000, 300), (0.3, 96_000, 300)],
)
def test_copies_are_found_at_any_pitch_rate_and_length(seconds, rate, lowest_hz, rng):
    calls = [shrill_call(rng, seconds, rate, lowest_hz) for _ in range(2)]
    assert pairs_of(calls + [regain(trim(call, rng), rng) for call in calls]) == planted(2)


def test_a_copy_may_be_inverted_or_padded(rng):
    call = synthetic_call(rng)
    assert pairs_of([call, Sound(-np.pad(call.samples, 12_345), call.rate)]) == [(0, 1)]


def test_recordings_of_one_hum_are_not_copies(rng):
    times = np.arange(8000) / 8000
    hum = sum(np.sin(2 * np.pi * 200 * order * times) / order for order in range(1, 17)) / 10
    sounds = [Sound((hum + rng.normal(0, 0.002, 8000)).astype(np.float32), 8000) for _ in range(12)]
    assert np.corrcoef(sounds[0].samples, sounds[1].samples)[0, 1] > 0.99
    assert pairs_of(sounds) == []
    # Also if the index proposes them
    first, second = (search.Signature.from_bytes(audio_signature(sound)) for sound in sounds[:2])
    assert not search.sound_similarity(first, search.Signature(first.marks, second.content))


def test_neighbouring_cuts_that_share_a_little_are_not_copies(rng):
    recording = synthetic_call(rng, seconds=3.5).samples
    assert pairs_of([Sound(recording[:16_000], 8000), Sound(recording[12_000:], 8000)]) == []


def test_short_silent_and_flat_items_are_not_judged(rng):
    assert audio_signature(synthetic_call(rng, seconds=0.1)) is None
    assert audio_signature(Sound(np.zeros(8000, np.float32), 8000)) is None
    assert audio_signature(Sound(np.full(44_100, 0.5, np.float32), 44_100)) is None
    assert image_signature(Image.new("RGB", (140, 140), "grey")) is None
    assert image_signature(Image.linear_gradient("L")) is None
    assert image_signature(synthetic_picture(rng, side=8)) is None


@given(
    rate=st.sampled_from([100, 8000, 44_100]),
    seconds=st.floats(0, 0.5),
    clicks=st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.floats(-4, 4)), max_size=3),
)
def test_odd_sounds_raise_no_error_or_warning(rate, seconds, clicks):
    samples = np.zeros(int(rate * seconds) + 1, np.float32)
    for place, height in clicks:
        samples[int(place * len(samples))] = height
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        if signature := audio_signature(Sound(samples, rate)):
            assert find_pairs("audio", 2, lambda _: signature) in ({}, {(0, 1): 1})


@pytest.mark.parametrize(("contrast", "floor"), [(1, 0), (0.1, 0), (0.15, 120)])
def test_a_resized_and_recompressed_picture_is_paired_with_its_original_alone(contrast, floor, rng):
    pictures = [as_frame(synthetic_picture(rng), contrast, floor) for _ in range(20)]
    assert pairs_of(pictures + [PICTURE_CHANGES["both"](picture, rng) for picture in pictures]) == planted(20)


def test_two_subjects_before_one_backdrop_are_not_copies(rng):
    backdrop = synthetic_picture(rng)
    scenes = [backdrop.copy(), backdrop.copy()]
    for scene, left in zip(scenes, (20, 100), strict=True):
        ImageDraw.Draw(scene).ellipse((left, 60, left + 12, 72), "white")
    assert pairs_of(scenes) == []


def test_pairs_do_not_depend_on_the_order_even_in_a_crowd(rng, monkeypatch):
    call = synthetic_call(rng)
    sounds = [trim(call, rng) for _ in range(12)]
    assert len(pairs_of(sounds)) == 66
    monkeypatch.setattr(search, "_MARKS_AT_ONCE", 7)
    assert len(pairs_of(sounds)) == 66
    monkeypatch.setattr(search, "MAX_NEIGHBOURS", 1)
    pairs, order = pairs_of(sounds), rng.permutation(12).tolist()
    assert 11 <= len(pairs) < 66
    assert sorted(tuple(sorted((order[i], order[j]))) for i, j in pairs_of([sounds[at] for at in order])) == pairs


def test_similar_calls_are_seldom_compared_in_full(rng):
    signatures = [audio_signature(synthetic_call(rng)) for _ in range(300)]
    loads = []
    assert find_pairs("audio", 300, lambda item: loads.append(item) or signatures[item]) == {}
    assert len(loads) < 2 * 300 + 20


def test_nothing_has_no_pairs():
    assert find_pairs("image", 0, bytes) == {}


def test_no_slow_library_is_imported():
    code = "import sys, pipelines.leakage.near_copies; print({'scipy', 'librosa', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_real_meows_hold_one_near_copy_and_planted_ones_are_found(real_data, rng):
    with zipfile.ZipFile(real_data("catmeows/dataset.zip")) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".wav"))
        meows = [decode_audio(archive.read(name)) for name in names]
    pairs = pairs_of(meows + [SOUND_CHANGES["all four"](meow, rng) for meow in meows[::11]])
    found = [(i, j) for i, j in pairs if j >= 440 and i == 11 * (j - 440)]
    assert len(found) >= 38
    ((shorter, longer),) = sorted(set(pairs) - set(found))
    assert meows[shorter].samples.tobytes() in meows[longer].samples.tobytes()
