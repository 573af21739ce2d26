import hashlib
import io
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.core import member as members
from pipelines.core.member import Member, content_digest, members_of
from pipelines.origins import http
from pipelines.origins.local import check_copy
from pipelines.origins.mendeley import MendeleyDataset
from pipelines.origins.origin import Request, Sites
from pipelines.origins.remote import ListedFile, Listing, RemoteOrigin
from pipelines.origins.zenodo import PinnedFile, ZenodoRecord
from pipelines.sources.samples.synthesis import random_for
from pipelines.sources.source import PublicFiles, has_suffix
from tests.servers.loopback import Response
from tests.servers.repositories import FakeMendeley, FakeZenodo, send_file
from tests.support import NOWHERE

CLIPS = {"a.wav": random_for("a").bytes(200_000), "b.wav": random_for("b").bytes(200_000)}
is_wav = has_suffix(".wav")


def zipped(files, folder="", method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(folder + name, data)
    return buffer.getvalue()


ARCHIVE = zipped(CLIPS)
DIGEST = content_digest(Member(name, hashlib.sha256(data).hexdigest(), 0, None) for name, data in CLIPS.items())
PIN = PinnedFile("the calls.zip", hashlib.md5(ARCHIVE).hexdigest())


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    waited = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=waited.append))
    return waited


@pytest.fixture
def zenodo():
    with FakeZenodo(7, {PIN.name: ARCHIVE}) as server:
        yield server


def request_for(wants, allow_unverified=False):
    return Request("cats", wants, list, allow_unverified, None)


def fetch(site, downloads, pin=PIN, allow_unverified=False):
    files = ZenodoRecord(7, (pin,)).download(request_for(is_wav, allow_unverified), downloads, Sites(site, NOWHERE))
    return {member.name: member.read() for member in files.members}, files.verified


def kept(downloads):
    return [path for path in (downloads / "cats").iterdir() if path.name != ".guard"]


def fail_first(times, matches, response):
    left = [times]

    def intercept(request):
        if left[0] and matches in request.path:
            left[0] -= 1
            return response(request) if callable(response) else response
        return None

    return intercept


@pytest.mark.parametrize("pin", [PIN, replace(PIN, md5=None)])
def test_a_verified_file_is_never_asked_for_again(zenodo, tmp_path, pauses, pin):
    assert fetch(zenodo.url, tmp_path, pin) == (CLIPS, True)
    assert fetch(NOWHERE, tmp_path, pin) == (CLIPS, True)
    assert pauses == [], "Retry-After comes with status 200 too, and means nothing there"


@pytest.mark.parametrize("where", ["/api/records/7", "/content"])
def test_a_rate_limit_is_waited_out(zenodo, tmp_path, pauses, where, capsys):
    zenodo.intercept = fail_first(2, where, Response(b"<html>", 429, {"Retry-After": "1"}))
    assert fetch(zenodo.url, tmp_path) == (CLIPS, True)
    assert pauses == [1, 1] and capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("status", "requests"), [(429, 6), (503, 6), (403, 1), (404, 1), (410, 1)])
def test_giving_up_names_status_and_url_and_keeps_nothing(zenodo, tmp_path, status, requests):
    zenodo.intercept = fail_first(99, "/content", Response(b"<html>", status))
    with pytest.raises(http.SourceUnavailable) as failure:
        fetch(zenodo.url, tmp_path)
    assert all(part in str(failure.value) for part in (str(status), zenodo.url, "--source-dir"))
    assert len(zenodo.downloads) == requests and not kept(tmp_path)


def test_no_network_and_an_hour_long_wait_are_told_at_once(zenodo, tmp_path, pauses):
    zenodo.intercept = fail_first(99, "", Response(b"", 429, {"Retry-After": "3600"}))
    for site, cause in ((NOWHERE, "Gave up"), (zenodo.url, "a wait of 3,600 s")):
        with pytest.raises(http.SourceUnavailable, match=cause):
            fetch(site, tmp_path)
    assert sum(pauses) < 1


def test_a_download_cut_off_many_times_resumes(zenodo, tmp_path):
    zenodo.intercept = fail_first(9, "/content", lambda r: replace(send_file(r, ARCHIVE), cut_after=30_000))
    assert fetch(zenodo.url, tmp_path) == (CLIPS, True)
    assert zenodo.downloads[-1].headers["Range"] == "bytes=270000-"


