import base64
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from benchmarks.view_size import synthetic_release
from data_contracts.media.audio import Sound, decode_audio, encode_wav
from data_contracts.releases.manifest import Drop, NearCopies
from data_contracts.releases.release import open_folder
from pipelines.core.cache import Cache
from pipelines.view import counts, media
from pipelines.view.page import write_page
from tests.edited_releases import edited
from tests.pipelines.building import append, build, cli, goat_dataset
from tests.pipelines.stages.herd import Herd
from tests.support import ROOT

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp; {{ 7*7 }} \" ' <!--"


def view(release, *flags):
    done = cli("view", release, *flags)
    assert done.status == 0, done.err
    return Path(done.out.strip()).absolute()


def data_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def table(page, by):
    lines = page.locator(f"table[data-by={by}] tbody tr").all_inner_texts()
    return [line.split() for line in lines]


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= 390


# Dagster's event loop meets Playwright's, as both run in this thread.
@pytest.mark.filterwarnings("ignore:coroutine .*shutdown_asyncgens")
def test_a_built_release_with_its_dropped_items_and_near_copies(workspace, page):
    toml = goat_dataset(workspace, goats=4)
    clips = workspace / "clips"
    original = decode_audio(clips / "g0_0.wav")
    (clips / "quieter.wav").write_bytes(encode_wav(Sound(original.samples / 2, original.rate)))
    shutil.copy(clips / "g1_1.wav", clips / "again.wav")
    shutil.copy(clips / "g1_1.wav", clips / "blank.wav")
    rows = ["quieter.wav,calm,G2,Hof Süd 1,2", "again.wav,upset,G1,Hof Süd 0,2", "blank.wav,,G1,Hof Süd 0,2"]
    append(workspace / "calls.csv", *rows)
    release = build(toml)
    path = view("goat_calls")
    assert path == workspace / "goat_calls.html"
    page.goto(path.as_uri())

    assert [line[:3:2] for line in table(page, "split")] == [
        [split, str(len(release.rows(split)))] for split in ("train_raw", "train", "test_raw", "test")
    ]
    reasons = sorted(page.locator("#dropped article .chip").all_inner_texts())
    assert reasons == ["dropped: copy", "dropped: near_copy", "dropped: unlabelled"]
    assert page.locator("#dropped audio").count() == 2
    assert page.inner_text("#pairs .similarity") == "Similarity 1.00"
    assert sorted(page.locator("#pairs .chip").all_inner_texts()) == ["dropped: near_copy", "test"]
    assert fits_a_phone(page)
    left, right = (picture.bounding_box() for picture in page.locator("#pairs img").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    for clip in page.locator("#pairs audio").all():
        assert clip.evaluate("clip => clip.play().then(() => clip.duration)") == pytest.approx(0.6, abs=0.01)

    data, stored = data_of(path), {row.values["source_path"]: row for row in release.rows("test_raw")}
    shown = [item for entry in data["rows"] for item in entry["items"] if item["side"] == "test"]
    assert len(shown) == len(stored)
    for item in shown:
        flac = base64.b64decode(data["media"][item["media"]]["audio"].partition(",")[2])
        wav = stored[item["path"]].media("audio")
        assert np.array_equal(*(soundfile.read(io.BytesIO(file))[0] for file in (flac, wav)))

    shutil.rmtree(workspace / "home" / "cache")
    page.goto(view("goat_calls").as_uri())
    assert (page.locator("#dropped audio").count(), page.locator("#pairs audio").count()) == (0, 1)
    assert page.inner_text("#dropped").count("not in this machine's cache") == 2


def test_counts_lead_to_their_rows_and_pictures_are_filtered(workspace, page):
    page.goto(view(synthetic_release(workspace / "release", "image", 20).location).as_uri())
    assert page.is_visible(".synthetic") and not page.is_visible(".sample")
    assert table(page, "split") == [["train_raw", "4", "20", "18", "2"], ["test_raw", "4", "20", "18", "2"]]
    assert table(page, "fold") == [["0", "4", "20", "18", "2"], ["1", "4", "20", "18", "2"]]
    assert table(page, "site")[0] == ["barn-0", "train", "test", "4", "20", "16", "4"]
    assert table(page, "group")[0] == ["test-pen-0", "test", "5", "4", "1"]

    assert page.inner_text("#rows [role=status]") == "1 to 12 of 40"
    page.click("#rows [name=next]")
    assert page.inner_text("#rows [role=status]") == "13 to 24 of 40"
    page.click("table[data-by=site] tbody tr:first-child td:last-child a")
    assert sorted(page.locator("#rows article code").all_inner_texts()) == ["test/0", "test/10", "train/0", "train/10"]
    page.select_option("#rows [name=fold]", "0")
    page.fill("#rows [name=search]", "NOTE 10.")
    assert page.locator("#rows article code").all_inner_texts() == ["test/10"]
    assert page.locator("#rows img").evaluate("picture => picture.decode().then(() => picture.naturalWidth)") == 64
    page.click("#rows [type=reset]")
    assert page.inner_text("#rows [role=status]") == "1 to 12 of 40"


def test_text_stays_text_and_fits_a_phone(workspace, page):
    long = "x" * 300

    def spoil(splits, manifest):
        for row in splits["test_raw"]:
            row |= dict.fromkeys(("group_id", "source_path", "mood", "notes"), MARKUP) | {"barn": long}
        contract = manifest.contract
        task = contract.main_task.model_copy(update={"labels": ("usual", "rare", MARKUP)})
        credit = contract.credit.model_copy(update={"url": "javascript:alert(1)", "authors": MARKUP})
        changes = dict.fromkeys(("title", "summary", "held_out", "group_unit"), MARKUP + long)
        return {
            "contract": contract.model_copy(update=changes | {"tasks": (task,), "credit": credit, "limits": (MARKUP,)}),
            "dropped": (Drop(source_path=MARKUP, reason=MARKUP, detail=MARKUP),),
        }

    synthetic_release(workspace / "plain", "table", 4)
    (workspace / "plain" / "README.md").touch()
    page.goto(view(edited(workspace / "plain", workspace / "spoilt", spoil)).as_uri())
    assert page.title().removeprefix("SYNTHETIC: ") == page.inner_text("h1") == MARKUP + long
    page.click("table[data-by=group] tbody tr:first-child td:last-child a")
    assert page.inner_text("#rows [role=status]") == "1 to 4 of 4"
    assert page.locator("#rows article > dl dd").all_inner_texts() == [MARKUP] * 4
    assert page.inner_text("#dropped article").count(MARKUP) == 3
    assert page.locator("img, a:not([href^='#']), #pairs").count() == 0
    assert fits_a_phone(page)


def test_a_large_release_is_sampled_evenly_and_says_so(workspace, page):
    dropped = [Drop(source_path=f"lost/{number}", reason="unlabelled") for number in range(2000)]
    dropped.append(Drop(source_path="last", reason="too_long"))
    release = synthetic_release(workspace / "release", "image", 400, dropped=dropped)
    write_page(path := workspace / "page.html", release, Cache(workspace), max_bytes=250_000)
    assert 200_000 < path.stat().st_size < 250_000

    data = data_of(path)
    seen = [item for entry in data["rows"] for item in entry["items"] if isinstance(item["media"], int)]
    assert len({(item["side"], *item["labels"]) for item in seen[:4]}) == 4
    assert len({item["group"] for item in seen}) == 8
    assert data["dropped"][1]["items"][0]["path"] == "last"
    page.goto(path.as_uri())
    told = f"lists {len(data['rows'])} of the 800 rows, and holds the media of {len(seen)} of the 800 rows."
    assert told in page.inner_text("#rows .sample")
    assert f"lists {len(data['dropped'])} of the 2,001 dropped items." in page.inner_text("#dropped .sample")
    assert table(page, "split")[0] == ["train_raw", "4", "400", "360", "40"]


def test_counts_that_have_no_room_still_add_up(workspace, page, monkeypatch):
    monkeypatch.setattr(counts, "MAX_LINES", 3)
    monkeypatch.setattr(counts, "MAX_CLASSES", 1)
    page.goto(view(synthetic_release(workspace / "release", "table", 20).location).as_uri())
    assert table(page, "split")[0] == ["train_raw", "4", "20", "18", "2"]
    assert all(text in page.inner_text("#counts") for text in ("other or no label", "3 largest. There are 5 more."))


def test_a_long_clip_leaves_room_for_the_others(workspace, monkeypatch):
    monkeypatch.setattr(media, "_LONGEST_CLIP_BYTES", 1000)
    path = view(synthetic_release(workspace / "release", "audio", 1).location)
    assert data_of(path)["media"] == [{"note": "The clip is too long for this page."}] * 2


def test_pairs_between_groups_come_first(workspace):
    ids = [("train0", "train4"), ("train0", "train1"), ("train2", "train3")]
    near = NearCopies(pairs=[("same name",) * 2] * 3, pair_ids=ids, similarities=(1, 0.91, 0.97))
    data = data_of(view(synthetic_release(workspace / "release", "image", 5, near_copies=near).location))
    pairs = [(pair["similarity"], *(item["path"] for item in pair["items"])) for pair in data["pairs"]]
    assert pairs == [(0.97, "train/2", "train/3"), (0.91, "train/0", "train/1"), (1, "train/0", "train/4")]
    assert len(data["media"]) == 10


def test_a_release_of_format_1_on_the_hub(workspace, page, hub):
    stored = ROOT / "tests/fixtures/format_1/release"
    paths = [row.values["source_path"] for row in open_folder(stored).rows("test_raw")]
    manifest = json.loads((stored / "manifest.json").read_bytes())
    manifest["near_copies"]["pairs"] = [paths[:2], [paths[2], "gone.wav"]]
    manifest["dropped"] = [{"source_path": "gone.wav", "reason": "near_copy", "detail": ""}]
    (shutil.copytree(stored, workspace / "old") / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    commit = hub.commit("lab/old", workspace / "old")

    page.goto(view("lab/old", "-o", "pages/old.html").as_uri())
    assert table(page, "split")[2][:3:2] == ["test_raw", str(len(paths))]
    assert not table(page, "fold") and not page.is_visible("[name=fold]")
    assert page.locator("#pairs .similarity").all_inner_texts() == ["This release does not record the similarity."] * 2
    assert page.locator("#pairs audio").count() == 3
    assert "does not record what a dropped item held" in page.inner_text("#pairs")
    assert commit in page.inner_text("#source")


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["release", "-o", "notes.csv"], 2, "ends in .html"),
        (["release", "-o", "release/page.html"], 2, "inside the release"),
        (["release/data"], 1, "is not a release"),
        (["release"], 1, "does not match the hash"),
    ],
)
def test_a_refusal_writes_nothing(args, status, message, workspace):
    synthetic_release(workspace / "release", "table", 2)
    next(workspace.glob("release/data/test*")).write_bytes(b"damaged")
    done = cli("view", *args)
    assert (done.status, done.out) == (status, "")
    assert message in done.err
    assert not [*workspace.rglob("*.html"), *workspace.rglob("*.csv")]


def test_unidentified_rows_are_no_group(workspace):
    release = Herd(workspace, "table").add(*"ABCD", "unknown").build()
    text = view(release.location).read_text(encoding="utf-8")
    assert "<b>4</b> groups" in text and "<b>2</b> unidentified rows" in text
    assert "4 in all and the unidentified rows" in text
