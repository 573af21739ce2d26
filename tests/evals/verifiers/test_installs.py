"""The thin wheel in clean environments: alone, with prime, and with verifiers 0.4. `make test-installs` makes them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from data_contracts.releases.lock import Pin, editing_pins
from tests.evals.comparing import IDS, ROWS, arguments, call, classic_flags, runner_rewards, saved_rewards, varied_reply
from tests.evals.running import SIMPLEQA, SOUND
from tests.servers.chat import completion
from tests.support import programs

pytestmark = pytest.mark.installs


def call_in(folder, command, chat, workspace):
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    # verifiers 0.4 has uv install its harness, which one cache spares all but the first test.
    own = {"PATH": path, "VIRTUAL_ENV": str(folder.parent), "UV_CACHE_DIR": str(folder.parents[1] / "uv-cache")}
    return call([folder / command[0], *command[1:]], chat, workspace, **own)


def traces_of_verifiers_04(folder, environment, args, chat, workspace, rows=ROWS):
    flags = ["-m", "fake", "-n", rows, "-r", 1, "-o", "saved", "--no-push", "--no-rich"]
    flags += ["--client.base-url", chat.base_url, "--env.taskset.args", json.dumps(args)]
    flags += ["--env.agent.harness.id", "null", "--env.agent.runtime.type", "subprocess"]
    call_in(folder, ["vf-eval", environment, *flags], chat, workspace)
    (saved,) = (workspace / "saved").rglob("traces.jsonl")
    return [trace for line in saved.read_bytes().splitlines() for trace in json.loads(line)["traces"]]


def test_the_thin_install_scores_a_pinned_release_without_dagster(request, hub, chat, workspace):
    folder = programs("thin")
    for absent in ("dagster", "pipelines"):
        assert subprocess.run([folder / "python", "-c", f"import {absent}"], capture_output=True).returncode == 1
    cats = request.getfixturevalue("sample_releases")["catmeows"]
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins["catmeows"] = Pin(release=cats.name, repo="lab/cats", commit=hub.commit("lab/cats", cats))
    chat.reply = "<answer>brushing</answer>"
    args = json.dumps({"task": "catmeows_context", "modality": "multimodal"})
    call_in(folder, ["python", "-m", "evals.run", SOUND, "-b", chat.base_url, "-a", args, "-o", "run"], chat, workspace)
    task = json.loads((workspace / "run" / "summary.json").read_bytes())["tasks"]["catmeows_context"]
    assert (task["dataset"]["revision"], task["accuracy"]) == (pins["catmeows"].commit, pytest.approx(1 / 3))


@pytest.mark.parametrize("environment", IDS)
def test_prime_gives_the_runners_rewards(request, environment, run, chat, judge, workspace):
    folder = programs("prime")
    chat.reply = judge.reply = varied_reply
    args = arguments(environment, request.getfixturevalue("sample_releases"), judge.base_url, workspace)
    call_in(folder, ["prime", "eval", "run", *classic_flags(environment, args, chat), "--skip-upload"], chat, workspace)
    assert saved_rewards(workspace) == runner_rewards(run, environment, args)


@pytest.mark.parametrize("environment", IDS)
def test_verifiers_04_gives_the_runners_rewards(request, environment, run, chat, judge, workspace):
    folder = programs("verifiers-0.4")
    chat.reply = judge.reply = varied_reply
    args = arguments(environment, request.getfixturevalue("sample_releases"), judge.base_url, workspace, "vision")
    traces = traces_of_verifiers_04(folder, environment, args, chat, workspace)
    rewards = {tuple(t["task"]["data"]["id"].split("/")): round(t["rewards"]["reward"]["score"], 9) for t in traces}
    assert rewards == runner_rewards(run, environment, args)


def test_verifiers_04_refuses_audio_and_leaves_a_failed_judge_unscored(request, chat, judge, workspace):
    folder, releases = programs("verifiers-0.4"), request.getfixturevalue("sample_releases")
    with pytest.raises(AssertionError, match="drops audio"):
        traces_of_verifiers_04(folder, SOUND, arguments(SOUND, releases, "", workspace), chat, workspace)
    assert not chat.bodies
    judge.reply = "Answer: A"
    args = arguments(SIMPLEQA, releases, judge.base_url, workspace)
    (trace,) = traces_of_verifiers_04(folder, SIMPLEQA, args, chat, workspace, rows=1)
    assert trace["rewards"].get("reward") is None
    assert "verdict cannot be read" in trace["errors"][-1]["message"]


def test_verifiers_04_leaves_a_filtered_reply_unscored(chat, judge, workspace):
    chat.reply = completion("2", "content_filter")
    (workspace / "sums.csv").write_text("problem,answer\nWhat is 1 plus 1?,2\n", encoding="utf-8")
    args = {"dataset_id": str(workspace / "sums.csv"), "judge_base_url": judge.base_url}
    (trace,) = traces_of_verifiers_04(programs("verifiers-0.4"), SIMPLEQA, args, chat, workspace, rows=1)
    assert (trace["rewards"].get("reward"), judge.requests) == (None, [])
    assert "not the model's finished answer" in trace["errors"][-1]["message"]
