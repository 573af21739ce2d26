"""A Hub that fails, hangs or is written to by someone else, at each step of publishing."""

import threading
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from huggingface_hub import close_session

from data_contracts.errors import OpenFarmError
from data_contracts.releases import hub_calls
from data_contracts.releases.lock import read_pins
from data_contracts.releases.release import open_folder
from data_contracts.support import settings
from pipelines.stages.published import publish_release as steps
from pipelines.stages.published.publish_release import publish_release
from tests.edited_releases import drop_a_row, edited
from tests.servers.loopback import Response

REPO = "lab/dogs"
STEPS = {
    "look up": ("GET", "/api/datasets/lab/dogs"),
    "create": ("POST", "/api/repos/create"),
    "list": ("GET", "/tree/"),
    "preupload": ("POST", "/preupload/"),
    "batch": ("POST", "/objects/batch"),
    "upload": ("PUT", "/storage/"),
    "validate": ("POST", "/validate-yaml"),
    "commit": ("POST", "/commit/"),
    "locate": ("HEAD", "/resolve/"),
    "read back": ("GET", "/storage/"),
    "tag": ("POST", "/tag/"),
    "make public": ("PUT", "/settings"),
}
OUTAGES = [
    *((step, step == "make public", fault) for step in STEPS for fault in ("fails", "hangs")),
    *((step, step == "make public", "hangs after acting") for step in ("create", "commit", "tag", "make public")),
    *((step, True, "fails") for step in ("upload", "commit", "read back")),
    *(("commit", True, fault) for fault in ("fails after acting", "hangs after acting")),
]


@pytest.fixture
def dogs(sample_releases, monkeypatch):
    monkeypatch.setattr(steps, "require_gates", lambda release: None)  # tested elsewhere, and slow when repeated
    return open_folder(sample_releases["dog_pain"])


def publish(release, **options):
    return publish_release(release, REPO, lock_path=settings.lock_path(), allow=["synthetic"], **options)


def is_step(request, step):
    method, part = STEPS[step]
    return request.method == method and part in request.path


def holds(files, release):
    return {name: data for name, data in files.items() if name != ".gitattributes"} == {
        name: release.fetch(name).read_bytes() for name in ("manifest.json", *release.manifest.files)
    }


def pinned_commit():
    pin = read_pins(settings.lock_path()).get("dog_pain")
    return pin and pin.commit


@contextmanager
def outage(hub, step, fault, *, lasting=True):
    """The Hub goes down at the first request of `step`. Time limits are cut short for the requests that will hang."""
    began, over = threading.Event(), threading.Event()

    def is_hit(request):
        return lasting if began.is_set() else is_step(request, step)

    def intercept(request):
        if not is_hit(request):
            return None
        first = not began.is_set()
        began.set()
        if first and "after" in fault:
            hub.respond(request)
        if "hangs" in fault:
            over.wait()
        return Response(b"<html>Bad gateway</html>", 502, {"Content-Type": "text/html"})

    def limit_silence(request):
        real_limit(request)
        assert request.extensions["timeout"]["read"] is not None, f"{request.url} could hang for ever"
        if "hangs" in fault and is_hit(SimpleNamespace(method=request.method, path=request.url.path)):
            request.extensions["timeout"]["read"] = 0.005 if began.is_set() else 0.2

    real_limit = hub_calls._limit_silence
    with patch.object(hub, "intercept", intercept), patch.object(hub_calls, "_limit_silence", limit_silence):
        close_session()  # so that the next client takes the patched hook
        try:
            yield
        finally:
            over.set()
            close_session()
    assert began.is_set()


