"""What was trained on in one release is not tested on in a later one, whatever became of its animal's name."""

import random
import shutil
from functools import partial

import pytest

from data_contracts.errors import OpenFarmError
from data_contracts.media import sound_file
from data_contracts.media.audio import decode_audio
from data_contracts.media.libsndfile import LibsndfileDecoder
from pipelines.sources.samples.laying_hen import mp3
from tests.pipelines.building import build, cli, edit, goat_dataset
from tests.pipelines.stages.herd import REPO, Herd, column, publish

GOATS = "ABCDEF"


def started(workspace, kind="clips"):
    """A herd, its first release, a training goat and a test goat."""
    herd = Herd(workspace, kind).add(*GOATS)
    first = herd.build()
    return herd, first, min(column(first, "train_raw", "goat")), min(column(first, "test_raw", "goat"))


def rename(herd):
    for entry in herd.entries:
        entry.goat += "x"


def left_out(release):
    return [drop.source_path for drop in release.manifest.dropped if drop.reason == "changed_side"]


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("clips", {}),
        ("clips", {"saved": "lossless"}),
        ("clips", {"saved": "altered"}),
        ("pictures", {"saved": "altered"}),
        ("spans", {"start": 0.5}),
        ("spans", {"start": 0.5, "saved": "lossless"}),
        ("table", {}),
    ],
)
def test_renamed_animals_are_known_by_their_content(hub, workspace, kind, changes):
    herd, first, _, _ = started(workspace, kind)
    publish(first)
    rename(herd)
    herd.change(herd.entries, **changes)
    plain = herd.build(test_share=0.8)
    leaked = column(first, "train_raw") & column(plain, "test_raw")
    assert leaked and f"build again with --extend {first.location}" in herd.warnings
    with pytest.raises(OpenFarmError, match="--allow moved-groups"):
        publish(plain)
    shown = cli("diff", first.location, plain.location).out
    assert shown.count(": train -> test") >= len(leaked) and "training and test: 0" not in shown

    extended = herd.build(REPO, test_share=0.8)
    assert all(column(extended, split) == column(first, split) for split in ("train_raw", "test_raw", "test"))
    publish(extended, dry_run=True)


@pytest.mark.parametrize("kind", ["clips", "table"])
def test_rows_whose_corrected_id_is_of_the_other_side_are_left_out_and_stay_out(workspace, kind):
    herd, first, trained, tested = started(workspace, kind)
    herd.change(herd.of(trained), goat=tested)
    second = herd.build(first.location)
    assert len(left_out(second)) == 2 and all(path in herd.warnings for path in left_out(second))
    assert column(second, "test_raw") == column(first, "test_raw")
    assert herd.build(second.location).release_id == second.release_id


def test_a_correction_that_joins_recordings_of_both_sides_is_refused_with_the_calls_named(workspace):
    herd, first, trained, tested = started(workspace, "spans")
    herd.change([entry := herd.of(trained)[0]], goat=tested)
    with pytest.raises(OpenFarmError, match=f"{entry.origin}-first.wav at 0 s"):
        herd.build(first.location)


def test_one_known_call_gives_away_a_recording_that_was_saved_again_with_loss(workspace):
    herd, first, trained, tested = started(workspace, "spans")
    herd.change([entry := herd.of(trained)[0]], goat=tested, saved="altered")
    herd.copy(entry, start=0.55)
    assert len(left_out(herd.build(first.location))) == 2


@pytest.mark.parametrize("saved", ["first", "altered"])
def test_a_test_animals_copy_does_not_displace_the_clip_that_was_trained_on(workspace, saved):
    herd, first, trained, tested = started(workspace)
    herd.copy(herd.of(trained)[0], goat=tested, saved=saved)
    second = herd.build(first.location)
    assert all(column(second, split, "id") == column(first, split, "id") for split in ("train_raw", "test_raw"))


