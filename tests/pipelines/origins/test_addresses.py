"""`downloads` in a TOML file: any address, with its SHA-256."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import sha256
from pipelines.intake.config import read_config
from pipelines.sources.user_dataset import user_source
from pipelines.stages.source import read_source_dir
from tests.pipelines.building import build
from tests.pipelines.intake.datasets import describe, read, table, write
from tests.pipelines.intake.test_public_records import BY_PIG, CLIPS, EXPECTED, KEY, rows
from tests.pipelines.origins.test_downloads import fail_first, zipped
from tests.servers.loopback import LoopbackServer, Response
from tests.servers.repositories import send_file
from tests.support import NOWHERE

FILES = {"the key.csv": KEY, "all.zip": zipped(CLIPS)}


class Site(LoopbackServer):
    def __init__(self, files=FILES):
        super().__init__()
        self.files = files

    def respond(self, request):
        data = self.files.get(request.path[1:])
        return send_file(request, data) if data else Response(status=404)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda seconds: None))


def listing(url, files=FILES, checksum=sha256):
    entries = (
        f'{{ url = "{url}/{name.replace(" ", "%20")}?token=SECRET", sha256 = "{checksum(data)}" }}'
        for name, data in files.items()
    )
    return f"downloads = [{', '.join(entries)}]"


def calls(url, **options):
    return describe(f'table = "the key.csv"\nmedia = "all.zip"\n{listing(url, **options)}', f'file = "clip"\n{BY_PIG}')


def test_files_are_downloaded_once_and_a_cut_download_resumes():
    with Site() as site:
        site.intercept = fail_first(1, "all.zip", lambda request: replace(site.respond(request), cut_after=100))
        parsed = read(calls(site.url))
        assert [request.headers["Range"] for request in site.requests] == [None, None, "bytes=100-"]
        assert {request.query for request in site.requests} == {"token=SECRET"}
    assert rows(parsed) == EXPECTED and read(calls(NOWHERE)) == parsed
    assert parsed.draft.source.pins == {name: f"sha256:{sha256(data)}" for name, data in FILES.items()}


def test_without_a_checksum_the_build_prints_it_and_keeps_the_file():
    with Site() as site, pytest.raises(OpenFarmError) as error:
        read(calls(site.url, checksum=lambda data: ""))
    assert all(f'{name}: sha256 = "{sha256(data)}"' in str(error.value) for name, data in FILES.items())
    assert rows(read(calls(NOWHERE))) == EXPECTED


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Response(b"<html>"), f"6 bytes with the sha256 {sha256(b'<html>')}"),
        (Response(status=403), "403"),
        (Response(status=404), "404"),
        (Response(status=503), "Gave up"),
    ],
)
def test_a_failed_download_keeps_nothing_and_prints_no_token(answer, message):
    with Site() as site, pytest.raises(OpenFarmError, match=message) as error:
        site.intercept = lambda request: answer
        read(calls(site.url.replace("//", "//me:SECRET@")))
    assert "SECRET" not in str(error.value) and f"{site.url}/the%20key.csv" in str(error.value)
    assert [path.name for path in Path("downloads/calls").iterdir() if path.name != ".guard"] == []


def test_a_copy_in_a_folder_gives_the_same_release_and_no_address_is_in_it():
    files = {"123": table("mood,pig,age", [("ab"[row % 2], row // 2, row) for row in range(20)]).encode()}
    with Site(files) as site:
        top = listing(site.url, files).replace(" }", ', name = "t.csv" }')
        toml = describe(f'table = "t.csv"\n{top}', f'{BY_PIG}\nprompt = "age"')
        release = build(toml)
    for name in ("README.md", "manifest.json"):
        assert not any(text in release.fetch(name).read_text("utf-8") for text in ("SECRET", "127.0.0.1"))
    write({"mine/T.csv": files["123"]})
    assert build(toml, "--source-dir", "mine").release_id == release.release_id


def test_a_copy_must_be_there_and_have_its_checksum():
    source = user_source(calls(NOWHERE))
    write({"mine/all.zip": FILES["all.zip"]})
    with pytest.raises(OpenFarmError, match=r"has no file 'the key\.csv'"):
        read_source_dir(source, Path("mine"), allow_unverified=False)
    write({"mine/the key.csv": KEY + b"\n"})
    with pytest.raises(OpenFarmError, match=f"but the TOML file gives {sha256(KEY)}"):
        read_source_dir(source, Path("mine"), allow_unverified=False)
    assert not read_source_dir(source, Path("mine"), allow_unverified=True).verified


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ('downloads = [{ url = "t.csv" }]', "starts with https://"),
        (f'downloads = [{{ url = "{NOWHERE}/files/123" }}]', "does not end in a file's name"),
        (f'downloads = [{{ url = "{NOWHERE}/t.csv", sha256 = "abc" }}]', "has 64 digits"),
        (f'downloads = [{{ url = "{NOWHERE}/1/t.csv" }}, {{ url = "{NOWHERE}/2/t.csv" }}]', "two downloads are called"),
        (f'zenodo = 7\ndownloads = [{{ url = "{NOWHERE}/t.csv" }}]', "zenodo or downloads, not both"),
    ],
)
def test_a_faulty_entry_is_refused(top, message):
    with pytest.raises(OpenFarmError, match=message):
        read_config(describe(f'table = "t.csv"\n{top}', BY_PIG))
