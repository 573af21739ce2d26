"""Many copies of one clip cost work in proportion to their number, and hide no leak."""

from itertools import combinations

import pytest
from scipy.cluster.hierarchy import DisjointSet

from data_contracts.catalog import CONTRACTS
from data_contracts.media.audio import Sound
from pipelines.core.cache import Cache, CacheEntry
from pipelines.core.draft import Item
from pipelines.leakage.near_copies import audio_signature, find_pairs, search
from pipelines.sources.samples.synthesis import call, random_for
from pipelines.stages.splits.copies import drop_near_copies
from pipelines.stages.splits.groups import Grouping


def near_copies(workspace, clips, sides):
    cache, signatures = Cache(workspace), [audio_signature(Sound(clip, 8000)) for clip in clips]
    items = [Item(str(n), str(n), (), side, {}, f"key{n}", has_signature=True) for n, side in enumerate(sides)]
    for item, signature in zip(items, signatures, strict=True):
        cache.put(item.cache_key, CacheEntry(signature=signature))
    kept, _, listed = drop_near_copies(items, lambda item: item.side, CONTRACTS["catmeows"], cache)
    return {int(item.id) for item in kept}, [tuple(map(int, pair)) for pair in listed.pair_ids], signatures


def crowds(items, pairs):
    linked = DisjointSet(items)
    for one, other in pairs:
        if one in items and other in items:
            linked.merge(one, other)
    return sorted(map(sorted, linked.subsets()))


def test_a_crowd_is_compared_and_listed_once(workspace, monkeypatch):
    compared, similarity = [], search.sound_similarity
    monkeypatch.setattr(search, "sound_similarity", lambda *pair: compared.append(pair) or similarity(*pair))
    clips = [call(0, 0.3, 8000, 400) * (1 - n / 100) for n in range(40)]
    kept, pairs, _ = near_copies(workspace, clips, ["train", "train", "train", "test"] * 10)
    assert kept == set(range(3, 40, 4))
    assert len(pairs) == len(compared) == 39 and crowds(range(40), pairs) == [list(range(40))]


@pytest.mark.parametrize("seed", range(4))
def test_chains_lose_the_same_rows_and_link_the_same_folds_as_with_every_pair(workspace, seed):
    recording = random_for(seed).normal(0, 0.1, 20_000).astype("float32")
    clips = [recording[start : start + 3200] for start in range(0, 16_000, 700)]
    sides = random_for(seed).choice(["train", "test", "unidentified"], len(clips), p=[0.75, 0.1, 0.15]).tolist()
    kept, pairs, signatures = near_copies(workspace, clips, sides)
    every = find_pairs("audio", len(clips), signatures.__getitem__)
    assert set(pairs) < every.keys() < set(combinations(range(len(clips)), 2))
    crossing = {i for pair in every for i, j in (pair, pair[::-1]) if (sides[i], sides[j]) == ("train", "test")}
    assert kept == set(range(len(clips))) - crossing
    for items in (range(len(clips)), {i for i in kept if sides[i] == "train"}):
        assert crowds(items, pairs) == crowds(items, every)


def test_one_clip_under_many_animals_takes_a_step_for_each(monkeypatch):
    steps, leader = [], Grouping._leader
    monkeypatch.setattr(Grouping, "_leader", lambda *args: steps.append(None) or leader(*args))
    items = [Item("same", f"{n}.wav", (f"goat={n}",), None, {}) for n in range(300)]
    grouping = Grouping(items, [], [items], {"goat=7": "train", "goat=8": "test", "goat=9": "test"}, {})
    assert sorted(map(len, grouping.members.values())) == [1, 299] and len(steps) < 10 * 300
