import json
import shutil
from unittest.mock import Mock

import pytest

from data_contracts.media.audio import Sound, decode_audio, encode_wav
from data_contracts.media.images import decode_image
from data_contracts.releases.lock import Pin, editing_pins, read_pins
from pipelines.sources import SOURCES
from pipelines.sources.samples import dog_pain
from pipelines.sources.samples.synthesis import call, wav
from pipelines.stages.release import make_release
from tests.pipelines.building import append, build, cli, edit, goat_dataset, refused, values


@pytest.fixture
def toml(workspace):
    return goat_dataset(workspace)


def test_only_changed_files_are_decoded_again(toml, workspace):
    def decoded():
        return cli("build", toml, "--workers", 1).err.split("items; ")[1].split()[0]

    assert [decoded(), decoded()] == ["32", "0"]
    (workspace / "clips/g0_0.wav").write_bytes(wav(call("another", 0.5, 8000, 300), 8000))
    assert decoded() == "1"


def test_set_changes_the_recipe_and_keeps_the_row_ids(toml):
    settings = ["test_share=0.5", "excerpt_seconds=0.2", "excerpt_strategy=center", "spectrogram_width=300"]
    before, after = build(toml), build(toml, *(f"--set={setting}" for setting in settings))
    row = after.rows("test_raw")[0]
    assert len(after.rows("test_raw")) == 16 and after.manifest.recipe["test_share"] == 0.5
    assert json.loads(row.values["excerpt_windows_sec"]) == [{"start_sec": 0.2, "end_sec": 0.4}]
    assert decode_image(row.media("spectrogram")).size == (300, 384)
    assert row.id in values(before, "train_raw", "id") + values(before, "test_raw", "id")


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["catmeow"], "Did you mean 'catmeows'"),
        (["catmeows", "--set", "testshare=0.3"], "Did you mean 'test_share'"),
        (["catmeows", "--set", "test_share=25"], "less than or equal to 0.99"),
        (["catmeows", "--set", "test_share=nan"], "test_share"),
        (["catmeows", "--set", "test_share"], "KEY=VALUE"),
        (["horse_grimace", "--set", "test_share=0.3"], "does not apply"),
        (["all", "--extend", "catmeows"], "one dataset"),
    ],
)
def test_wrong_usage_exits_with_2(args, advice):
    assert advice in refused(*args, status=2)


def test_build_all_finishes_the_others_and_ends_with_a_table(workspace):
    (workspace / "files/dog_pain").mkdir(parents=True)
    dog_pain.write(workspace / "files/dog_pain", 0.3)
    done = cli("build", "all", "--source-dir", "files", "--allow-unverified")
    assert done.status == 1 and done.out.count("NOT BUILT") == len(SOURCES) - 1 and "built, UNVERIFIED" in done.out
    assert "has no files of catmeows" in done.err
    assert list(read_pins(workspace / "openfarm.lock")) == ["dog_pain"]


def test_a_sample_is_the_same_every_time_and_has_its_own_lock_file(sample_releases, workspace):
    assert build("dog_pain", "--sample").release_id == sample_releases["dog_pain"].name
    assert not (workspace / "openfarm.lock").exists() and "dog_pain" in read_pins(workspace / "home/sample.lock")


def test_a_published_pin_moves_only_when_asked(toml, workspace):
    lock = workspace / "openfarm.lock"
    published = Pin(release=build(toml).release_id, repo="us/goats", commit="a" * 40)
    with editing_pins(lock) as pins:
        pins["goat_calls"] = published
    assert "differs" not in cli("build", toml, "--update-lock").err
    assert "differs from the published us/goats" in cli("build", toml, "--set", "test_share=0.5").err
    assert read_pins(lock)["goat_calls"] == published
    moved = build(toml, "--set", "test_share=0.5", "--update-lock")
    assert read_pins(lock)["goat_calls"] == Pin(release=moved.release_id)


def test_extend_keeps_known_animals_on_their_side(toml, workspace):
    first = build(toml, "--set", "test_share=0.75")
    goat_dataset(workspace, goats=12)
    assert f"build again with --extend {first.location}" in cli("build", toml, "--workers", 1).err
    assert not first.manifest.sides.items() <= build(toml).manifest.sides.items()
    extended = build(toml, "--extend", first.location)
    assert first.manifest.sides.items() < extended.manifest.sides.items()

    train, test = (first.rows(split)[0].values for split in ("train_raw", "test_raw"))
    shutil.copy(workspace / "clips/g0_0.wav", workspace / "clips/moved.wav")
    append(workspace / "calls.csv", f"moved.wav,calm,{train['goat']},{test['farm']},2")
    assert "now put them in one group" in refused(toml, "--extend", "goat_calls")


