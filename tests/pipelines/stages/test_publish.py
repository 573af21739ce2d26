import io
import json
import shutil

import pytest
from huggingface_hub import DatasetCard, snapshot_download

from data_contracts.releases.earlier import EARLIER_RELEASES
from data_contracts.releases.lock import Pin, editing_pins, read_pins
from data_contracts.releases.references import open_release
from data_contracts.releases.release import open_folder
from data_contracts.support import settings
from pipelines.cli import main
from pipelines.stages.published.destination import default_repo
from tests.earlier_samples import earlier_files
from tests.edited_releases import drop_a_row, edited, swap_sides
from tests.servers.hub import READ_TOKEN

REPO = "lab/dogs"


def as_real(verified=True):
    def edit(splits, manifest):
        return {"source": manifest.source.model_copy(update={"synthetic": False, "verified": verified})}

    return edit


@pytest.fixture
def dogs(sample_releases, workspace):
    """The sample, marked as real so that it needs no --allow."""
    return edited(sample_releases["dog_pain"], workspace / "dogs", as_real())


def publish(release, *flags, repo=REPO):
    return main(["publish", str(release), *(["--repo", repo] if repo else []), *flags])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def released_files(hub):
    return {name: data for name, data in hub.repos[REPO].files.items() if name != ".gitattributes"}


def writes(hub):
    return [request.path for request in hub.requests if request.method not in ("GET", "HEAD")]


def pins():
    return read_pins(settings.lock_path())


def install(folder):
    """Put a release in the home and pin it, as a build does."""
    release = open_folder(folder)
    shutil.copytree(folder, settings.release_folder(settings.home(), release.contract.name, release.release_id))
    with editing_pins(settings.lock_path()) as pinned:
        pinned[release.contract.name] = Pin(release=release.release_id)


def test_one_private_commit_holds_the_release_and_is_pinned(hub, dogs, capsys):
    assert publish(dogs, "--json") == 0
    repo = hub.repos[REPO]
    assert json.loads(capsys.readouterr().out) == {"dog_pain": {"repo": REPO, "commit": repo.head}}
    assert (repo.private, len(repo.commits)) == (True, 2)
    assert released_files(hub) == contents(dogs)
    assert pins() == {"dog_pain": Pin(release=open_folder(dogs).release_id, repo=REPO, commit=repo.head)}


def test_publishing_what_is_there_writes_nothing_but_restores_the_pin(hub, dogs):
    publish(dogs)
    before = pins()
    settings.lock_path().unlink()
    hub.requests.clear()
    assert publish(dogs) == 0
    assert (writes(hub), pins()) == ([], before)


def test_a_later_release_replaces_stale_shards_and_leaves_other_files(hub, dogs, workspace, capsys):
    publish(edited(dogs, workspace / "sharded", drop_a_row, shards=2))
    hub.commit(REPO, {"LICENSE": b"text", "README.md": b"edited"})
    assert publish(dogs) == 0
    assert released_files(hub) == contents(dogs) | {"LICENSE": b"text"}
    assert "also holds LICENSE" in capsys.readouterr().err


def test_the_head_loads_in_datasets_with_exactly_the_new_rows(hub, sample_releases, workspace):
    import datasets

    first = sample_releases["catmeows"]
    second = edited(first, workspace / "second", drop_a_row)
    for release in (edited(first, workspace / "sharded", lambda *_: None, shards=2), second):
        assert publish(release, "--allow", "synthetic") == 0
    folder = snapshot_download(REPO, repo_type="dataset", local_dir=workspace / "download")
    loaded = datasets.load_dataset(folder, cache_dir=workspace / "datasets")
    release = open_folder(second)
    expected = {split: [row.id for row in release.rows(split)] for split in release.splits}
    assert {split: list(rows["id"]) for split, rows in loaded.items()} == expected


def test_every_card_has_a_header_that_the_library_accepts(hub, sample_releases):
    for folder in sample_releases.values():
        release, card = open_folder(folder), DatasetCard.load(folder / "README.md")
        card.validate()
        assert card.data.license == release.contract.credit.license
        assert {entry["split"] for entry in card.data["configs"][0]["data_files"]} == set(release.splits)


def test_a_gitignore_in_the_repository_keeps_no_file_out(hub, dogs):
    hub.create(REPO, private=True)
    hub.commit(REPO, {".gitignore": b"*.parquet\n"})
    assert publish(dogs) == 0
    assert released_files(hub).items() >= contents(dogs).items()