@pytest.mark.parametrize(
    ("ranges", "held"),
    [(False, ARCHIVE[:999]), (True, b"other bytes"), (True, ARCHIVE + b"x")],
    ids=["no ranges", "wrong start", "too long"],
)
def test_a_partial_file_never_spoils_the_download(zenodo, tmp_path, ranges, held):
    zenodo.ranges = ranges
    (tmp_path / "cats").mkdir()
    (tmp_path / f"cats/.{PIN.name}.partial").write_bytes(held)
    assert fetch(zenodo.url, tmp_path) == (CLIPS, True)


def test_a_short_file_sent_with_status_200_gets_no_name(zenodo, tmp_path):
    zenodo.intercept = fail_first(99, "/content", Response(ARCHIVE[:-100]))
    with pytest.raises(OpenFarmError, match="not the listed file"):
        fetch(zenodo.url, tmp_path)
    assert not kept(tmp_path)


def test_a_bad_cached_copy_is_fetched_again(zenodo, tmp_path):
    fetch(zenodo.url, tmp_path)
    (tmp_path / "cats" / PIN.name).write_bytes(ARCHIVE[:-100])
    assert fetch(zenodo.url, tmp_path) == (CLIPS, True)


def test_a_changed_record_is_refused_unless_its_members_are_the_pinned_ones(zenodo, tmp_path):
    zenodo.files[PIN.name] = zipped(CLIPS, "repacked/")
    with pytest.raises(OpenFarmError, match=r"has changed.*--allow-unverified"):
        fetch(zenodo.url, tmp_path)
    assert not zenodo.downloads
    with pytest.raises(OpenFarmError, match="has changed"):
        fetch(zenodo.url, tmp_path, replace(PIN, members_sha256="0" * 64))
    assert fetch(zenodo.url, tmp_path, allow_unverified=True) == (CLIPS, False)
    with pytest.raises(OpenFarmError, match="has changed"):
        fetch(zenodo.url, tmp_path)
    assert fetch(zenodo.url, tmp_path, replace(PIN, members_sha256=DIGEST)) == (CLIPS, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": 8}, "another version"),
        ({"metadata": {"access_right": "embargoed"}, "files": []}, "embargoed"),
        ({"files": []}, "no longer lists"),
        ({"files": None}, "not a Zenodo record"),
    ],
)
def test_a_record_that_is_not_the_pinned_one_is_refused(zenodo, tmp_path, change, cause):
    zenodo.intercept = lambda request: Response(zenodo.listing() | change)
    with pytest.raises(OpenFarmError, match=cause):
        fetch(zenodo.url, tmp_path)


def test_recorded_answers_of_both_sites_are_understood(zenodo, real_data):
    name = "21 0608 SPACE rubric_Final.pdf"
    record, dataset = real_data("zenodo-api/record-4927605.json"), real_data("mendeley-api/dataset.json")
    with http.new_client() as client:
        zenodo.intercept = lambda request: Response(record.read_bytes())
        sites = Sites(zenodo.url, zenodo.url)
        listed = ZenodoRecord(4927605, (PinnedFile(name),)).list_files(client, sites).files
        assert {file.path: file.checksum.size for file in listed}[name] == 231392
        zenodo.intercept = lambda request: Response(dataset.read_bytes())
        (file,) = MendeleyDataset("2ysyhzww6t", 2, bool).list_files(client, sites).files
        assert file.checksum.digest.startswith("6861773e")


HORSES = MendeleyDataset("t8rtzcgwxm", 3, lambda name: name.startswith("M"))
CROPS = [(f"folder {n % 2}/M{n}.jpg", bytes([n % 7])) for n in range(12)] + [("M_root.jpg", b"r"), ("Foto.jpg", b"f")]


def fetch_horses(site, downloads):
    return HORSES.download(request_for(bool), downloads, Sites(NOWHERE, site)).members


@pytest.mark.parametrize("latest", [3, 4])
def test_mendeley_lists_the_pinned_version_and_fetches_repeats_once(tmp_path, latest):
    with FakeMendeley(CROPS, latest=latest, largest_page=4) as site:
        found = fetch_horses(site.url, tmp_path)
        assert len(site.downloads) == 8
    assert {member.name: member.read() if member.file else None for member in found} == {
        path.split("/")[-1]: data for path, data in CROPS
    } | {"Foto.jpg": None}
    assert fetch_horses(NOWHERE, tmp_path) == found


