"""`make test-live`: the only tests that leave this machine. They read listings and download nothing."""

import pytest

from pipelines.origins.http import new_client
from pipelines.origins.mendeley import list_version
from pipelines.origins.zenodo import ZenodoRecord, list_record
from pipelines.sources import SOURCES
from pipelines.sources.samples import horse_grimace
from pipelines.stages.source import MENDELEY_URL, ZENODO_URL
from tests.servers.repositories import FakeMendeley, FakeZenodo


def differences_from_pins(source, zenodo_url, mendeley_url):
    origin = source.origin
    with new_client() as client:
        if isinstance(origin, ZenodoRecord):
            listed = list_record(client, zenodo_url, origin).by_name
            return [pin.name for pin in origin.files if pin.md5 not in (None, listed[pin.name].md5)]
        crops = sum(origin.needs_content(file.filename) for file in list_version(client, mendeley_url, origin)[0])
        return [] if crops == sum(source.expected.values()) else [f"{crops} crops"]


@pytest.mark.live
@pytest.mark.parametrize("name", SOURCES)
def test_the_real_listing_agrees_with_the_pins(name):
    assert differences_from_pins(SOURCES[name], ZENODO_URL, MENDELEY_URL) == []


def test_the_live_check_notices_a_difference():
    with (
        FakeZenodo(4008297, {"dataset.zip": b"other"}) as zenodo,
        FakeMendeley(horse_grimace.members(0.001)) as mendeley,
    ):
        assert differences_from_pins(SOURCES["catmeows"], zenodo.url, mendeley.url) == ["dataset.zip"]
        assert differences_from_pins(SOURCES["horse_grimace"], zenodo.url, mendeley.url) == ["19 crops"]
