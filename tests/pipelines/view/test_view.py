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
from data_contracts.support.nouns import plural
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
    wide = page.locator("html, .scroll").evaluate_all("boxes => boxes.some(box => box.scrollWidth > box.clientWidth)")
    # Chromium's controls spill out of a narrower player.
    return not wide and all(clip.bounding_box()["width"] >= 250 for clip in page.locator("audio").all())


def listed(page, name="rows"):
    return page.inner_text(f"#{name} [role=status]").partition(" of ")[2]


def found(page, words):
    page.fill("#rows [name=search]", words)
    return int(listed(page) or 0)


def counts_and_their_lists(page):
    """Click each number, and return it with the size of the list that it opens."""
    return page.locator("td a").evaluate_all(
        """links => links.map(link => {
            link.click();
            const status = document.querySelector(`${link.hash} [role=status]`);
            return [link.textContent, status.textContent.split(" of ")[1]];
        })"""
    )


def changed_release(workspace, medium, rows, change):
    synthetic_release(workspace / "plain", medium, rows)
    (workspace / "plain" / "README.md").touch()
    return edited(workspace / "plain", workspace / "changed", change)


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
    copy, near, unlabelled = page.locator("#dropped article").all()
    assert unlabelled.locator(".chip").all_inner_texts() == ["dropped: unlabelled"]
    assert near.locator(".chip").all_inner_texts() == ["dropped: near_copy", "kept: test"]
    assert sorted(copy.locator("code").all_inner_texts()) == ["again.wav", "g1_1.wav"]
    assert copy.locator("b").all_inner_texts() == ["upset", "upset"]
    assert re.search(r"kept: (train|test).*goat G1 · farm=Hof Süd 0", copy.inner_text(), re.DOTALL)
    assert page.locator("#dropped audio").count() == 4
    assert "give it a label and build again" in page.inner_text(".reasons")
    assert "2 farms 4 goats" in " ".join(page.inner_text(".figures").split())
    assert all(count == size for count, size in counts_and_their_lists(page))
    page.click("#dropped [type=reset]")
    assert page.inner_text("#pairs .similarity") == "Similarity 1.00 where they overlap"
    assert page.inner_text("#pairs").count("0.60\xa0s") == 1
    assert sorted(page.locator("#pairs .chip").all_inner_texts()) == ["dropped: near_copy", "test"]
    for both in (copy, page.locator("#pairs")):
        left, right = (picture.bounding_box() for picture in both.locator("img").all())
        assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    assert fits_a_phone(page)
    for clip in page.locator("audio:not(#rows *)").all():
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
    assert (page.locator("#dropped audio").count(), page.locator("#pairs audio").count()) == (3, 1)
    assert page.inner_text("#dropped").count("not in this machine's cache") == 1


