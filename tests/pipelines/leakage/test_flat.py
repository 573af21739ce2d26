import numpy as np
import pytest

from data_contracts.media.audio import Sound
from data_contracts.media.features import magnitudes, sound_features
from pipelines.leakage.flat import is_silent, is_silent_row


@pytest.mark.parametrize("offset", [0, 500])
@pytest.mark.parametrize(("steps", "silent"), [(0, True), (2, True), (3, False)])
def test_samples_and_a_row_s_measurements_agree_on_silence(offset, steps, silent):
    sound = Sound(((offset + np.tile([steps, -steps], 400)) / 2**15).astype("float32"), 8000)
    assert is_silent(sound.samples) == is_silent_row(sound_features(sound, magnitudes(sound))) == silent
