import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.intake.config import read_config
from pipelines.origins import http
from pipelines.sources.user_dataset import user_source
from pipelines.stages.records import parse_source
from pipelines.stages.source import download_source, read_source_dir
from tests.pipelines.building import build, edit, goat_dataset
from tests.pipelines.intake.datasets import describe, read, table, write
from tests.pipelines.origins.test_downloads import fail_first, zipped
from tests.servers.loopback import Response
from tests.servers.repositories import FakeMendeley, FakeZenodo, send_file
from tests.support import NOWHERE

CLIPS = {f"{mood}/{pig}.wav": f"{mood} {pig}".encode() * 999 for mood in ("calm", "upset") for pig in "ab"}
KEY = table("clip,mood,pig", [(path, *path[:-4].split("/")) for path in CLIPS]).encode()
BY_PIG = 'label = "mood"\ngroups = "pig"'
PATTERN = 'pattern = "{mood}/{pig}.wav"'


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=lambda seconds: None))


def rows(parsed):
    return {record.source_path: (record.values["mood"], record.media.read()) for record in parsed.records}


EXPECTED = {path: (path.split("/")[0], data) for path, data in CLIPS.items()}


@pytest.mark.parametrize(
    ("files", "top", "downloads"),
    [
        ({"k.csv": KEY, "all.zip": zipped(CLIPS, "x/"), "raw.zip": b"-"}, 'table = "k.csv"\nmedia = "all.zip"', 2),
        ({"all.zip": zipped(CLIPS | {"k.csv": KEY}, "x/"), "a.pdf": b"-"}, 'table = "*.csv"', 1),
        (
            {"all.zip": zipped({f"x/{n}": data for n, data in CLIPS.items()} | {"y/z/c.wav": b"c"})},
            f'media = "x"\n{PATTERN}',
            1,
        ),
        (
            {f"{mood}.zip": zipped({f"{p}.wav": CLIPS[f"{mood}/{p}.wav"] for p in "ab"}) for mood in ("calm", "upset")},
            PATTERN,
            2,
        ),
        (
            {
                f"{m}.zip": zipped({f"{p}.wav": CLIPS.get(f"{m}/{p}.wav", b"-") for p in "ab"})
                for m in ("calm", "upset", "raw")
            },
            f'media = ["calm.zip", "upset.zip"]\n{PATTERN}',
            2,
        ),
    ],
    ids=["named", "all in a zip", "a folder in a zip", "a zip for each class", "a list of zips"],
)
def test_only_the_named_files_are_downloaded_and_only_once(files, top, downloads):
    toml = describe(f"zenodo = 7\n{top}", BY_PIG + '\nfile = "clip"' * ("table" in top))
    with FakeZenodo(7, files) as zenodo:
        parsed = read(toml, zenodo.url)
        assert len(zenodo.downloads) == downloads
    assert rows(parsed) == EXPECTED and parsed.draft.source.pins == {"zenodo": "7"}
    assert read(toml, NOWHERE) == parsed


@pytest.mark.parametrize("latest", [3, 4])
def test_mendeley_keeps_its_folders(latest):
    files = [(f"data/{path}", data) for path, data in CLIPS.items()] + [("raw/calm/c.wav", b"c")]
    toml = describe(f'mendeley = "t8rtzcgwxm/3"\nmedia = "data"\n{PATTERN}', BY_PIG)
    with FakeMendeley(files, latest=latest) as site:
        assert rows(read(toml, site.url)) == EXPECTED and len(site.downloads) == 4
    assert read(toml, NOWHERE).draft.source.pins == {"mendeley": "t8rtzcgwxm.3"}


def test_a_download_resumes_is_checked_and_cannot_escape():
    archive, toml = zipped(CLIPS), describe(f"zenodo = 7\n{PATTERN}", BY_PIG)
    with FakeZenodo(7, {"all.zip": archive, "../../out.zip": zipped({"c.wav": b"c"})}) as zenodo:
        zenodo.intercept = fail_first(1, "/content", lambda request: send_file(request, archive[::-1]))
        with pytest.raises(OpenFarmError, match="not the listed file"):
            read(toml, zenodo.url)
        zenodo.intercept = fail_first(1, "/content", lambda r: replace(send_file(r, archive), cut_after=100))
        assert rows(read(toml, zenodo.url)) == EXPECTED
        assert zenodo.downloads[-1].headers["Range"] == "bytes=100-" and not list(Path().rglob("out.zip"))


