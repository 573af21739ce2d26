"""`make test-live`: the only tests that leave this machine. They read listings and download nothing."""

import pytest

from pipelines.origins.http import new_client
from pipelines.origins.origin import Sites
from pipelines.origins.zenodo import ZenodoRecord
from pipelines.sources import SOURCES
from pipelines.sources.samples import horse_grimace
from pipelines.stages.source import MENDELEY_URL, ZENODO_URL
from tests.servers.repositories import FakeMendeley, FakeZenodo


def differences_from_pins(source, zenodo_url, mendeley_url):
    origin = source.origin
    with new_client() as client:
        listed = origin.list_files(client, Sites(zenodo_url, mendeley_url)).files
    if isinstance(origin, ZenodoRecord):
        md5s = {file.path: file.checksum.digest for file in listed}
        return [pin.name for pin in origin.files if pin.md5 not in (None, md5s[pin.name])]
    crops = sum(origin.needs_content(file.path.rpartition("/")[2]) for file in listed)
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
