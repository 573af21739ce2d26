"""Scoring saved replies again, with no word to the model."""

import json
import shutil

import pytest

from data_contracts.support import settings
from tests.evals.comparing import varied_reply
from tests.evals.running import DOG, MEDSTS
from tests.servers.chat import completion, failure
from tests.support import ROOT


def files_of(folder):
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.iterdir()}


@pytest.fixture
def rescore(run, chat):
    """Also checks that the model is not asked, and that the first run stays as it is."""

    def rescore(folder, *flags, **env_args):
        before = files_of(folder), len(chat.requests)
        done = run("--rescore", folder, *flags, **env_args)
        assert (files_of(folder), len(chat.requests)) == before
        return done

    return rescore


@pytest.fixture
def format_1(workspace):
    shutil.copytree(ROOT / "tests/fixtures/format_1", workspace, dirs_exist_ok=True)
    release = json.loads((workspace / "run/run.json").read_bytes())["tasks"][0]["dataset"]["release"]
    shutil.copytree(workspace / "release", settings.release_folder(settings.home(), "catmeows", release))
    return workspace / "run"


def test_another_judge_grades_the_replies_and_the_models_key_is_not_needed(quiz, rescore, chat, judge, monkeypatch):
    replies = iter(["7", "8", "9", completion("1", "length"), completion("1", "content_filter"), failure(400, "no")])
    chat.reply = lambda body: next(replies)
    judge.reply = lambda body: "B" if body["model"] == "good" else "A" if len(judge.requests) < 3 else "?"
    first = quiz("-n", 6, "-c", 1)
    monkeypatch.setattr("evals.chat.endpoints._default_key_variable", lambda url: "UNSET" * (url == chat.base_url))
    monkeypatch.setattr("evals.chat.endpoints.is_local", lambda url: False)
    second = rescore(first.folder, judge_model="good")
    assert sorted(line["prediction"] or line["status"] for line in second.results) == [
        *["INCORRECT"] * 3,
        *("error", "truncated", "unfinished"),
    ]
    assert [(r["completion"], r["usage"]) for r in second.results] == [
        (r["completion"], r["usage"]) for r in first.results
    ]
    assert (second.status, len(judge.requests), second.err[:10]) == (1, 6, "0 requests")
    assert second.summary["settings"]["env_args"]["judge_model"] == "good"


def test_a_rescoring_whose_judge_fails_is_resumed(quiz, run, rescore, chat, judge):
    first = quiz("-n", 3)
    judge.reply = failure(401, "wrong key")
    stopped = rescore(first.folder, judge_model="other")
    assert {line["status"] for line in stopped.results} == {"judge_error"}
    judge.reply = "C"
    assert ({r["prediction"] for r in run("--resume", stopped.folder).results}, len(chat.requests)) == (
        {"NOT_ATTEMPTED"},
        3,
    )


def test_other_weights_keep_the_verdicts_and_give_what_a_new_run_would(run, rescore, chat, judge, samples):
    chat.reply = judge.reply = varied_reply
    first = run(DOG, "--sample", judge_mode="self")
    weights = {"format_reward_weight": 0.25, "judge_reward_weight": 2}
    second, anew = rescore(first.folder, **weights), run(DOG, "--sample", judge_mode="self", **weights)
    assert second.results == anew.results != first.results
    assert (second.status, second.summary) == (0, anew.summary)
    unjudged = rescore(first.folder, judge_mode="none")
    assert {name for line in unjudged.results for name in line["metrics"]} == {"accuracy_reward", "format_reward"}
    assert rescore(unjudged.folder, judge_mode="external", judge_base_url=judge.base_url).results == first.results
    assert "cannot be the judge" in rescore(unjudged.folder, judge_mode="self").err


@pytest.mark.parametrize(
    "args",
    [
        {"modality": "vision"},
        {"max_audio_seconds": 0.1},
        {"use_escape_hatch": False},
        {"test_split": "all"},
        {"seed": 1},
    ],
)
def test_a_change_to_the_prompts_or_rows_is_refused(format_1, rescore, args):
    refused = rescore(format_1, **args)
    assert (refused.status, refused.folder.exists()) == (1, False)
    assert f"Changing {next(iter(args))} would change" in refused.err


def test_wrong_usage(format_1, rescore, quiz):
    for flags in (["-m", "other"], ["-n", 2], ["-T", 0], [MEDSTS], ["-o", format_1], ["-o", format_1 / "inside"]):
        assert rescore(format_1, *flags).status == 2
    assert "already holds a run" in rescore(format_1, "-o", quiz("-n", 1).folder).err
    assert not rescore(format_1, "--dry-run").folder.exists()


def test_a_run_of_format_1_is_rescored_and_resumed(format_1, run, rescore, chat):
    before = {line["id"]: line for line in map(json.loads, (format_1 / "results.jsonl").read_bytes().splitlines())}
    done = rescore(format_1, format_reward_weight=0.5, modality="audio")
    assert len(done.results) == 9
    for line in done.results:
        old = before[line["id"]]
        assert (line["status"], line["prediction"]) == (old["status"], old["prediction"])
        assert line["status"] == "error" or line["reward"] == old["reward"] + old["metrics"]["format_reward"] / 2
    for folder in (done.folder, format_1):
        assert run("--resume", folder, "-b", chat.base_url).status == 0


def test_a_model_that_gives_labels_is_rescored(run, rescore, samples):
    args = {"test_split": "all", "require_explanation": False, "max_examples": 20}
    first = run(DOG, "--sample", "-m", "baseline/majority", **args)
    second = rescore(first.folder, accuracy_reward_weight=3, judge_mode="external")
    assert any(line["reward"] for line in first.results) and all(line["ladder"] for line in first.results)
    assert second.results == [line | {"reward": 3 * line["reward"]} for line in first.results]
    assert (second.status, second.summary["model"]) == (0, first.summary["model"])