@pytest.mark.parametrize(("kind", "saved"), [("clips", "lossless"), ("clips", "altered"), ("table", "first")])
def test_content_that_was_absent_for_a_release_comes_back_to_its_side(workspace, kind, saved):
    herd, first, trained, _ = started(workspace, kind)
    away = herd.remove(herd.of(trained))
    second = herd.build(first.location)
    herd.change(away, goat="New", saved=saved)
    herd.entries += away
    assert column(herd.build(second.location, test_share=0.9), "train_raw") == column(first, "train_raw")


def test_a_release_that_is_needed_for_near_copies_and_gone_is_named(workspace):
    herd, first, trained, _ = started(workspace)
    herd.remove(herd.of(trained))
    second = herd.build(first.location)
    shutil.rmtree(first.location)
    herd.add("New").build(second.location)
    assert f"{first.release_id}, which is not at hand" in herd.warnings


def test_publish_remembers_what_a_plain_build_forgot_and_an_allowed_move_is_asked_about_once(hub, workspace):
    herd, first, trained, _ = started(workspace)
    publish(first)
    away = herd.remove(herd.of(trained))
    herd.entries = herd.of(*column(first, "train_raw", "goat"), *column(first, "test_raw", "goat"))
    second = herd.build()
    assert not second.manifest.absent
    publish(second, allow=["moved-groups"])
    herd.change(away, goat=min(column(second, "test_raw", "goat")))
    herd.entries += away
    third = herd.build(second.location)
    with pytest.raises(OpenFarmError, match=f"{away[0].origin}-first.wav: train -> test"):
        publish(third)
    assert len(left_out(herd.build(REPO))) == 2
    publish(third, allow=["moved-groups"])
    publish(herd.add("New").build(REPO))


def test_a_table_of_few_values_is_followed_through_renaming_and_new_animals_are_not_mistaken(hub, workspace):
    herd = Herd(workspace, "table").add(*GOATS, labels=("calm", "upset", "calm"))
    for entry, weight in zip(herd.entries, "111112122222113123", strict=True):
        entry.weight = int(weight)
    publish(first := herd.build())
    rename(herd)
    herd.entries.reverse()
    second = herd.build(REPO, test_share=0.8)
    assert column(second, "test_raw") == column(first, "test_raw")
    publish(second)
    herd.remove(herd.of(min(column(second, "train_raw", "goat"))))
    herd.change(herd.add("New").of("New"), weight=1)
    herd.entries.reverse()
    third = herd.build(REPO, test_share=0.8)
    assert "New" in column(third, "test_raw", "goat")
    publish(third, dry_run=True)


def test_a_table_of_which_nothing_is_known_again_is_not_published_over_the_last(hub, workspace):
    herd, first, _, _ = started(workspace, "table")
    publish(first)
    rename(herd)
    herd.change(herd.entries, weight=100)
    with pytest.raises(OpenFarmError, match="No group or row"):
        publish(herd.build())


def test_earlier_rows_of_test_stay_in_it(workspace):
    herd = Herd(workspace, "table").add(*GOATS, labels=("calm", "calm", "calm", "upset"))
    first = herd.build()
    second = herd.add(*GOATS, "G", "H", labels=("calm",) * 8 + ("upset",)).build(first.location)
    assert column(first, "test") < column(second, "test") and "left test" not in herd.warnings
    herd.remove([entry for entry in herd.entries if entry.label == "upset" and entry.origin >= 24])
    herd.build(second.location)
    assert "left test" in herd.warnings


@pytest.mark.parametrize("kind", ["clips", "pictures"])
def test_what_is_silent_or_flat_joins_nobody(workspace, kind):
    herd = Herd(workspace, kind).add(*GOATS)
    for goat in GOATS:
        herd.copy(herd.add(goat, labels=["calm"]).entries.pop(), saved="flat")
    release = herd.build()
    assert not release.manifest.merged and "became one" not in herd.warnings
    assert [drop.reason for drop in release.manifest.dropped] == ["copy"] * 5


def test_silent_copies_do_not_count_towards_the_test_share(workspace):
    herd = Herd(workspace).add(*GOATS)
    without = herd.build()
    for number in range(12):
        herd.copy(herd.entries[0], goat=f"Silent {number}", saved="flat")
    assert column(herd.build(), "test_raw", "id") == column(without, "test_raw", "id")


