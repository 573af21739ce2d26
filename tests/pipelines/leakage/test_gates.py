"""Each gate refuses a broken release: through the function, through `verify`, and through the last asset alone."""

import shutil
from dataclasses import replace

import dagster as dg
import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.near_copies import synthetic_call
from data_contracts.media.audio import Sound, encode_wav
from data_contracts.releases.manifest import NearCopies
from data_contracts.releases.release import open_folder
from pipelines.core.draft import Divided
from pipelines.core.home import Home
from pipelines.leakage import gates
from pipelines.leakage.giveaway import giveaway_score
from pipelines.orchestration.assets import dataset_assets
from pipelines.orchestration.outputs import load_output, save_output, stored_path
from pipelines.orchestration.resources import default_resources
from pipelines.sources.user_dataset import user_source
from pipelines.stages.release import make_release as stage
from pipelines.stages.release import shards
from pipelines.stages.splits import split_items
from tests.pipelines.building import build, cli, goat_dataset


@pytest.fixture(scope="module")
def goats(tmp_path_factory):
    """A TOML file, the home whose cache holds its media, and the saved result of its splits stage."""
    folder = tmp_path_factory.mktemp("goats")
    toml = goat_dataset(folder, goats=12, calls=6, top="test_share = 0.33")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENFARM_HOME", str(folder / "home"))
        assets = dataset_assets(user_source(toml))
        result = dg.materialize(assets[:4], resources=default_resources(workers=1))
    (splits,) = result.asset_materializations_for_node("goat_calls__splits")
    return toml, folder / "home", stored_path(splits)


@pytest.fixture(scope="module")
def released(goats, tmp_path_factory):
    """A folder whose home and lock file hold the sound release."""
    folder = tmp_path_factory.mktemp("released")
    shutil.copytree(goats[1] / "cache", folder / "home/cache")
    stage.make_release(load_output(goats[2], Divided), Home(folder / "home"), folder / "openfarm.lock")
    return folder


def change(divided, row_id, **values):
    for rows in divided.splits.values():
        for row in rows:
            if row.id == row_id:
                row.values.update(values)


def share(column):
    def damage(divided):
        change(divided, divided.splits["test"][0].id, **{column: divided.splits["train"][0].values[column]})
        return divided.splits["test"][0].id

    return damage


def share_audio_under_another_hash(divided):
    row = next(row for row in divided.splits["test_raw"])
    for rows in divided.splits.values():
        rows[:] = [replace(r, cache_key=divided.splits["train"][0].cache_key) if r.id == row.id else r for r in rows]
    return row.id


def unknown_label(divided):
    change(divided, divided.splits["test"][0].id, valence="bored")
    return divided.splits["test"][0].id


def lose_a_row(divided):
    lost = divided.splits["train"][0].id
    divided.splits["train_raw"] = [row for row in divided.splits["train_raw"] if row.id != lost]
    return lost


def unbalance(divided):
    divided.splits["test"].pop()
    return "not balanced"


def lose_a_class(divided):
    divided.splits["test"] = [row for row in divided.splits["test"] if row.values["valence"] == "calm"]
    return "upset"


def age_tells_the_label(divided):
    for number, row in enumerate(divided.splits["train_raw"] + divided.splits["test_raw"]):
        change(divided, row.id, age=number / 1000 + (row.values["valence"] == "calm"))
    return "age alone"


def forget_a_drop(divided):
    object.__setattr__(divided.draft, "rows_in", divided.draft.rows_in + 1)
    return "73 rows came in"


def in_two_folds(divided):
    first = divided.splits["train_raw"][0]
    return first, next(row for row in divided.splits["train_raw"] if row.values["fold_id"] != first.values["fold_id"])


def share_between_folds(column):
    def damage(divided):
        one, other = in_two_folds(divided)
        change(divided, one.id, **{column: other.values[column]})
        return one.id

    return damage


def near_copy_between_folds(divided):
    one, other = in_two_folds(divided)
    listed = NearCopies(pairs=((one.source_path, other.source_path),), pair_ids=((one.id, other.id),))
    object.__setattr__(divided, "near_copies", listed)
    return f"near copies {one.id} and {other.id}"


def train_on_the_test_fold(divided):
    for row in divided.splits["train_raw"]:
        change(divided, row.id, fold_id=row.values["fold_id"] - 1)
    return "does not fit that split"


DAMAGE = [
    ("folds_held_out", share_between_folds("fold_id")),
    ("folds_held_out", share_between_folds("goat")),
    ("folds_held_out", share_between_folds("content_sha256")),
    ("folds_held_out", near_copy_between_folds),
    ("folds_held_out", train_on_the_test_fold),
    ("groups_held_out", share("group_id")),
    ("groups_held_out", share("goat")),
    ("content_held_out", share("content_sha256")),
    ("content_held_out", share_audio_under_another_hash),
    ("schema_holds", unknown_label),
    ("rows_add_up", forget_a_drop),
    ("balanced_subsets", lose_a_row),
    ("balanced_subsets", unbalance),
    ("classes_on_both_sides", lose_a_class),
    ("no_field_gives_label_away", age_tells_the_label),
]


def test_every_gate_is_shown_failing():
    assert {gate for gate, _ in DAMAGE} | {"files_intact"} == set(gates.GATES)