@pytest.mark.parametrize(("renamed", "with_files"), [(True, True), (False, False)])
def test_extend_follows_animals_that_were_renamed_or_respelt(toml, workspace, renamed, with_files):
    if not with_files:
        edit(toml, 'file = "filename"\n', "")
    first = build(toml, "--set", "test_share=0.75")
    for old, new in ((",G", ",Goat"), ("Hof", "Farm")) if renamed else ((",G", ",g"), ("Hof", "HOF")):
        edit(workspace / "calls.csv", old, new)
    extended = build(toml, "--extend", "goat_calls")
    assert sorted(values(extended, "test_raw", "source_path")) == sorted(values(first, "test_raw", "source_path"))


def test_a_training_row_that_nearly_copies_a_test_row_is_dropped(toml, workspace):
    first = build(toml)
    train, test = first.rows("train_raw")[0], first.rows("test_raw")[0]
    sound = decode_audio(test.media("audio"))
    (workspace / "clips/quieter.wav").write_bytes(encode_wav(Sound(sound.samples[200:] * 0.5, sound.rate)))
    (workspace / "clips/silent.wav").write_bytes(encode_wav(Sound(sound.samples * 0, sound.rate)))
    append(workspace / "calls.csv", *(f"{name}.wav,calm,{train.values['goat']},,2" for name in ("quieter", "silent")))
    manifest = build(toml, "--extend", "goat_calls").manifest
    assert [(drop.source_path, drop.reason) for drop in manifest.dropped] == [("quieter.wav", "near_copy")]
    assert [set(pair) for pair in manifest.near_copies.pairs] == [{"quieter.wav", test.values["source_path"]}]
    assert manifest.near_copies.unjudged == 1 and manifest.sides == first.manifest.sides


def test_a_test_share_that_the_groups_cannot_give_is_pointed_out(toml):
    assert "of the rows, not" not in cli("build", toml, "--workers", 1).err
    assert "has 25% of the rows, not 5%" in cli("build", toml, "--workers", 1, "--set", "test_share=0.05").err


def test_datasets_in_the_configured_folder_build_by_name(toml, workspace, monkeypatch):
    monkeypatch.setenv("OPENFARM_DATASETS", str(workspace))
    assert build("goat_calls").contract.name == "goat_calls"
    shutil.copy(toml, workspace / "again.toml")
    assert "both named goat_calls" in refused("all")


def test_a_file_that_cannot_be_loaded_stops_no_other_build(toml, workspace, monkeypatch):
    monkeypatch.setenv("OPENFARM_DATASETS", str(workspace))
    append(workspace / "broken.toml", 'nme = "x"')
    for twin in ("a.toml", "b.toml"):
        edit(shutil.copy(toml, workspace / twin), "goat_calls", "twin")
    assert "b.toml are both named twin" in refused("twin")
    assert "broken.toml: 'nme' is not a setting" in refused("x")
    done = cli("build", "goat_calls", toml, "twin", "--workers", 1, "--json")
    assert done.status == 1 and list(json.loads(done.out)) == ["goat_calls"]
    assert "broken.toml" not in done.err and done.err.count("source file(s)") == 1


def test_a_release_is_written_again_only_if_something_changed_and_is_always_gated(toml, workspace, monkeypatch):
    card = Mock(wraps=make_release.write_card)
    gates = Mock(wraps=make_release.require_gates)
    monkeypatch.setattr(make_release, "write_card", card)
    monkeypatch.setattr(make_release, "require_gates", gates)
    assert build(toml).release_id == build(toml).release_id
    assert (card.call_count, gates.call_count) == (1, 2)
    build(toml, "--set", "folds=3")
    edit(workspace / "calls.csv", "calm,G0,Hof Süd 0", "calm,G0,Hof Süd 1", 1)
    build(toml)
    assert card.call_count == 3


def test_a_release_that_is_not_written_again_is_still_pinned(toml, workspace):
    first, other = build(toml), build(toml, "--set", "test_share=0.5")
    done = cli("build", toml, "--workers", 1)
    assert read_pins(workspace / "openfarm.lock")["goat_calls"].release == first.release_id != other.release_id
    assert f"--extend {other.location}" in done.err


def test_a_dagster_home_that_cannot_be_used_stops_no_build(toml, workspace, monkeypatch):
    monkeypatch.setenv("DAGSTER_HOME", str(workspace / "nowhere"))
    done = cli("build", toml, "--workers", 1)
    assert done.status == 0 and "`dagster dev` will not show this" in done.err
    assert not any((workspace / "home/work").iterdir())
