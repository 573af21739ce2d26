"""Lists the faults that a file can have and still be used. A build warns of each."""

from enum import Enum


class Finding(Enum):
    """Names a fault. Its value completes a sentence that begins like "3 file(s)"."""

    HOLDS_MORE = "hold more sound than their header states, and all of it was read. Listen to their ends"
    HOLDS_LESS = "hold less sound than their header states, and what is there was read. They may have been cut short"
    GAPS = "have gaps or damaged stretches, which were read as silence so that later calls keep their times"
    OPPOSITE_PHASE = "have channels that cancel each other when mixed, so one channel was kept"
    TOO_LOUD = "have samples beyond full scale, and were turned down so as not to clip"
    TOO_FAINT = "are too faint for 16 bits, and were turned up"
    DISTORTED = (
        "give a clip that is too faint or too loud for 16 bits to keep its waveform. Export them at another gain"
    )
    ABOVE_RATE = "lose most of their sound at the sample rate that is asked for. Raise excerpt_rate_hz"
    ABOVE_SPECTROGRAM = (
        "have their call above the top of the spectrogram, which does not show it. Raise max_frequency_hz"
    )
    FEW_LEVELS = "keep few levels on the scale that all deep pictures share. Check that all are in one unit"