def test_a_dry_run_lists_the_changes_and_makes_none(hub, dogs, workspace, capsys, monkeypatch):
    with monkeypatch.context() as anonymous:
        anonymous.delenv("HF_TOKEN")
        assert publish(dogs, "--dry-run") == 0
    assert "create the repository, private" in capsys.readouterr().out
    assert (writes(hub), pins()) == ([], {})

    publish(dogs)
    before = pins()
    hub.requests.clear()
    capsys.readouterr()
    assert publish(edited(dogs, workspace / "next", drop_a_row), "--dry-run", "--public", "--tag", "v2") == 0
    assert capsys.readouterr().out.splitlines()[1:] == [
        f"  take the place of the data at {hub.repos[REPO].head}, which stays readable there",
        "  upload data/test_raw-00000-of-00001.parquet",
        "  upload manifest.json",
        "  tag the commit v2",
        "  make the repository public, with all its earlier commits",
    ]
    assert (writes(hub), pins()) == ([], before)


def test_a_public_repository_takes_a_release_only_with_public(hub, dogs, capsys):
    hub.create(REPO, private=False)
    assert publish(dogs) == 1
    assert "lab/dogs is public" in capsys.readouterr().err
    assert writes(hub) == []
    assert publish(dogs, "--public") == 0
    assert publish(dogs) == 0  # nothing new becomes public
    assert not hub.repos[REPO].private


def test_a_public_repository_that_appears_meanwhile_is_refused_too(hub, dogs):
    def create_first(request):
        if request.path == "/api/repos/create":
            hub.create(REPO, private=False)

    hub.intercept = create_first
    assert publish(dogs) == 1
    assert released_files(hub) == {}


@pytest.mark.parametrize(("answer", "goes_public"), [("y\n", True), ("\n", False), ("", False)])
def test_free_text_is_named_before_it_goes_public(hub, dogs, capsys, monkeypatch, answer, goes_public):
    publish(dogs)
    assert "free text" not in capsys.readouterr().err
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", keyboard)
    assert publish(dogs, "--public") == (0 if goes_public else 1)
    assert "medical_history" in capsys.readouterr().err
    assert (hub.repos[REPO].private, len(hub.repos[REPO].commits)) == (not goes_public, 2)


def test_a_tag_names_the_commit_and_never_moves(hub, dogs, workspace, capsys):
    assert publish(dogs, "--tag", "v1") == publish(dogs, "--tag", "v1") == 0
    first = hub.repos[REPO].head
    assert open_release(f"{REPO}@v1").revision == first
    assert publish(edited(dogs, workspace / "next", drop_a_row), "--tag", "v1") == 1
    assert f"v1 already names {first}" in capsys.readouterr().err
    assert hub.repos[REPO].head == first


def test_a_group_that_changed_side_is_refused_unless_allowed(hub, dogs, workspace, capsys):
    publish(dogs)
    before, swapped = pins(), edited(dogs, workspace / "swapped", swap_sides)
    hub.requests.clear()
    assert publish(swapped) == publish(swapped, "--dry-run") == 1
    group, side = min(open_folder(dogs).manifest.sides.items())
    message = capsys.readouterr().err
    assert f"{group}: {side} -> " in message
    assert f"--extend {REPO}@{before['dog_pain'].commit}" in message
    assert (writes(hub), pins()) == ([], before)
    assert publish(swapped, "--allow", "moved-groups") == 0


def test_an_earlier_release_is_replaced_only_if_its_groups_keep_their_sides(hub, dogs, workspace):
    hub.commit(REPO, earlier_files(dogs))
    assert publish(edited(dogs, workspace / "swapped", swap_sides), "--public") == 1
    assert publish(dogs, "--public") == 0


def test_data_of_unknown_sides_is_replaced_only_if_allowed(hub, dogs):
    hub.create(REPO, private=True)
    hub.commit(REPO, {"data/mine.csv": b"a,b\n"})
    assert publish(dogs) == 1
    assert publish(dogs, "--allow", "moved-groups") == 0
    assert released_files(hub) == contents(dogs)


