"""The page, in a real browser. The tests are in one file so that they share it."""

import json

import pytest

from data_contracts import open_release
from evals.report.cli import main
from evals.run import main as evaluate
from tests.evals.report.reporting import MARKUP, embedded, finished, kept, stored_meows, told_by_the_lab
from tests.evals.saved_runs import Tones, make_examples, mostly_right, result_for, task_info

EXAMPLES = make_examples(8, 12)


def test_the_page_filters_and_plays_a_clip_offline(workspace, page):
    examples = Tones().examples()
    results = [result_for(example, "low" if example.target == "high" else example.target) for example in examples]
    page.goto((finished(workspace / "run", results) / "report.html").as_uri())
    assert page.inner_text("#count") == "1 to 10 of 30"
    page.click("#next")
    assert page.inner_text("#count") == "11 to 20 of 30"

    page.select_option("[name=outcome]", "wrong")
    assert page.locator("article .chip").all_inner_texts() == ["wrong"] * 10
    page.fill("[name=search]", "TEST-3-2")
    assert page.inner_text("#count") == "1 to 1 of 1"
    assert "How high is <b>test-3-2</b>?" in page.text_content("article .prompt")
    play = "async (clip) => { clip.muted = true; await clip.play(); return clip.duration; }"
    assert 0.25 <= page.locator("article audio").evaluate(play) <= 0.3
    assert page.locator("article img").evaluate("async (img) => { await img.decode(); return img.naturalWidth; }") == 40

    page.click("button[type=reset]")
    assert page.inner_text("#count") == "1 to 10 of 30"
    page.click("summary:has-text('in detail')")
    page.click(".confusion .miss a")
    assert page.inner_text("#count") == "1 to 10 of 10"
    page.click(".parts a")
    assert page.inner_text("#count") == "1 to 6 of 6"


def test_markup_from_anywhere_shows_as_text(workspace, page):
    labels = ("low", "middle", "high", MARKUP)
    task = Tones(training=[], name=MARKUP, labels=labels, group_unit=MARKUP, facet_name=MARKUP)
    changes = {"completion": MARKUP, "verdict": MARKUP, "metrics": {MARKUP: 1}}
    results = [
        result_for(row, MARKUP, MARKUP, facet=MARKUP + row.target, **changes).model_copy(update={"group_id": MARKUP})
        for row in task.examples()
    ]
    page.goto(
        (finished(workspace / "run", results, task, model=MARKUP, env_args={MARKUP: MARKUP}) / "report.html").as_uri()
    )
    assert page.inner_text("article .reply pre") == page.inner_text("article .judge pre") == MARKUP
    assert page.inner_text("h1") == page.title() == f"{MARKUP} on {MARKUP}"
    assert (page.locator("script").count(), page.locator("img:not([src^='data:'])").count()) == (2, 0)
    page.click("summary:has-text('in detail')")
    page.click(".confusion .miss a")
    assert page.inner_text("#count") == "1 to 10 of 10"


def test_many_runs_are_ranked_among_the_baselines(workspace, page, data_at_hand):
    task = Tones(make_examples(8, 12))
    data_at_hand.append(task)
    for model, share in [("weak", 0), ("strong", 0.8)]:
        finished(workspace / model, mostly_right(task.examples(), share), task, model=model)
    assert main(["weak", "strong/results.jsonl", "weak"]) == 0
    page.goto((workspace / "report.html").as_uri())
    names = page.locator(".leaderboard .name").all_inner_texts()
    assert names[:4] == ["baseline/features", "background", "all controls", "strong"]
    assert sorted(names[4:]) == ["best constant", "recording conditions", "weak"]
    assert "clearly ahead of weak. The baseline “baseline/features” does better" in page.inner_text(".conclusions")
    assert page.inner_text(".leaderboard .run >> nth=0").startswith("strong shortcut")
    page.select_option("[name=run]", "weak")
    assert page.inner_text("#count") == "1 to 10 of 96"
    assert len(embedded(workspace / "report.html")["prompts"]) == 96


@pytest.mark.parametrize("synthetic", [True, False])
def test_synthetic_data_is_announced_wherever_one_scrolls(workspace, page, synthetic):
    page.goto((finished(workspace / "run", task=Tones(training=[], synthetic=synthetic)) / "report.html").as_uri())
    page.locator("#method").scroll_into_view_if_needed()
    assert page.title().startswith("SYNTHETIC") == synthetic
    tops = page.get_by_role("alert").evaluate_all("(all) => all.map((node) => node.getBoundingClientRect().top)")
    assert tops == [0] * synthetic


