import numpy as np

from data_contracts.media.audio import Sound
from data_contracts.media.features import magnitudes


def test_the_spectrum_of_any_length_is_that_of_a_plain_fft():
    random = np.random.default_rng(0)
    for length in [*range(1, 300), *random.integers(300, 90_000, 20)]:
        samples = random.uniform(-1, 1, length).astype(np.float32)
        expected = np.abs(np.fft.rfft(samples.astype(np.float64)))
        np.testing.assert_allclose(magnitudes(Sound(samples, 8000)), expected, rtol=0, atol=1e-11)
