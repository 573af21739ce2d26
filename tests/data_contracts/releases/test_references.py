import shutil

import pytest
from huggingface_hub import constants

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.releases.earlier import EARLIER_RELEASES
from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.releases.references import open_pinned, open_release
from data_contracts.releases.release import open_folder
from data_contracts.support import settings
from tests.earlier_samples import earlier_files
from tests.edited_releases import drop_a_row, edited
from tests.servers.loopback import Response
from tests.support import NOWHERE

REPO = "lab/dogs"
TEST_SHARD = "data/test-00000-of-00001.parquet"


@pytest.fixture
def dogs(sample_releases):
    return sample_releases["dog_pain"]


@pytest.fixture
def commit(hub, dogs):
    return hub.commit(REPO, dogs)


@pytest.fixture(params=["HF_HUB_OFFLINE", "no network"])
def go_offline(request, monkeypatch):
    def go():
        if request.param == "HF_HUB_OFFLINE":
            monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        else:
            monkeypatch.setattr(constants, "ENDPOINT", NOWHERE)
            template = NOWHERE + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    yield go
    monkeypatch.undo()  # before the hub's own patches of these are undone


def pin(name="dog_pain", **fields):
    with editing_pins(settings.lock_path()) as pins:
        pins[name] = Pin(**fields)


def values(release, split="test"):
    return [row.values for row in release.rows(split)]


def test_every_form_of_revision_is_resolved_to_the_full_hash(hub, commit, dogs):
    hub.repos[REPO].refs["v1"] = hub.repos[REPO].refs["refs/pr/1"] = commit
    for revision in ("", "@main", "@v1", "@refs/pr/1", f"@{commit[:8]}", f"@{commit}"):
        release = open_release(REPO + revision)
        assert (release.location, release.revision, release.release_id) == (REPO, commit, dogs.name)
    assert values(release) == values(open_folder(dogs))


def test_only_the_split_that_is_read_is_fetched_and_an_edited_card_is_no_matter(hub, commit):
    hub.commit(REPO, {"README.md": b"edited"})
    assert open_release(REPO).rows("test")
    fetched = {request.path.split("/", 6)[6] for request in hub.requests if "/resolve/" in request.path}
    assert fetched == {"manifest.json", TEST_SHARD}


def test_a_branch_that_moves_after_opening_changes_nothing(hub, commit, dogs, workspace):
    release = open_release(REPO)
    later = hub.commit(REPO, edited(dogs, workspace / "next", drop_a_row))
    assert values(release, "test_raw") == values(open_folder(dogs), "test_raw")
    assert open_release(REPO).revision == later


def test_a_shard_changed_on_the_hub_is_refused_by_name(hub, commit, dogs):
    hub.commit(REPO, {TEST_SHARD: (dogs / "data/train-00000-of-00001.parquet").read_bytes()})
    with pytest.raises(OpenFarmError, match=f"{TEST_SHARD} of {REPO} does not match"):
        open_release(REPO).rows("test")
    hub.commit(REPO, {TEST_SHARD: None})
    with pytest.raises(OpenFarmError, match=f"has no file {TEST_SHARD}"):
        open_release(REPO).rows("test")


def test_a_damaged_cache_is_mended_online_and_refused_offline(hub, commit, dogs, go_offline):
    def damage():
        path = open_release(REPO, commit).checked_file(TEST_SHARD)
        path.chmod(0o644)
        path.write_bytes(path.read_bytes()[::-1])

    damage()
    assert values(open_release(REPO, commit)) == values(open_folder(dogs))
    damage()
    assert values(open_release(REPO, hub.commit(REPO, {"LICENSE": b"shares the shard"}))) == values(open_folder(dogs))
    damage()
    go_offline()
    with pytest.raises(OpenFarmError, match=TEST_SHARD):
        open_release(REPO, commit).rows("test")


@pytest.mark.parametrize("revision", ["v9", "f" * 40])
def test_an_unknown_revision_is_refused_by_name(commit, revision):
    open_release(REPO).rows("test")
    with pytest.raises(OpenFarmError, match=f"{REPO}@{revision}: the repository has no such"):
        open_release(REPO, revision)


def test_an_unknown_split_is_refused_by_name(commit):
    with pytest.raises(OpenFarmError, match="no split 'validation'"):
        open_release(REPO).rows("validation")


def test_offline_only_what_is_cached_opens(hub, commit, go_offline):
    later = hub.commit(REPO, {"LICENSE": b"text"})
    expected = values(open_release(REPO, commit))
    go_offline()
    assert values(open_release(REPO, commit)) == expected
    with pytest.raises(OpenFarmError, match=f"{REPO}@{later}.*(HF_HUB_OFFLINE|out of reach)"):
        open_release(REPO, later)
    with pytest.raises(OpenFarmError, match=r"data/train-00000.*(HF_HUB_OFFLINE|out of reach)"):
        open_release(REPO, commit).rows("train")


def test_a_branch_comes_from_the_cache_only_for_a_user_who_chose_to_be_offline(hub, commit, monkeypatch, capsys):
    open_release(REPO)
    hub.intercept = lambda request: Response(status=503)
    with pytest.raises(OpenFarmError, match=f"It was {commit} when last seen"):
        open_release(REPO)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert open_release(REPO).revision == commit
    assert commit in capsys.readouterr().err


def test_a_download_that_is_cut_off_is_finished(hub, commit, dogs):
    cuts = [100]

    def intercept(request):
        if cuts and request.path.startswith("/storage/"):
            return Response(hub.respond(request).body, cut_after=cuts.pop())
        return None

    hub.intercept = intercept
    assert values(open_release(REPO)) == values(open_folder(dogs))
    assert not cuts