def test_counts_lead_to_their_rows_and_pictures_are_filtered(workspace, page):
    page.goto(view(synthetic_release(workspace / "release", "image", 20).location).as_uri())
    assert page.is_visible(".synthetic") and not page.is_visible(".warning")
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

    page.goto(view(changed_release(workspace, "table", 4, spoil)).as_uri())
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
    assert len({item["group"][0] for item in seen}) == 8
    assert data["dropped"][1]["items"][0]["path"] == "last"
    page.goto(path.as_uri())
    told = f"lists {len(data['rows'])} of the 800 rows, and holds the media of {len(seen)} of the 800 rows."
    assert told in page.inner_text("#rows .sample")
    assert f"Only {len(seen)} of the 800 rows have their picture" in page.inner_text("#summary")
    assert not counts_and_their_lists(page)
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
    assert "Only 0 of the 2 rows have their sound" in path.read_text(encoding="utf-8")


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
    manifest["dropped"].append({"source_path": "again.wav", "reason": "copy", "detail": f"same as {paths[0]}"})
    (shutil.copytree(stored, workspace / "old") / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    commit = hub.commit("lab/old", workspace / "old")

    page.goto(view("lab/old", "-o", "pages/old.html").as_uri())
    assert table(page, "split")[2][:3:2] == ["test_raw", str(len(paths))]
    assert not table(page, "fold") and not page.is_visible("[name=fold]")
    assert page.locator("#pairs .similarity").all_inner_texts() == ["This release does not record the similarity."] * 2
    assert page.locator("#pairs audio").count() == 3
    assert "does not record what a dropped item held" in page.inner_text("#pairs")
    assert page.locator("#dropped .both code").all_inner_texts() == ["again.wav", paths[0]]
    assert page.locator("#dropped audio").count() == 2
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
    assert "<b>4</b> goats" in text and "<b>2</b> unidentified rows" in text
    assert "4 in all and the unidentified rows" in text and 'data-by="animal"' not in text


def test_cats_are_listed_by_side_and_found_in_the_dataset_s_words(workspace, page):
    release = open_folder(ROOT / "tests/fixtures/format_2/release")
    page.goto(view(release.location).as_uri())
    for line, split in zip(page.locator(".animals").all(), ("test_raw", "train_raw"), strict=True):
        assert line.locator("a").all_inner_texts() == sorted({row.values["cat_id"] for row in release.rows(split)})
    rows = [row.values for split in ("test_raw", "train_raw") for row in release.rows(split)]
    owners = {line[0]: line[2] for line in table(page, "animal")}
    assert owners == {row["cat_id"]: row["group_id"] for row in rows}
    assert not re.search(r"(?i)\b(group|site)s?\b", page.inner_text("#counts") + page.inner_text("#rows"))

    cat, context = rows[0]["cat_id"], rows[0]["context"]
    calls = [row for row in rows if row["cat_id"] == cat]
    assert found(page, f"cat {cat}") == len(calls)
    assert found(page, f"{cat.lower()}  {context[:5]}") == sum(row["context"] == context for row in calls) < len(calls)
    assert f"cat {cat} · owner {owners[cat]}" in page.inner_text("#rows article")
    clicked = counts_and_their_lists(page)
    assert len(clicked) > 50 and all(count == size for count, size in clicked)


def test_search_matches_the_beginnings_of_words(workspace, page):
    def annotate(splits, manifest):
        notes = ["male_intact", "female_intact", "IASPB (größer)", "IASPIASPBacktest.wav"]
        for row, note in zip(splits["test_raw"], notes, strict=True):
            row["notes"] = note

    page.goto(view(changed_release(workspace, "table", 4, annotate)).as_uri())
    expected = {"male_intact": 1, "intact": 2, "fem": 1, "iaspb": 1, "(GRÖ": 1, "ßer": 0, ".wav": 1, "male fem": 0}
    assert {words: found(page, words) for words in expected} == expected


def test_many_classes_share_no_colour_and_only_the_main_label_is_called_balanced(workspace, page):
    labels = tuple(f"SituationNumber{number}" for number in range(16))

    def add_task(splits, manifest):
        for number, row in enumerate(splits["test_raw"] + splits["train_raw"]):
            row |= {"notes": labels[number % 16], "barn": f" barn\r\n{number % 2}"}
        main = manifest.contract.main_task
        further = main.model_copy(update={"name": "situation", "label_column": "notes", "labels": labels})
        return {"contract": manifest.contract.model_copy(update={"tasks": (main, further)})}

    page.goto(view(changed_release(workspace, "table", 16, add_task)).as_uri())
    page.click("#counts summary")
    assert page.locator("#counts details i").count() == 0 < page.locator("#counts i").count()
    assert "balanced on mood and not on notes" in page.inner_text("#counts details h3")
    clicked = counts_and_their_lists(page)
    assert len(clicked) > 50 and all(count == size for count, size in clicked)
    assert fits_a_phone(page)


def test_the_page_says_what_was_not_compared_and_what_to_do_about_missing_files(workspace, page):
    dropped = [Drop(source_path="unknown.wav", reason="not_supplied")]
    release = synthetic_release(workspace / "release", "audio", 2, near_copies=NearCopies(unjudged=3), dropped=dropped)
    page.goto(view(release.location).as_uri())
    assert "3 of 4 clips could not be checked for near copies" in page.inner_text("#summary")
    assert "None was found among the items that could be checked." in page.inner_text("#pairs")
    assert "neither trained nor tested on. You need do nothing." in page.inner_text(".reasons")


def test_nouns_take_their_plural():
    nouns = ["recording team", "pig, litter or pair", "day of an arm", "species", "colony", "box"]
    plurals = ["recording teams", "pigs, litters or pairs", "days of an arm", "species", "colonies", "boxes"]
    assert list(map(plural, nouns)) == plurals
    assert plural("owner", 1) == "owner"
