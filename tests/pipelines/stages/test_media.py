import io
from functools import partial

import numpy as np
import pytest
import soundfile as sf

from data_contracts.catalog import catmeows
from data_contracts.errors import OpenFarmError
from data_contracts.media.audio import decode_audio
from data_contracts.releases.manifest import Provenance
from data_contracts.support.files import sha256
from pipelines.core.cache import Cache
from pipelines.core.draft import Draft
from pipelines.core.member import loose_members
from pipelines.core.recipe import Recipe
from pipelines.core.record import Record
from pipelines.stages.media.executors import open_executor
from pipelines.stages.media.prepare_media import prepare_media
from pipelines.stages.records import Parsed

RATE = 8000


def noise(seed=0, shape=RATE):
    return np.random.default_rng(seed).integers(-9000, 9000, shape).astype(np.int16)


def sound_file(samples, rate=RATE, format="WAV", subtype=None):
    buffer = io.BytesIO()
    sf.write(buffer, samples, rate, subtype, format=format)
    return buffer.getvalue()


class Stage:
    """The media stage alone, on files that a test writes."""

    def __init__(self, folder):
        self.folder, self.cache = folder, Cache(folder / "cache")

    def record(self, name, data, groups=(), values=None, **fields):
        (self.folder / name).write_bytes(data)
        return Record(name, groups, values or {}, *loose_members([(name, self.folder / name)]), **fields)

    def run(self, records, contract=catmeows.CONTRACT, **recipe):
        source = Provenance(pins={}, content_sha256="0" * 64, verified=False, synthetic=True)
        parsed = Parsed(Draft(contract, source, len(records), []), records)
        return prepare_media(parsed, Recipe(**recipe), self.cache, self.folder / "scratch", partial(open_executor, 1))[
            0
        ]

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