def test_mendeley_errors_sent_with_status_200(tmp_path):
    with FakeMendeley(CROPS, latest=4) as site:
        site.intercept = fail_first(1, "/files", Response({"error": 400}))
        with pytest.raises(OpenFarmError, match="the error 400"):
            fetch_horses(site.url, tmp_path)
        site.intercept = fail_first(99, "/file_downloaded", Response({"error": 500}))
        assert len(fetch_horses(site.url, tmp_path)) == len(CROPS)


def test_an_origin_that_only_lists_its_files_can_be_downloaded_from(zenodo, tmp_path):
    url = zenodo.listing()["files"][0]["links"]["self"]
    checksum = http.Checksum("sha256", hashlib.sha256(ARCHIVE).hexdigest(), len(ARCHIVE))

    class OneFile(RemoteOrigin):
        listing_name = "its checksum"

        @property
        def pins(self):
            return {"sha256": checksum.digest}

        def list_files(self, client, sites):
            return Listing(files=[ListedFile("calls.zip", checksum, url)])

    origin = PublicFiles(list, read=None, local_tables=(), record=OneFile())
    for _ in range(2):
        files = origin.download(request_for(is_wav), tmp_path, Sites(NOWHERE, NOWHERE))
        assert {each.name: each.read() for each in files.members} == {f"calls/{n}": data for n, data in CLIPS.items()}
    assert len(zenodo.downloads) == 1 and files.check == "verified against its checksum"


@pytest.mark.parametrize(
    ("files", "match"),
    [
        ({PIN.name: ARCHIVE}, "file checksum"),
        ({"cats/the calls (1).zip": ARCHIVE, "other.zip": zipped({"c.wav": b"c"})}, "file checksum"),
        ({PIN.name: zipped(CLIPS | {"__MACOSX/._a.wav": b"x", "notes.txt": b"x"}, "deep\\er/")}, "members' checksum"),
        ({f"x/{name}": data for name, data in CLIPS.items()} | {"extras/c.wav": b"c"}, "members' checksum"),
        (CLIPS | {"copy.zip": ARCHIVE, "ungulate/c.wav": b"c"}, "members' checksum"),
        (CLIPS | {"b.wav": b"changed"}, "differ from the pins"),
    ],
)
def test_a_source_dir_may_be_zipped_unpacked_or_renamed(tmp_path, files, match):
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    found = check_copy(request_for(is_wav, allow_unverified=True), tmp_path, [replace(PIN, members_sha256=DIGEST)])
    assert sorted(member.name for member in found.members) == list(CLIPS) and found.check.endswith(match)


def test_a_member_cannot_escape_and_a_large_one_is_unpacked_only_while_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "SMALL_BYTES", 10)
    (tmp_path / "a.zip").write_bytes(zipped(CLIPS, "../../"))
    member = members_of(tmp_path / "a.zip", is_wav)[0]
    with member.unpacked(tmp_path / "scratch") as path:
        assert member.name == "a.wav" and path.read_bytes() == CLIPS["a.wav"]
        assert path.resolve().is_relative_to(tmp_path / "scratch")
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.wav": bytes(2**22)}), "times its size"),
        (zipped(CLIPS, method=zipfile.ZIP_BZIP2), "unusually packed"),
        (ARCHIVE[:-100], "not a whole zip"),
        (ARCHIVE[:500] + b"damage" + ARCHIVE[506:], "not a whole zip"),
    ],
    ids=["bomb", "bzip2", "cut", "damaged"],
)
def test_unsafe_and_damaged_archives_are_refused(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr("data_contracts.support.files._ALWAYS_ALLOWED_BYTES", 2**20)
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(OpenFarmError, match=cause):
        members_of(tmp_path / "a.zip", is_wav)


def test_a_file_that_changes_after_hashing_is_noticed(tmp_path):
    (tmp_path / "a.wav").write_bytes(b"one")
    (member,) = members_of(tmp_path / "a.wav", is_wav)
    (tmp_path / "a.wav").write_bytes(b"two")
    with pytest.raises(OpenFarmError, match="changed during the build"):
        member.read()