def test_another_datasets_repository_is_never_overwritten(hub, dogs, sample_releases, capsys):
    publish(dogs)
    assert publish(sample_releases["horse_grimace"], "--allow", "synthetic", "--allow", "moved-groups") == 1
    assert "holds dog_pain, not horse_grimace" in capsys.readouterr().err


def test_a_sample_does_not_replace_real_data(hub, dogs, sample_releases, capsys):
    assert publish(dogs) == 0
    assert publish(sample_releases["dog_pain"], "--allow", "synthetic") == 1
    assert "holds real data" in capsys.readouterr().err and released_files(hub) == contents(dogs)


def test_synthetic_and_unverified_releases_need_their_own_allowance(hub, sample_releases, workspace):
    synthetic = sample_releases["dog_pain"]
    unverified = edited(synthetic, workspace / "unverified", as_real(verified=False))
    assert publish(synthetic, "--allow", "unverified") == publish(unverified, "--allow", "synthetic") == 1
    assert hub.requests == []
    assert publish(synthetic, "--allow", "synthetic") == 0
    assert (pins(), list(read_pins(settings.lock_path(sample=True)))) == ({}, ["dog_pain"])
    assert publish(unverified, "--allow", "unverified") == 0


def test_a_release_that_fails_a_gate_never_reaches_the_hub(hub, dogs, workspace, capsys):
    def leak(splits, manifest):
        splits["train_raw"].append(splits["test_raw"][0])

    assert publish(edited(dogs, workspace / "leaky", leak)) == 1
    assert "groups_held_out" in capsys.readouterr().err
    assert hub.requests == []


def test_a_damaged_lock_file_stops_it_before_the_commit(hub, dogs):
    settings.lock_path().write_text("<<<<<<< HEAD", encoding="utf-8")
    assert publish(dogs) == 1
    assert hub.requests == []


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    ("token", "said"), [("", "no Hugging Face token"), (READ_TOKEN, "write access"), ("hf_old", "not accept the token")]
)
def test_each_wrong_token_has_its_message(hub, dogs, capsys, monkeypatch, token, said, exists):
    if exists:
        hub.create(REPO, private=True)
    monkeypatch.setenv("HF_TOKEN", token)
    assert publish(dogs) == 1
    message = capsys.readouterr().err
    assert said in message
    assert "hf_loopback" not in message
    assert (hub.waits, pins()) == ([], {})


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--repo", "dogs"],
        ["--repo", "https://example.org/lab/dogs"],
        ["--repo", "lab/dogs@v1"],
        ["--namespace", "lab/dogs"],
        ["--namespace", ""],
        *(["--repo", REPO, "--tag", tag] for tag in ("", "main", "v 1", "v1..2")),
    ],
)
def test_wrong_usage_asks_nothing_of_the_hub(hub, dogs, flags):
    assert publish(dogs, *flags, repo=None) == 2
    assert hub.requests == []


def test_a_name_goes_to_its_pinned_repository_unless_the_namespace_is_another(hub, dogs, monkeypatch):
    install(dogs)
    publish("dog_pain")
    for namespace, repo in [("", REPO), ("lab", REPO), ("me", "me/openfarm-dog-pain")]:
        monkeypatch.setenv("OPENFARM_HF_NAMESPACE", namespace)
        assert publish("dog_pain", repo=None) == 0
        assert pins()["dog_pain"].repo == repo


def test_a_deleted_repository_is_filled_again_from_the_home(hub, dogs, workspace):
    install(dogs)
    publish("dog_pain")
    del hub.repos[REPO]
    shutil.rmtree(workspace / "huggingface")
    assert publish("dog_pain", repo=None) == 0
    assert released_files(hub) == contents(dogs)


def test_all_goes_on_after_a_refusal_and_uses_the_earlier_names(hub, dogs, sample_releases, workspace, capsys):
    install(dogs)
    install(edited(sample_releases["catmeows"], workspace / "cats", as_real(verified=False)))
    assert publish("all") == 2
    assert publish("all", "--namespace", "lab", "--json", repo=None) == 1
    assert list(json.loads(capsys.readouterr().out)) == ["dog_pain"]
    assert list(hub.repos) == ["lab/openfarm-dog-pain"]


def test_default_repositories():
    assert all(default_repo("oliveirabruno01", name) == earlier.repo for name, earlier in EARLIER_RELEASES.items())
    assert default_repo("lab", "my__goats_") == "lab/openfarm-my-goats"
