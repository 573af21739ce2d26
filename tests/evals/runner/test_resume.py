"""Resuming, and the faults that make it necessary."""

import errno
import json
import random
import shutil
import signal
import sys
import threading
from collections import Counter

import pytest

from data_contracts.errors import OpenFarmError
from data_contracts.releases.lock import Pin, editing_pins
from evals.runner.saved_runs import reload_tasks
from evals.runs import folder as run_folder
from tests.edited_releases import edited
from tests.evals.running import DOG, MEDSTS, SIMPLEQA, start
from tests.servers.chat import failure, text_of

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def test_a_run_grows_by_asking_only_for_what_is_new(quiz, run, chat):
    first = quiz("-n", 3, "-m", "mine", "-T", 0.5)
    assert run("--resume", first.folder).status == 0
    grown = run(SIMPLEQA, "--resume", first.folder, "-m", "mine", "-n", 5, "-r", 2)
    assert (grown.status, len(chat.requests), len(grown.results)) == (0, 10, 10)
    assert {(body["model"], body["temperature"]) for body in chat.bodies} == {("mine", 0.5)}
    assert grown.results == quiz("-n", 5, "-r", 2).results
    assert len(run("--resume", first.folder, "-n", -1).results) == 80


@pytest.mark.parametrize(
    ("flags", "args", "message"),
    [
        (["-m", "other"], {}, "model from 'openai/gpt-6-luna' to 'other'"),
        (["-T", 1], {}, "temperature from None to 1.0"),
        (["-t", 9], {}, "max_tokens"),
        ([MEDSTS], {}, "the environment"),
        ([], {"seed": 1}, "seed from 42 to 1"),
        ([], {"judge_model": "other"}, "judge_model"),
        (["-n", 2], {}, "may only grow"),
        (["-r", 1], {}, "may only grow"),
    ],
)
def test_a_change_that_would_alter_a_reply_is_refused(quiz, run, chat, flags, args, message):
    folder = quiz("-n", 3, "-r", 2).folder
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    refused = run("--resume", folder, *flags, **args)
    assert (refused.status, len(chat.requests)) == (1, 6)
    assert message in refused.err
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_other_prompts_are_refused(quiz, run, monkeypatch):
    folder = quiz("-n", 1).folder
    monkeypatch.setattr("evals.chat.tasks.simpleqa._RULES", "Be kind.")
    assert "prompts are not those" in run("--resume", folder).err


def test_a_folder_is_never_overwritten(quiz, run, tmp_path):
    assert "--resume" in quiz("-o", quiz("-n", 1).folder).err
    (tmp_path / "report.html").write_text("mine", encoding="utf-8")
    assert "would replace" in quiz("-o", tmp_path).err
    assert "is not a run" in run("--resume", tmp_path / "missing").err
    assert not (tmp_path / "missing").exists()


@pytest.mark.parametrize("verdict", ["As far as I can tell, B", "", failure(500, "down")])
def test_a_reply_whose_judge_failed_is_unscored_and_not_paid_for_again(quiz, run, chat, judge, verdict):
    judge.reply = verdict
    first = quiz("-n", 4, "--retries", 0)
    assert (first.status, first.summary["tasks"]["simpleqa"]["errors"]) == (1, 4)
    assert {(line["status"], line["reward"], line["completion"]) for line in first.results} == {
        ("judge_error", None, chat.reply)
    }
    judge.reply = "B"
    second = run("--resume", first.folder)
    assert (second.status, len(chat.requests), len(judge.requests)) == (0, 4, 8)
    assert {(line["prediction"], line["usage"]["prompt_tokens"]) for line in second.results} == {("INCORRECT", 11)}


def test_a_misspelt_judge_stops_the_run_and_can_be_put_right(quiz, run, chat, judge):
    judge.reply = lambda body: "A" if body["model"] == "right" else failure(404, "No such model")
    stopped = quiz("-n", 4, judge_model="rihgt")
    assert (stopped.status, len(chat.requests)) == (1, 1)
    assert "That is the judge" in stopped.err
    assert (run("--resume", stopped.folder, judge_model="right").status, len(chat.requests)) == (0, 4)


def test_a_row_that_the_server_always_refuses_does_not_hold_up_the_rest(quiz, run, chat):
    chat.reply = lambda body: failure(400, "no") if body == chat.bodies[0] else "7"
    resumed = run("--resume", quiz("-n", 4).folder)
    assert Counter(line["status"] for line in resumed.results) == {"ok": 3, "error": 1}


def test_a_resumed_run_reads_what_it_began_with(run, sample_releases, hub, workspace):
    dogs = sample_releases["dog_pain"]
    commit = hub.commit("lab/dogs", dogs)
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins["dog_pain"] = Pin(release=dogs.name, repo="lab/dogs", commit=commit)
    folders = [run(DOG, "-n", 2).folder, run("lab/dogs", "-n", 2).folder]
    later = hub.commit("lab/dogs", edited(dogs, workspace / "later", lambda splits, _: splits["test"].pop() and None))
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins["dog_pain"] = Pin(repo="lab/dogs", commit=later)
    for folder in folders:
        task = run("--resume", folder, "-n", -1).summary["tasks"]["dog_pain"]
        assert (task["dataset"]["revision"], task["scored"]) == (commit, 18)