@pytest.mark.parametrize(("step", "is_update", "fault"), OUTAGES)
def test_an_outage_at_any_step_leaves_a_whole_release_and_a_rerun_completes_it(
    hub, dogs, workspace, sample_releases, step, is_update, fault
):
    old = None
    if is_update:
        old = open_folder(edited(sample_releases["dog_pain"], workspace / "old", drop_a_row, shards=2))
        hub.create(REPO, private=True)
        hub.commit(REPO, workspace / "old")
    said = "timed out" if "hangs" in fault else "is failing|did not answer in JSON"
    with outage(hub, step, fault), pytest.raises(OpenFarmError, match=said):
        publish(dogs, tag="v1", public=is_update)
    assert pinned_commit() is None

    done = publish(dogs, tag="v1", public=is_update)
    repo = hub.repos[REPO]
    _, *commits = repo.commits.values()
    assert all(holds(files, release) for files, release in zip(commits, filter(None, [old, dogs]), strict=True))
    assert done.commit == pinned_commit() == repo.head == repo.refs["v1"]
    assert repo.private != is_update


@pytest.mark.parametrize(
    ("step", "fault"),
    [(step, "fails") for step in STEPS] + [(step, "hangs after acting") for step in ("create", "commit", "tag")],
)
def test_one_lost_answer_is_got_over_with_one_commit(hub, dogs, step, fault):
    if step == "make public":
        hub.create(REPO, private=True)
    with outage(hub, step, fault, lasting=False):
        done = publish(dogs, tag="v1", public=True)
    repo = hub.repos[REPO]
    assert (len(repo.commits), repo.private) == (2, False)
    assert holds(repo.files, dogs)
    assert done.commit == pinned_commit() == repo.head == repo.refs["v1"]


def test_a_commit_that_lands_during_its_retry_is_not_made_twice(hub, dogs):
    delayed = []

    def intercept(request):
        if is_step(request, "commit"):
            delayed.append(request)
            if len(delayed) == 1:
                return Response(status=504)
            hub.respond(delayed[0])
        return None

    hub.intercept = intercept
    assert publish(dogs).commit == hub.repos[REPO].head
    assert (len(delayed), len(hub.repos[REPO].commits)) == (2, 2)


def test_a_moved_head_is_not_written_over(hub, dogs):
    def intercept(request):
        if is_step(request, "commit"):
            hub.commit(REPO, {"README.md": b"theirs"})

    with patch.object(hub, "intercept", intercept), pytest.raises(OpenFarmError, match="Someone else moved the head"):
        publish(dogs)
    assert (hub.repos[REPO].files["README.md"], pinned_commit()) == (b"theirs", None)
    assert sum(is_step(request, "commit") for request in hub.requests) == 1
    assert publish(dogs).commit == hub.repos[REPO].head


def test_the_pin_is_our_commit_and_not_a_later_head(hub, dogs):
    def intercept(request):
        if is_step(request, "commit"):
            answer = hub.respond(request)
            hub.commit(REPO, {"manifest.json": b"theirs"})
            return answer
        return None

    hub.intercept = intercept
    publish(dogs)
    assert holds(hub.repos[REPO].commits[pinned_commit()], dogs)


def test_a_commit_that_reads_back_wrong_is_not_pinned(hub, dogs):
    hub.intercept = lambda request: is_step(request, "read back") and Response(hub.respond(request).body[::-1])
    with pytest.raises(OpenFarmError, match=r"was not recorded.*\.parquet"):
        publish(dogs)
    assert pinned_commit() is None


@pytest.mark.parametrize("step", ["look up", "preupload", "commit", "locate"])
def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_reported(hub, dogs, step):
    limits = [3600, 3600]

    def intercept(request):
        if limits and is_step(request, step):
            return Response({"error": "Slow down"}, 429, {"RateLimit": f'"api";r=0;t={limits.pop()}'})
        return None

    hub.intercept = intercept
    with pytest.raises(OpenFarmError, match=r"rate limit.*again in 3600 s"):
        publish(dogs)
    assert hub.waits == []
    limits[:] = [42, 42]
    publish(dogs)
    assert hub.waits
    assert all(42 <= seconds <= 43 for seconds in hub.waits)


def test_a_used_up_commit_quota_is_tried_a_few_times_only(hub, dogs):
    hub.intercept = lambda request: is_step(request, "commit") and Response({"error": "128 per hour"}, 429)
    with pytest.raises(OpenFarmError, match=r"rate limit.*128 per hour"):
        publish(dogs)
    assert sum(is_step(request, "commit") for request in hub.requests) == hub_calls.ATTEMPTS
