"""The command lines that the original environments documented, on real data where there is some."""

import csv
import html

import pytest

from data_contracts.releases.lock import Pin, editing_pins, read_pins
from evals.environments import simpleqa
from tests.evals.comparing import varied_reply
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.servers.chat import text_of

CAP = {"max_examples_per_task": 20}


@pytest.fixture
def pinned(samples, workspace):
    """A lock file that pins the synthetic releases, as a user's pins the real ones."""
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins.update(read_pins(samples["catmeows"].parents[2] / "sample.lock"))


@pytest.fixture
def simpleqa_rows(hub, real_data):
    path = real_data("simpleqa/simple_qa_test_set.csv")
    hub.commit("basicv8vc/SimpleQA", {path.name: path.read_bytes()}, as_commit=simpleqa.SIMPLEQA.commit)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("environment", "flags", "args", "replies"),
    [
        (DOG, "", {}, 18),
        (HORSE, "", {}, 18),
        (DOG, "-m openai/gpt-4.1-mini -n 100 -r 1", {"test_split": "test_raw", "require_explanation": True}, 100),
        (
            HORSE,
            "-m google/gemini-3-flash-preview -n 20 -r 3",
            {"task": "region_score", "test_split": "test", "require_explanation": True},
            18 * 3,
        ),
        (SOUND, "", {"task": "soundwel_valence", "modality": "audio", **CAP}, None),
        (SOUND, "", {"task": ["soundwel_valence", "catmeows_context"], "modality": "multimodal", **CAP}, None),
        (SOUND, "", {"task": "ungulate_valence", "modality": "audio", **CAP}, None),
    ],
)
def test_on_the_synthetic_releases(pinned, run, chat, environment, flags, args, replies):
    chat.reply = varied_reply
    done = run(environment, *flags.split(), **args)
    assert done.status == 0, done.err
    rows = [task["rows"] for task in done.summary["tasks"].values()]
    checks_of_media = int(environment != DOG)
    assert len(chat.requests) - checks_of_media == len(done.results) == (replies or sum(rows))
    assert replies or all(0 < count <= 20 for count in rows)


@pytest.mark.parametrize("modality", ["audio", "vision", "multimodal", "text"])
def test_on_real_catmeows(real_catmeows, run, chat, hub, workspace, modality):
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins["catmeows"] = Pin(
            release=real_catmeows.name, repo="lab/cats", commit=hub.commit("lab/cats", real_catmeows)
        )
    chat.reply = "<answer>food</answer>"
    done = run(SOUND, task="catmeows_context", modality=modality, **CAP)
    task = done.summary["tasks"]["catmeows_context"]
    assert (done.status, task["scored"], task["per_class_recall"]["waiting_for_food"]) == (0, 20, 1)
    assert task["balanced_accuracy"] == pytest.approx(1 / 3)


def test_medsts_on_real_biosses(real_data, hub, run, chat):
    hub.commit("tabilab/biosses", {"train.csv": real_data("biosses/biosses.csv").read_bytes()})
    chat.reply = f"<think>{'So. ' * 80}</think>\\boxed{{C}}"
    done = run(MEDSTS)
    assert done.status == 0
    assert f"earns a reward of {done.summary['tasks']['medsts']['reward']:.2f}" in done.err


def test_simpleqa_with_its_flags(simpleqa_rows, run, chat, judge, monkeypatch):
    monkeypatch.setenv("PRIME_API_KEY", "key")
    args = {
        "judge_model": "openai/gpt-4.1-mini",
        "judge_base_url": judge.base_url,
        "judge_api_key_var": "PRIME_API_KEY",
    }
    done = run(SIMPLEQA, "-m", "gpt-4.1-mini", "-n", 20, "-r", 3, "-t", 1024, "-T", 0.7, **args)
    assert (done.status, len(chat.requests), len(judge.requests)) == (0, 60, 60)
    assert (judge.bodies[0]["model"], judge.requests[0].headers["Authorization"]) == (args["judge_model"], "Bearer key")


@pytest.mark.slow
def test_all_of_simpleqa_gives_the_papers_figures(simpleqa_rows, run, chat, judge):
    """The judge hands out grades in the shares of the paper's row for o1-preview."""
    grades = "A" * 1847 + "C" * 398 + "B" * 2081
    grade_of = {row["problem"].strip(): grade for row, grade in zip(simpleqa_rows, grades, strict=True)}
    judge.reply = lambda body: grade_of[html.unescape(text_of(body).split("<question>\n")[1].split("\n</question>")[0])]
    done = run(SIMPLEQA, judge_base_url=judge.base_url)
    task = done.summary["tasks"]["simpleqa"]
    assert (done.status, task["scored"], task["per_facet"]["Science and technology"]["rows"]) == (0, 4326, 858)
    assert {text_of(body) for body in chat.bodies} == set(grade_of)
    paper = {"not_attempted": 9.2, "incorrect": 48.1, "correct_given_attempted": 47.0, "f_score": 44.8}
    assert {name: round(100 * task["figures"][name], 1) for name in paper} == paper
    assert round(100 * task["accuracy"], 1) == 42.7