def test_data_that_has_changed_is_refused_from_any_directory(run, judge, sample_releases, workspace, monkeypatch):
    (workspace / "q.csv").write_text("problem,answer\nWho?,Me\n", encoding="utf-8")
    shutil.copytree(sample_releases["dog_pain"], workspace / "dogs")
    runs = [run(SIMPLEQA, dataset_id="q.csv", judge_base_url=judge.base_url), run("dogs", "-n", 2)]
    plans = [run_folder.read_plan(done.folder) for done in runs]
    monkeypatch.chdir(runs[0].folder)
    assert [reload_tasks(plan)[0].info for plan in plans] == [plan.tasks[0] for plan in plans]
    assert [run("--resume", done.folder).status for done in runs] == [0, 0]
    (workspace / "q.csv").write_text("problem,answer\nWho?,You\n", encoding="utf-8")
    shutil.rmtree(workspace / "dogs")
    edited(sample_releases["dog_pain"], workspace / "dogs", lambda splits, _: splits["test"].pop() and None)
    for plan in plans:
        with pytest.raises(OpenFarmError, match=plan.tasks[0].dataset.revision):
            reload_tasks(plan)


def test_results_cut_at_any_byte_resume_to_the_clean_run(quiz, run, chat):
    clean = quiz("-n", 6)
    path = clean.folder / "results.jsonl"
    whole = path.read_bytes()
    for cut in [0, whole.index(b"\n"), *random.Random(0).sample(range(len(whole)), 6)]:
        path.write_bytes(whole[:cut])
        chat.requests.clear()
        assert run("--resume", clean.folder).status == 0
        assert (path.read_bytes(), len(chat.requests)) == (whole, 6 - whole[: cut + 1].count(b"\n"))


def test_a_damaged_line_is_named_and_nothing_is_lost(quiz, run):
    path = quiz("-n", 3).folder / "results.jsonl"
    damaged = path.read_bytes().replace(b"\n", b"\n{oops\n", 1)
    path.write_bytes(damaged)
    assert "Line 2 of" in run("--resume", path.parent).err
    assert path.read_bytes() == damaged


class Gate:
    """Answers `count` requests, and holds the rest until it is opened."""

    def __init__(self, servers, count):
        self.reached, self.opened, self._left = threading.Event(), threading.Event(), threading.Semaphore(count)
        for server in servers:
            server.intercept = self._hold

    def _hold(self, request):
        if not self._left.acquire(blocking=False):
            self.reached.set()
            self.opened.wait(60)


def start_quiz(chat, judge, folder, *flags, **options):
    args = json.dumps({"judge_base_url": judge.base_url})
    return start(SIMPLEQA, "--sample", "-b", chat.base_url, "-a", args, "-o", folder, *flags, **options)


@posix
@pytest.mark.parametrize(("seed", "name"), [(1, "SIGKILL"), (2, "SIGKILL"), (3, "SIGTERM"), (4, "SIGINT")])
def test_a_kill_loses_only_the_requests_in_flight(quiz, run, chat, judge, tmp_path, seed, name):
    gate = Gate([chat, judge], random.Random(seed).randrange(2, 70))
    # A test runner in the background has SIGINT ignored, and its children would inherit that.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start_quiz(chat, judge, tmp_path / "killed", "-c", 4, **options) as process:
        assert gate.reached.wait(60)
        process.send_signal(getattr(signal, name))
        errors = process.communicate()[1]
    gate.opened.set()
    assert "Traceback" not in errors
    if name == "SIGINT":
        assert (process.returncode, "--resume" in errors) == (1, True)
    judged = {body["messages"][0]["content"].split("<question>\n")[1].split("\n")[0] for body in judge.bodies}
    resumed = run("--resume", tmp_path / "killed")
    times_asked = Counter(map(text_of, chat.bodies))
    assert len(chat.requests) + len(judge.requests) <= 80 + 4
    assert all(times_asked[question] == 1 for question in judged)
    assert (resumed.status, resumed.results) == (0, quiz().results)


def test_two_runs_cannot_share_a_folder(quiz, run, chat, judge, tmp_path):
    gate = Gate([chat], 0)
    with start_quiz(chat, judge, tmp_path / "shared", "-n", 3) as process:
        assert gate.reached.wait(60)
        rivals = [quiz("-o", tmp_path / "shared"), run("--resume", tmp_path / "shared")]
        gate.opened.set()
        process.communicate()
    assert all(rival.status == 1 and "Another run is writing" in rival.err for rival in rivals)
    assert (process.returncode, len(chat.requests), len(rivals[0].results)) == (0, 3, 3)


@posix
def test_a_full_disk_stops_the_run_and_keeps_what_was_written(quiz, run, chat, judge, tmp_path):
    import resource

    limit = random.Random(5).randrange(8000, 16000)
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}
    with start_quiz(chat, judge, tmp_path / "full", "-c", 4, **options) as process:
        errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (1, False)
    assert "results.jsonl" in errors
    assert "--resume" in errors
    assert (tmp_path / "full" / "results.jsonl").stat().st_size == limit
    resumed = run("--resume", tmp_path / "full")
    assert len(chat.requests) <= 40 + 4
    assert (resumed.status, resumed.results) == (0, quiz().results)


@pytest.mark.parametrize("writes", range(6))
def test_a_disk_that_fills_at_any_whole_file_loses_no_reply(quiz, run, chat, monkeypatch, writes):
    folder = quiz("-n", 2).folder
    left = iter(range(writes))

    def fsync(_descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fsync)
        failed = run("--resume", folder, "-n", 4)
    assert (failed.status, "No space left" in failed.err) == (1, True)
    assert not list(folder.glob("*.partial"))
    assert (run("--resume", folder, "-n", 4).status, len(chat.requests)) == (0, 4)
