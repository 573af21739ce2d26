import shutil

from pipelines.core.home import Home
from tests.pipelines.building import append, build, goat_dataset


def test_a_dropped_item_is_found_in_the_cache_until_that_is_cleaned(workspace):
    toml = goat_dataset(workspace / "goats")
    append(toml.with_name("calls.csv"), "again.wav,upset,G0,Hof Süd 0,1.5")
    shutil.copyfile(toml.parent / "clips/g0_0.wav", toml.parent / "clips/again.wav")
    release = build(toml)
    (content,) = {drop.content_sha256 for drop in release.manifest.dropped}
    cache = Home(release.fetch("manifest.json").parents[3]).cache
    assert cache.find(content).values["content_sha256"] == content
    assert cache.find(release.rows("test")[0].values["content_sha256"]) is None
    shutil.rmtree(cache.folder)
    assert cache.find(content) is None