def test_a_merge_is_reported_with_its_cause_also_when_it_makes_a_split_impossible(workspace):
    herd = Herd(workspace).add(*GOATS)
    herd.copy(herd.entries[0], goat="B", saved="lossless")
    herd.build()
    assert all(text in herd.warnings for text in ("became one", "0-first.wav of goat=A", "0-lossless.flac of goat=B"))
    for goat in "CDEF":
        herd.copy(herd.entries[0], goat=goat)
    with pytest.raises(OpenFarmError, match=r"occurs only in.*became one.*0-first\.wav"):
        herd.build()


def edit_at_random(herd, away, chance):
    goats = sorted({entry.goat for entry in herd.entries})
    some = herd.of(*chance.sample(goats, chance.choice([1, 2, len(goats)])))
    match chance.choice(["rename", "correct", "add", "remove", "save again", "cut again"]):
        case "rename":
            for entry in some:
                entry.goat += "x"
        case "correct":
            herd.change(chance.sample(some, min(2, len(some))), goat=chance.choice(goats))
        case "add":
            herd.add(chance.choice(goats), f"N{herd.recorded}")
        case "remove":
            away += herd.remove(some[:2])
        case "save again":
            herd.change(some, saved=chance.choice(["lossless", "altered"] if herd.kind == "clips" else ["lossless"]))
        case "cut again":
            herd.change(some, start=chance.choice([0.1, 0.5]))


@pytest.mark.parametrize("seed", range(9))
def test_no_edits_bring_what_was_trained_on_to_the_test_side_of_an_accepted_release(hub, workspace, seed):
    chance, away = random.Random(seed), []
    herd = Herd(workspace, ("clips", "spans", "table")[seed % 3])
    for goat in GOATS:
        herd.add(goat, labels=("calm", "upset", *chance.choices(("calm", "upset"), k=chance.randrange(2))))
    publish(release := herd.build())
    trained, accepted = column(release, "train_raw"), 0
    for _ in range(2):
        herd.change(away, goat=chance.choice([herd.entries[0].goat, f"B{herd.recorded}"]))
        herd.entries, away = herd.entries + away, []
        for _ in range(3):
            edit_at_random(herd, away, chance)
        try:
            plain = herd.build(test_share=chance.choice([0.3, 0.6]))
            publish(plain, dry_run=True)
        except OpenFarmError as error:
            assert "--allow moved-groups" in str(error)
        else:
            assert not trained & column(plain, "test_raw")
        try:
            release = herd.build(REPO, test_share=0.6)
        except OpenFarmError as error:
            assert "now put them in one group" in str(error) or "every class is on both sides" in str(error)
            continue
        assert not trained & column(release, "test_raw")
        publish(release)
        trained, accepted = trained | column(release, "train_raw"), accepted + 1
    assert accepted or herd.kind == "spans"


def test_extend_knows_every_row_of_mp3_files_that_libsndfile_decoded(workspace, monkeypatch):
    toml = goat_dataset(workspace)
    for path in (workspace / "clips").iterdir():
        path.with_suffix(".mp3").write_bytes(mp3(decode_audio(path).samples, 8000))
        path.unlink()
    edit(workspace / "calls.csv", ".wav", ".mp3")
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr(sound_file, "open_with_libsndfile", partial(LibsndfileDecoder, repair=None))
        old = build(toml, "--set", "test_share=0.5")
    shutil.rmtree(workspace / "home/cache")
    edit(workspace / "calls.csv", ",G", ",Goat ")
    edit(workspace / "calls.csv", "Hof Süd", "Farm")
    new = build(toml, "--extend", old.location)
    assert new.release_id != old.release_id and not new.manifest.absent
    for split in ("train_raw", "test_raw"):
        was, now = ({row.id: row.values for row in release.rows(split)} for release in (old, new))
        assert {id: was[id]["fold_id"] for id in was} == {id: now[id]["fold_id"] for id in now}
        assert any(was[id]["content_sha256"] != now[id]["content_sha256"] for id in was)