@pytest.mark.parametrize(("gate", "damage"), DAMAGE)
def test_a_broken_draft_is_refused_even_by_the_last_asset_alone(goats, released, workspace, gate, damage):
    toml, home, saved = goats
    shutil.copytree(released, workspace, dirs_exist_ok=True)
    (good,) = (workspace / "home/releases/goat_calls").iterdir()
    lock = (workspace / "openfarm.lock").read_bytes()
    divided = load_output(saved, Divided)
    named = damage(divided)
    save_output(workspace / "home/divided", divided)
    with dg.DagsterInstance.ephemeral() as instance:
        instance.report_runless_asset_event(
            dg.AssetMaterialization(["goat_calls", "splits"], metadata={"path": workspace / "home/divided"})
        )
        result = dg.materialize(
            dataset_assets(user_source(toml)),
            selection="goat_calls/release",
            instance=instance,
            resources=default_resources(),
            raise_on_error=False,
        )

    assert not result.success and not result.get_asset_materialization_events()
    failed = {check.check_name: check for check in result.get_asset_check_evaluations() if not check.passed}
    assert named in str(failed[gate].metadata)
    assert (workspace / "openfarm.lock").read_bytes() == lock
    assert list(good.parent.iterdir()) == [good]

    stage._write_files(divided, Home(home).cache, workspace / "smuggled")
    done = cli("verify", workspace / "smuggled")
    assert done.status == 1 and gate in done.err and named in done.err


def test_the_gates_take_the_list_of_near_copies_as_given_and_the_audit_searches_again(workspace, monkeypatch):
    toml, random = goat_dataset(workspace), np.random.default_rng(0)
    shared = synthetic_call(random, seconds=1.5)
    for goat in range(8):
        noisy = shared.samples + random.normal(0, 1e-3, len(shared.samples)).astype(np.float32)
        (workspace / f"clips/g{goat}_0.wav").write_bytes(encode_wav(Sound(noisy, shared.rate)))
    monkeypatch.setattr(split_items, "drop_near_copies", lambda items, *_: (list(items), [], NearCopies()))
    assert cli("build", toml).status == 0
    assert cli("verify", "goat_calls").status == 0
    audit = cli("audit", "goat_calls")
    assert audit.status == 1 and "near" in audit.out


def test_a_file_damaged_while_staged_is_never_released(goats, workspace, monkeypatch):
    def damaged_digest(path):
        return "0" * 64

    monkeypatch.setattr(stage, "file_digest", damaged_digest)
    with pytest.raises(gates.GatesFailed, match="files_intact"):
        stage.make_release(load_output(goats[2], Divided), Home(goats[1]), workspace / "openfarm.lock")
    assert not (workspace / "openfarm.lock").exists()


def test_a_column_that_the_contract_lacks_fails_the_schema(goats, workspace, monkeypatch):
    schema = shards.arrow_schema(load_output(goats[2], Divided).contract)
    monkeypatch.setattr(shards, "arrow_schema", lambda contract: schema.append(schema.field("goat").with_name("extra")))
    with pytest.raises(gates.GatesFailed, match=r"schema_holds.*extra"):
        stage.make_release(load_output(goats[2], Divided), Home(goats[1]), workspace / "openfarm.lock")


@pytest.mark.parametrize("name", ["README.md", "manifest.json", "data/test_raw-00000-of-00001.parquet"])
def test_verify_catches_one_changed_byte(sample_releases, workspace, name):
    folder = shutil.copytree(sample_releases["catmeows"], workspace / "copy")
    assert cli("verify", folder).status == 0
    original = (folder / name).read_bytes()
    for position in range(5, len(original), len(original) // 12):
        (folder / name).write_bytes(original[:position] + bytes([original[position] ^ 1]) + original[position + 1 :])
        done = cli("verify", folder)
        assert done.status == 1 and name in done.err, position


def test_building_again_mends_a_damaged_release(workspace):
    toml = goat_dataset(workspace)
    build(toml).fetch("data/test-00000-of-00001.parquet").write_bytes(b"damaged")
    assert cli("verify", "goat_calls").status == 1
    build(toml)
    assert cli("verify", "goat_calls").status == 0


def test_shards_and_row_groups_are_bounded_in_bytes(goats, workspace, monkeypatch):
    monkeypatch.setattr(shards, "ROW_GROUP_BYTES", 100_000)
    monkeypatch.setattr(shards, "SHARD_BYTES", 300_000)
    release = open_folder(stage.make_release(load_output(goats[2], Divided), Home(goats[1]), workspace / "lock").folder)
    paths = [release.fetch(name) for name in release.splits["train_raw"]]
    assert len(paths) > 2 and paths[1].name == f"train_raw-00001-of-{len(paths):05}.parquet"
    for metadata in map(pq.read_metadata, paths):
        sizes = [metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)]
        assert max(sizes) < 105_000 and sum(sizes) < 315_000
    assert len(release.rows("train_raw")) == 48


@pytest.mark.parametrize(
    ("train", "test", "score"),
    [
        ("xxxyyz", "xyz", 1),
        ("xxxyyz", "pqr", 1 / 3),
        ([1, 2, 3, 11, 12, 21], [0, 10, 25], 1),
        ([21, 22, 23, 1, 2, None], ["20.5", "3", None], 1),
        ([1, 1, 1, 1, 1, 1], [1, 1, 1], 1 / 3),
    ],
)
def test_a_giveaway_is_a_look_up_or_a_threshold(train, test, score):
    assert giveaway_score(train, "aaabbc", test, "abc") == pytest.approx(score)