def test_a_private_repository_asks_for_a_token(hub, commit, monkeypatch):
    hub.repos[REPO].private = True
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(OpenFarmError, match="If it is private, it needs a token"):
        open_release(REPO)


def test_a_published_pin_is_read_at_its_commit_with_an_empty_home(hub, commit, dogs, workspace):
    later = hub.commit(REPO, edited(dogs, workspace / "next", drop_a_row))
    pin(release=dogs.name, repo=REPO, commit=commit)
    for release in (open_pinned("dog_pain"), open_release("dog_pain"), open_pinned("dog_pain", dogs.name)):
        assert (release.location, release.revision) == (REPO, commit)
    assert open_release("dog_pain@main").revision == open_pinned("dog_pain", "main").revision == later
    pin(release=dogs.name, repo=REPO, commit=later)
    with pytest.raises(OpenFarmError, match=f"pin names {dogs.name}, but"):
        open_pinned("dog_pain")


def test_a_missing_or_unavailable_pin_never_falls_back(hub, dogs):
    earlier = EARLIER_RELEASES["dog_pain"]
    hub.commit(earlier.repo, earlier_files(dogs), as_commit=earlier.commit)
    with pytest.raises(OpenFarmError, match="nothing pins dog_pain"):
        open_release("dog_pain")
    pin("catmeows", release="0" * 64)
    with pytest.raises(OpenFarmError, match="pins no release of dog_pain"):
        open_pinned("dog_pain")
    pin(release=dogs.name)
    with pytest.raises(OpenFarmError, match=f"{dogs.name} of dog_pain is not in"):
        open_pinned("dog_pain")
    with pytest.raises(OpenFarmError, match="not published, so it has no revision v1"):
        open_pinned("dog_pain", "v1")
    with pytest.raises(OpenFarmError, match="build dog_pain --sample"):
        open_pinned("dog_pain", sample=True)
    assert hub.requests == []


def test_a_built_pin_wins_over_a_folder_of_its_name_and_must_match_its_id(dogs, workspace):
    folder = shutil.copytree(dogs, settings.release_folder(settings.home(), "dog_pain", dogs.name))
    assert open_pinned("dog_pain", dogs.name).location == str(folder)  # its id needs no lock file
    (workspace / "dog_pain").mkdir()
    pin(release=dogs.name)
    assert open_release("dog_pain").location == str(folder)
    with (folder / "manifest.json").open("ab") as file:
        file.write(b" ")
    with pytest.raises(OpenFarmError, match="changed or damaged"):
        open_release("dog_pain")


def test_a_folder_is_one_revision_only(dogs, workspace):
    folder = shutil.copytree(dogs, workspace / "my dogs@home")
    assert open_release("my dogs@home", dogs.name).location == str(folder)
    with pytest.raises(OpenFarmError, match="not v1"):
        open_release(folder, "v1")


@pytest.mark.parametrize("reference", ["", "./gone", "/gone/away", "a/b/c", "https://example.org/a/b", "lab/../x"])
def test_what_can_be_no_repository_is_not_sent_to_the_hub(hub, reference):
    with pytest.raises(OpenFarmError, match="is not a folder"):
        open_release(reference)
    assert hub.requests == []


@pytest.mark.parametrize(("reference", "revision"), [("lab/dogs@", None), ("lab/dogs@v1", "v2"), ("lab/a--b", None)])
def test_malformed_references_are_wrong_usage(reference, revision):
    with pytest.raises(UsageError):
        open_release(reference, revision)


@pytest.mark.parametrize("name", EARLIER_RELEASES)
def test_with_no_lock_file_the_earlier_release_opens_with_our_groups(hub, sample_releases, name):
    earlier, ours = EARLIER_RELEASES[name], open_folder(sample_releases[name])
    hub.commit(earlier.repo, earlier_files(sample_releases[name]), as_commit=earlier.commit)
    hub.commit(earlier.repo, {TEST_SHARD: b"a later head"})
    release = open_pinned(name)
    assert (release.location, release.revision, release.manifest) == (earlier.repo, earlier.commit, None)
    assert release.contract == CONTRACTS[name]
    assert earlier.leaks in release.warnings[0]
    merged_into = {group: first for first, groups in ours.manifest.merged.items() for group in groups}
    task, medium = release.contract.main_task, release.contract.medium
    for split in ("train", "test"):
        rows = release.rows(split)
        assert len({row.id for row in rows}) == len(rows)
        for row, our_row in zip(rows, ours.rows(split), strict=True):
            assert merged_into.get(row.group_id, row.group_id) == our_row.group_id
            assert task.label_of(row.values) == task.label_of(our_row.values)
            assert row.media(medium) == our_row.media(medium)
            assert row.values["source_path"]
    raw = release.rows("raw" if name == "soundwel" else "test_raw")
    assert {row.id for row in rows} <= {row.id for row in raw}


@pytest.mark.parametrize("name", EARLIER_RELEASES)
def test_a_copy_of_an_earlier_release_is_known_by_its_columns(sample_releases, workspace, name):
    (workspace / "copy" / "data").mkdir(parents=True)
    for path, data in earlier_files(sample_releases[name]).items():
        (workspace / "copy" / path).write_bytes(data)
    assert open_release("copy").contract.name == name


def test_a_release_that_lost_its_manifest_does_not_pass_for_an_earlier_one(hub, commit):
    hub.commit(REPO, {"manifest.json": None})
    with pytest.raises(OpenFarmError, match="is not a release"):
        open_release(REPO)


def test_an_earlier_split_that_lacks_a_shard_is_refused(hub, dogs):
    files = earlier_files(dogs)
    files["data/test-00000-of-00002.parquet"] = files.pop(TEST_SHARD)
    hub.commit(REPO, files)
    with pytest.raises(OpenFarmError, match="too few or too many shards of test"):
        open_release(REPO)
