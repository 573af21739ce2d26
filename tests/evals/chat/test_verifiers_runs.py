"""Runs that `verifiers` itself made and saved, against a loopback endpoint."""

import asyncio
import csv
import json
import shutil

import pytest

from evals.compare.cli import main as compare
from evals.report.cli import main as report
from evals.run import main as run
from evals.runner.saved_runs import read_run
from tests.servers.chat import ChatServer, completion, failure, text_of

vf = pytest.importorskip("verifiers")


def evaluate(folder, server, environment, env_args, **options):
    """What `vf-eval -s` does once it has read its flags."""
    client = vf.ClientConfig(api_base_url=server.base_url, api_key_var="TEST_KEY", max_retries=0)
    loaded = vf.load_environment(environment, **env_args)
    asyncio.run(loaded.evaluate(client, "org/fake", results_path=folder, save_results=True, **options))
    return folder


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "none")
    with ChatServer("<answer>brushing</answer>") as server:
        yield server


@pytest.fixture
def meows(workspace, samples, server):
    """A saved run of nine rows and two rollouts, on a release that is given by its folder."""
    release = shutil.copytree(samples["catmeows"], workspace / "release")
    env_args = {"task": "catmeows_context", "dataset_id": str(release)}
    return lambda: evaluate(
        workspace / "saved", server, "openfarm-bioacustics", env_args, num_examples=9, rollouts_per_example=2
    )


def test_a_saved_run_scores_as_our_own_run_does(workspace, meows, server, capsys):
    saved = meows()
    arguments = json.dumps({"task": "catmeows_context", "dataset_id": str(workspace / "release")})
    assert run(["openfarm-bioacustics", "-a", arguments, "-b", server.base_url, "-n", "9", "-r", "2", "-o", "own"]) == 0
    (plan, results), (own_plan, own_results) = read_run(saved), read_run(workspace / "own")
    assert sorted(results, key=lambda result: result.key) == own_results
    assert (plan.tasks, plan.rows, plan.prompts_sha256) == (own_plan.tasks, own_plan.rows, own_plan.prompts_sha256)
    assert compare(["saved", "own"]) == 0
    assert "have the same balanced accuracy" in capsys.readouterr().out
    assert report(["saved"]) == 0
    page = (workspace / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("SYNTHETIC DATA", "baseline/features", "data:audio/flac"))


def test_failures_are_unscored_and_a_killed_run_is_incomplete(workspace, meows, server):
    replies = iter(
        [failure(400, "no"), completion("<answer>br", "length"), "who knows", completion("", "content_filter")]
    )
    server.reply = lambda _: next(replies, "<answer>brushing</answer>")
    saved = meows()
    statuses = [result.status for result in read_run(saved)[1]]
    assert sorted(statuses) == ["error", "invalid", *["ok"] * 14, "truncated", "unfinished"]

    lines = (saved / "results.jsonl").read_bytes().splitlines(keepends=True)
    (saved / "results.jsonl").write_bytes(b"".join(lines[:4]) + lines[4][:100])
    assert report(["saved", "-o", "table.csv"]) == 0
    with (workspace / "table.csv").open(encoding="utf-8") as file:
        line = next(csv.DictReader(file))
    unfinished = sum(result.status == "unfinished" for result in read_run(saved)[1])
    assert (line["complete"], line["rows"], int(line["scored"]) + int(line["errors"]) + unfinished) == ("False", "9", 4)


def test_grades_come_from_the_saved_metrics(workspace, server):
    verdicts = {"q0": "A", "q1": "B", "q2": "C", "q3": "perhaps"}
    (workspace / "questions.csv").write_text("problem,answer\n" + "".join(f"{q}?,{q}\n" for q in verdicts), "utf-8")
    server.reply = lambda body: next(v for q, v in verdicts.items() if f"{q}?" in text_of(body))
    env_args = {"dataset_id": "questions.csv", "judge_base_url": server.base_url, "judge_api_key_var": "TEST_KEY"}
    results = read_run(evaluate(workspace / "saved", server, "simpleqa", env_args))[1]
    assert {result.target: result.prediction or result.status for result in results} == {
        "q0": "CORRECT",
        "q1": "INCORRECT",
        "q2": "NOT_ATTEMPTED",
        "q3": "judge_error",
    }


def test_what_cannot_be_read_is_refused_with_its_cause(workspace, meows, capsys):
    saved = meows()

    def refusal():
        assert report(["saved"]) == 1
        return capsys.readouterr().err

    shutil.rmtree(workspace / "release")
    assert "reading it needs its data" in refusal()
    (saved / "results.jsonl").write_text('{"info": {}}\n', encoding="utf-8")
    assert "Line 1 of" in refusal()
    metadata = json.loads((saved / "metadata.json").read_bytes())
    (saved / "metadata.json").write_text(json.dumps(metadata | {"env_id": "gsm8k"}), encoding="utf-8")
    assert "is a run of gsm8k" in refusal()
    (saved / "metadata.json").write_text("{}", encoding="utf-8")
    assert "is not what vf-eval" in refusal()