@pytest.fixture(params=[(1280, "light"), (1280, "dark"), (390, "light"), (390, "dark")], ids=str)
def screen(page, request):
    width, scheme = request.param
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    is_dark = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 26)"
    assert is_dark == (scheme == "dark")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The address of each page that the tests below read, made once."""
    folder = tmp_path_factory.mktemp("pages")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("OPENFARM_HOME", str(folder / "home"))
        patch.setenv("OPENFARM_LOCK", str(folder / "openfarm.lock"))
        runs = {"ranked": _ranked(folder), "modalities": _modalities(folder), "meows": _meows(folder)}
        runs["lab"] = [told_by_the_lab(folder / "lab")]
        runs["releases"] = [
            kept(folder / letter, mostly_right(EXAMPLES), info=task_info(release=letter * 64)) for letter in "ab"
        ]
        for name, arguments in runs.items():
            assert main([*map(str, arguments), "-o", f"{name}.html"]) == 0
    return {name: (folder / f"{name}.html").as_uri() for name in runs}


def _ranked(folder):
    """Two runs that are about as good, and a perfect one that stopped early."""
    lost = {0: "invalid", 1: "truncated", 2: "abstained"}
    second = [
        result_for(example, None, status=lost[row]) if row in lost else result
        for row, (example, result) in enumerate(zip(EXAMPLES, mostly_right(EXAMPLES, 0.7, seed=5), strict=True))
    ]
    controls = {"conditions": mostly_right(EXAMPLES, 0)}
    return [
        kept(folder / "stopped", mostly_right(EXAMPLES[:27], 1), controls, rows=96, model="stopped"),
        kept(folder / "second", second, controls, model="second"),
        kept(folder / "best", mostly_right(EXAMPLES, 0.8), controls, model="a-lab/its_very_large_model_for_sound"),
    ]


def _modalities(folder):
    return [
        kept(
            folder / name,
            mostly_right(EXAMPLES, 0.9 - 0.2 * seed, seed),
            {"features": mostly_right(EXAMPLES, 0.4, seed + 5)},
            env_args={"modality": modality},
        )
        for seed, (name, modality) in enumerate([("model-a", None), ("seen", "vision"), ("read", "text")])
    ]


def _meows(folder):
    """A chat model that heard the sound, a baseline that saw the spectrogram, and a file of predictions."""
    chat = stored_meows(folder)
    rows = "".join(f"{row.id},brushing\n" for row in open_release("catmeows").rows("test"))
    (folder / "mine.csv").write_text(f"id,prediction\n{rows}", encoding="utf-8")
    arguments = json.dumps({"modality": "vision", "include_tabular_data": False})
    assert evaluate(["catmeows", "-m", "baseline/features", "-a", arguments, "-o", "features"]) == 0
    assert evaluate(["catmeows", "--predictions", "mine.csv", "-o", "mine"]) == 0
    return [chat, "features", "mine", "--by", "cat"]


def test_the_first_screen_concludes_and_never_with_an_incomplete_run(screen, pages):
    screen.goto(pages["ranked"])
    best = "a-lab/its_very_large_model_for_sound"
    headings = ["Best model", "Shown", "Not shown", "Number to report", "Next step"]
    assert screen.locator(".conclusions dt").all_inner_texts() == headings
    box, text = screen.locator(".conclusions").bounding_box(), screen.inner_text(".conclusions")
    assert box["y"] + box["height"] < 800 and f"No clear winner. {best} has" in text and "stopped" not in text
    assert screen.locator("section > .findings .verdict").all_inner_texts()[1:] == ["Yes", "Not tested"]
    assert "Balanced accuracy is the share of right answers in each class" in screen.inner_text(".scores")
    names = [best, "second", "recording conditions", "best constant", "stopped"]
    shown = screen.locator(".leaderboard .name").all_inner_texts()
    assert (shown[:2], sorted(shown[2:4]), shown[4:]) == (names[:2], sorted(names[2:4]), names[4:])
    assert "incomplete: 27 of 96 scored" in screen.inner_text(".leaderboard tbody tr:last-child")

    assert screen.inner_text(".leaderboard .guess") == "chance 33.3%"
    track, mark, dot = (
        screen.locator(f".leaderboard .{part}").first.bounding_box() for part in ("track", "mark", "dot")
    )
    score = float(screen.locator(".leaderboard .strong").first.inner_text().split("%")[0]) / 100
    assert (mark["x"] - track["x"]) / track["width"] == pytest.approx(1 / 3, abs=0.01)
    assert (dot["x"] + dot["width"] / 2 - track["x"]) / track["width"] == pytest.approx(score, abs=0.01)
    assert track["x"] >= 0 and track["x"] + track["width"] <= screen.viewport_size["width"]
    assert screen.locator(".chart").first.evaluate("(box) => box.scrollWidth <= box.clientWidth")


def test_a_shortcut_the_ladder_and_the_score_within_a_site_stand_by_the_score(screen, pages):
    screen.goto(pages["lab"])
    text = screen.inner_text(".findings")
    assert "given only the lab's name reaches 75%, which is no less than the model" in text
    assert "the score is below chance because a new lab" in text
    assert screen.locator(".sites tbody th").all_inner_texts() == ["lab-0", "lab-1", "lab-2"]
    own = screen.inner_text(".leaderboard .run").split()
    assert {"75.0%", "33.3%"} <= set(own) and "has a possible shortcut" in screen.inner_text(".warning >> nth=-1")
    assert "control: given only the lab's name" in screen.inner_text(".leaderboard")
    assert "Within one lab is balanced accuracy inside one lab" in screen.inner_text(".scores")
    rungs = [text.split("\n")[0] for text in screen.locator(".ladder tbody th").all_inner_texts()]
    scores = [text.split()[0] for text in screen.locator(".ladder .strong").all_inner_texts()]
    assert dict(zip(rungs, scores, strict=True)) == {"random rows": "100.0%", "each cat": "75.0%", "each lab": "12.5%"}


def test_the_wrong_filter_agrees_with_the_count_also_after_back(screen, pages):
    screen.goto(pages["ranked"])
    screen.click("summary:text('second in detail')")
    counts = screen.locator("details:has(summary:text('second in detail')) .shares a")
    right, wrong = map(int, counts.all_inner_texts())
    assert right + wrong == 96
    counts.last.click()
    assert screen.inner_text("#count") == f"1 to 10 of {wrong}"
    screen.select_option("[name=status]", "truncated")
    assert screen.locator("article .chip").all_inner_texts() == ["wrong", "truncated"]

    screen.select_option("[name=status]", "")
    screen.fill("[name=search]", "cat-0")
    before = screen.inner_text("#count")
    screen.goto(pages["lab"])
    screen.go_back()
    screen.wait_for_selector(f"#count:text-is('{before}')", timeout=10_000)
    assert (screen.input_value("[name=outcome]"), screen.input_value("[name=search]")) == ("wrong", "cat-0")
    screen.reload()
    assert (screen.inner_text("#count"), screen.input_value("[name=outcome]")) == (before, "wrong")


def test_every_count_opens_a_list_of_that_size_and_names_find_just_their_rows(workspace, page):
    results = [
        result.model_copy(
            update={"site": ("IASP", "IASPB")[row % 5 == 0], "animal": f"CAN{row // 6:02}", "rollout": rollout}
        )
        for rollout in (0, 1)
        for row, result in enumerate(mostly_right(EXAMPLES, 0.5, seed=rollout))
    ]
    results[0] = results[0].model_copy(update={"completion": "It is from IASPB, and female_intact."})
    results[1] = results[1].model_copy(update={"status": "invalid", "prediction": None})
    results[2] = results[2].model_copy(update={"status": "error", "prediction": None})
    run = kept(workspace / "run", results, info=task_info(site_unit="recording team", animal_unit="pet"), rollouts=2)
    assert main([str(run)]) == 0
    page.goto((workspace / "report.html").as_uri())

    def listed():
        return int(page.inner_text("#count").split()[-1]) if page.locator("article").count() else 0

    page.select_option("[name=animal]", "CAN01")
    assert listed() == 12
    page.click("summary:has-text('in detail')")
    links = page.locator(".confusion a, .shares a").all()
    for link in links:
        page.select_option("[name=site]", "IASPB")
        link.click()
        assert listed() == int(link.inner_text())
    page.click("button[type=reset]")
    searches = {"iaspb": 40, "recording team IASPB": 40, "pet CAN01": 12, "CAN01 low": 4, "female": 1, "male_intact": 0}
    for query, count in searches.items():
        page.fill("[name=search]", query)
        assert listed() == count, query
    page.fill("[name=search]", "")
    page.click(".below .next")
    page.reload()
    assert page.inner_text("#count") == "11 to 20 of 192" and len(links) > 10


def test_one_clip_plays_at_a_time_and_the_page_says_how_many_rows_have_one(workspace, page, monkeypatch):
    monkeypatch.setattr("evals.report.examples.MAX_ROWS_WITH_MEDIA", 16)
    results = mostly_right(EXAMPLES, 0.6)
    report = finished(workspace / "run", results, Tones(EXAMPLES, training=[])) / "report.html"
    page.goto(report.as_uri())
    assert "only 16 of these have their sound" in page.inner_text("#with-media")
    page.select_option("[name=outcome]", "wrong")
    assert "only 8 of these" in page.inner_text("#with-media")
    play_two = """async (clips) => {
        for (const clip of clips.slice(0, 2)) { clip.muted = clip.loop = true; await clip.play(); }
        return clips.slice(0, 2).map((clip) => clip.paused);
    }"""
    assert page.locator("audio").evaluate_all(play_two) == [True, False]


def test_each_row_and_each_release_has_a_name_of_its_own(screen, pages):
    screen.goto(pages["modalities"])
    modalities = ("default modality", "modality=vision", "modality=text")
    names = [f"{model} ({modality})" for model in ("model-a", "baseline/features") for modality in modalities]
    assert sorted(screen.locator(".leaderboard .name").all_inner_texts()) == sorted([*names, "best constant"])
    notes = screen.locator(".leaderboard .baseline th small").all_inner_texts()
    assert len(notes) == 4 and all(note.startswith("baseline: ") for note in notes)

    screen.goto(pages["releases"])
    assert screen.inner_text("h1") == "2 runs on pitch, 2 releases"
    titles = ["pitch, release aaaaaaaa", "pitch, release bbbbbbbb"]
    assert screen.locator("nav a").all_inner_texts()[:2] == screen.locator("h2").all_inner_texts()[:2] == titles
    screen.select_option("[name=task]", titles[1])
    assert screen.inner_text("#count") == "1 to 10 of 96"


def test_cards_hold_the_sound_and_its_spectrogram_and_say_what_the_model_was_given(screen, pages):
    screen.goto(pages["meows"])
    cat, _, source = screen.locator("article .row").first.locator("b").all_inner_texts()
    assert source.endswith(".wav") and cat in source
    screen.fill("[name=search]", source.upper())
    said = {}
    for card in screen.locator("article").all():
        assert card.locator("img").evaluate("async (img) => { await img.decode(); return img.naturalWidth; }") == 256
        play = "async (clip) => { clip.muted = true; await clip.play(); return clip.duration; }"
        assert card.locator("audio").evaluate(play) == pytest.approx(0.2)
        run = card.locator(".head small").inner_text().split(" · ")[0]
        said[run] = card.locator(".given").inner_text(), card.locator(".prompt").count()
    assert said == {
        "synthetic-model": ("The model was given the sound and the prompt. It was not given the spectrogram.", 1),
        "baseline/features": ("The model was given the spectrogram. It was not given the sound.", 0),
        "mine": ("The predictions came from a file, so what the model was given is not known.", 0),
    }
    prompt = screen.text_content("article .prompt")
    assert cat not in prompt and source not in prompt

    screen.fill("[name=search]", cat)
    found = screen.locator("article .row").all_inner_texts()
    assert found and all(cat in text for text in found)


def test_scores_are_broken_down_by_a_column_and_no_label_breaks_inside_a_word(screen, pages):
    screen.goto(pages["meows"])
    assert screen.locator(".by h3").first.inner_text().startswith("By cat_id")
    table = screen.locator(".by").first
    counts = [int(text) for text in table.locator("tbody td:nth-child(2)").all_inner_texts()]
    assert sum(counts) == 9 and len(counts) > 1
    table.locator("a").first.click()
    assert screen.inner_text("#count") == f"1 to {counts[0]} of {counts[0]}"

    broken_words = """(cells) => cells.flatMap((cell) => [...cell.childNodes]).filter((node) => {
        const range = new Range();
        range.selectNodeContents(node);
        return /^\\w+$/.test(node.textContent) && range.getClientRects().length > 1;
    }).map((node) => node.textContent)"""
    screen.locator("summary:has-text('in detail')").first.click()
    labels = screen.locator("details[open] .confusion tbody th")
    assert labels.count() == 3 and labels.evaluate_all(broken_words) == []
    assert screen.locator("details[open] .scroll:has(.confusion)").evaluate(
        "(box) => box.scrollWidth <= box.clientWidth"
    )