def test_the_users_own_table_may_label_a_records_clips_and_a_wrong_name_is_refused():
    toml = describe('zenodo = 7\ntable = "k.csv"\nmedia = "all.zip"', f'file = "clip"\n{BY_PIG}')
    with FakeZenodo(7, {"all.zip": zipped(CLIPS)}) as zenodo:
        with pytest.raises(OpenFarmError, match=r"no table 'k\.csv'"):
            read(toml, zenodo.url)
        write({"k.csv": KEY})
        assert "k.csv is not among the record's downloads" in read(toml, zenodo.url).draft.warnings[0]
        before = download_source(user_source(toml), Path("downloads"), zenodo.url, "", False)
        edit(Path("k.csv"), ",a\n", ",c\n")
        assert download_source(user_source(toml), Path("downloads"), zenodo.url, "", False) != before
        edit(toml, "all.zip", "al.zip")
        with pytest.raises(OpenFarmError, match=r"'al\.zip' is not among all\.zip"):
            read(toml, zenodo.url)


def test_a_copy_in_the_source_dir_gives_the_same_rows_and_claims_no_record():
    source = user_source(describe(f'zenodo = 7\nmedia = "all.zip"\n{PATTERN}', BY_PIG))
    write({"copy/other.zip": zipped(CLIPS)})
    with pytest.raises(http.SourceUnavailable, match="has no files of calls"):
        read_source_dir(source, Path("copy"), False)
    write({"copy/all.zip": zipped(CLIPS)})
    for _ in ("zipped", "unpacked beside the zip"):
        parsed = parse_source(source, read_source_dir(source, Path("copy"), False))
        assert rows(parsed) == EXPECTED and parsed.draft.source.pins == {}
        shutil.unpack_archive("copy/all.zip", "copy/all")


@pytest.mark.parametrize(("stated", "warns"), [("cc-zero", False), ("cc-by-nc-4.0", True), (None, False)])
def test_another_licence_on_the_record_is_warned_of_in_every_build(stated, warns, workspace):
    source = user_source(describe(f'zenodo = 7\nlicense = "cc0-1.0"\n{PATTERN}', BY_PIG))
    with FakeZenodo(7, {"all.zip": zipped(CLIPS)}) as zenodo:
        zenodo.license = stated
        for site in (zenodo.url, NOWHERE):
            warnings = download_source(source, workspace, site, "", False).warnings
            assert ["as cc-by-nc-4.0, but the card of calls will say cc0-1.0" in text for text in warnings] == [
                True
            ] * warns


@pytest.mark.parametrize(
    ("line", "page"),
    [
        ('zenodo = "https://doi.org/10.5281/zenodo.7"', "https://zenodo.org/records/7"),
        ('zenodo = "https://zenodo.org/records/7"', "https://zenodo.org/records/7"),
        ('mendeley = "10.17632/abc.2"', "https://data.mendeley.com/datasets/abc/2"),
    ],
)
def test_a_record_may_be_given_by_its_link(line, page):
    assert read_config(describe(f"{line}\n{PATTERN}", BY_PIG)).record.page == page


def test_a_record_builds_to_the_rows_of_its_local_copy_and_loading_asks_for_nothing(workspace, monkeypatch):
    toml = goat_dataset(workspace / "local", goats=6, calls=2)
    local = build(toml)
    clips = {path.name: path.read_bytes() for path in (workspace / "local/clips").iterdir()}
    files = {"calls.csv": (workspace / "local/calls.csv").read_bytes(), "clips.zip": zipped(clips)}
    write({"far.toml": f"zenodo = 7\n{toml.read_text()}"})
    with FakeZenodo(7, files) as zenodo:
        monkeypatch.setenv("OPENFARM_ZENODO_URL", zenodo.url)
        assert user_source(Path("far.toml")).name == "goat_calls" and not zenodo.requests
        far = build("far.toml")
    assert far.contract.tasks == local.contract.tasks and far.manifest.source.verified
    assert [row.values for row in far.rows("test_raw")] == [row.values for row in local.rows("test_raw")]


def test_the_doi_of_all_versions_is_answered_with_the_number_to_write():
    with FakeZenodo(8, CLIPS) as zenodo, pytest.raises(OpenFarmError, match="write zenodo = 8"):
        zenodo.intercept = fail_first(1, "/api/records/7", Response(b"", 302, {"Location": "/api/records/8"}))
        read(describe(f'zenodo = "10.5281/zenodo.7"\n{PATTERN}', BY_PIG), zenodo.url)


def test_the_files_of_a_record_that_are_not_read_are_named():
    with FakeZenodo(7, {"all.zip": zipped(CLIPS | {"calm/c.xyz": b"c"}), "d.xyz": b"d"}) as zenodo:
        source = user_source(describe(f"zenodo = 7\n{PATTERN}", BY_PIG))
        files = download_source(source, Path("downloads").absolute(), zenodo.url, zenodo.url, False)
    assert "d.xyz" in files.warnings[0] and "calm/c.xyz" in " ".join(parse_source(source, files).draft.warnings)
