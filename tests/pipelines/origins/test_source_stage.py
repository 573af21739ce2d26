"""A folder that holds several datasets, and a repository that is out of reach or states another licence."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pipelines.origins import http
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources import SOURCES
from pipelines.sources.samples import catmeows, dog_pain, horse_grimace, soundwel, ungulate
from pipelines.stages.source import download_source, read_source_dir
from tests.servers.repositories import FakeMendeley, FakeZenodo
from tests.support import NOWHERE

WRITERS = {"catmeows": catmeows, "soundwel": soundwel, "ungulate": ungulate, "horse_grimace": horse_grimace}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    """A folder for each dataset, with a few synthetic files."""
    folders = {name: tmp_path_factory.mktemp("download") for name in [*WRITERS, "dog_pain"]}
    for name, module in WRITERS.items():
        module.write(folders[name], 0.003)
    dog_pain.write(folders["dog_pain"])
    return folders


def names(dataset, folder):
    return sorted(member.name for member in read_source_dir(SOURCES[dataset], folder, True).members)


@pytest.mark.parametrize("dataset", SOURCES)
def test_the_files_of_other_datasets_are_not_taken(dataset, downloads, workspace):
    for name in downloads.keys() - {dataset}:
        shutil.copytree(downloads[name], workspace / "all", dirs_exist_ok=True)
    with pytest.raises(http.SourceUnavailable, match=f"has no files of {dataset}"):
        names(dataset, workspace / "all")
    if dataset in WRITERS:
        alone = workspace / "alone"
        shutil.copytree(downloads[dataset], alone)
        for archive in list(alone.glob("*.zip")):
            archive.rename(archive.with_stem("renamed"))
        shutil.copytree(alone, workspace / "all", dirs_exist_ok=True)
        assert names(dataset, workspace / "all") == names(dataset, alone)


@pytest.mark.parametrize(
    ("dataset", "page"),
    [("catmeows", "zenodo.org/records/4008297"), ("horse_grimace", "data.mendeley.com/datasets/t8rtzcgwxm/3")],
)
def test_a_repository_out_of_reach_is_answered_with_its_page_and_the_ways_round(dataset, page, workspace, monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda seconds: None))
    with pytest.raises(http.SourceUnavailable) as failure:
        download_source(SOURCES[dataset], workspace, NOWHERE, NOWHERE, False)
    assert all(part in str(failure.value) for part in (page, "--source-dir", "--sample"))


def test_a_built_in_source_is_warned_of_another_licence(workspace):
    dogs = replace(SOURCES["dog_pain"], origin=ZenodoRecord(7, (PinnedFile("a.xlsx"),)))
    with FakeZenodo(7, {"a.xlsx": b"a"}) as zenodo, FakeMendeley([("M1_A0.jpg", b"m")]) as mendeley:
        horses = SOURCES["horse_grimace"]
        assert not download_source(horses, workspace / "first", "", mendeley.url, False).warnings
        zenodo.license, mendeley.license = "cc-by-nc-3.0", "CC BY NC 3.0"
        for source in (dogs, horses):
            (warning,) = download_source(source, workspace, zenodo.url, mendeley.url, False).warnings
            assert "licence as cc-by-nc-3.0" in warning
