"""The runner against a loopback endpoint: what it sends, what it keeps, and when it stops."""

import io
import json
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from data_contracts.errors import OpenFarmError
from evals.chat import endpoints
from evals.environments import ENVIRONMENTS
from evals.run import main
from evals.tasks.hosted_models import default_url
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.servers.chat import completion, failure, text_of
from tests.servers.loopback import Response
from tests.support import NOWHERE


@pytest.fixture
def remote(monkeypatch):
    """Makes the loopback servers count as other machines."""
    for module in ("chat.requests", "chat.model"):
        monkeypatch.setattr(f"evals.{module}.is_local", lambda url: False)


def keys_seen(server):
    return {request.headers.get("Authorization") for request in server.requests}


def test_a_run_keeps_a_line_for_each_row_and_rollout(run, chat, samples):
    chat.reply = "<answer>Neutral_Resting</answer>"
    done = run(DOG, "--sample", "-m", "vet", "-r", 2, "-t", 50, "-T", 0)
    assert done.status == 0, done.err
    assert done.err.startswith("36 requests to vet")
    assert f"dog_pain@{samples['dog_pain'].name}" in done.err
    assert "SYNTHETIC" in done.err
    assert "36 of 36 done, 0 failed, tokens 396 in and 252 out" in done.err
    assert {(body["model"], body["max_tokens"], body["temperature"]) for body in chat.bodies} == {("vet", 50, 0)}
    assert len({(line["id"], line["rollout"]) for line in done.results}) == len(done.results) == 36
    right = next(line for line in done.results if line["target"] == "Neutral_Resting")
    assert (right["status"], right["completion"], right["reward"]) == ("ok", chat.reply, 1)
    assert right["usage"] == {"prompt_tokens": 11, "completion_tokens": 7}
    assert (done.summary["complete"], done.summary["tasks"]["dog_pain"]["accuracy"]) == (True, 0.5)
    assert str(done.folder / "report.html") in done.out


def test_a_baseline_needs_no_server_or_key_and_goes_under_the_home(sample_releases, workspace, capsys):
    args = json.dumps({"dataset_id": str(sample_releases["dog_pain"]), "judge_mode": "external"})
    assert main([DOG, "-m", "baseline/majority", "-a", args]) == 0
    (folder,) = (workspace / "home" / "runs").iterdir()
    assert f"Run folder: {folder}" in capsys.readouterr().err
    assert json.loads((folder / "summary.json").read_bytes())["tasks"]["dog_pain"]["accuracy"] == 0.5


def test_a_release_is_scored_by_its_name_or_its_folder(run, samples):
    by_name = run("horse_grimace", "--sample", "-n", 4, modality="text")
    by_folder = run(samples["horse_grimace"], "-n", 4, modality="text")
    assert by_name.status == by_folder.status == 0
    assert by_name.results == by_folder.results
    assert "No interval" in by_name.err


def test_a_sample_reaches_every_task_of_a_group(run, samples):
    done = run(SOUND, "--sample", "-n", 5, task=["soundwel_valence", "catmeows_context"], modality="text")
    assert Counter(line["task"] for line in done.results) == {"soundwel_valence": 3, "catmeows_context": 2}
    assert run(SOUND, "--sample", "-n", 1, task=["soundwel_valence", "catmeows_context"], modality="text").status == 0


def test_a_judge_that_would_not_be_asked_is_pointed_out(run, samples):
    assert '"judge_mode": "external"' in run(HORSE, "--sample", "--dry-run", judge_base_url=NOWHERE).err
    assert "judge_mode" not in run(HORSE, "--sample", "--dry-run").err


def test_a_dry_run_sends_and_writes_nothing(run, chat, samples):
    done = run(HORSE, "--sample", "--dry-run", "-r", 2, judge_mode="external", judge_base_url=NOWHERE)
    assert (done.status, chat.requests, done.folder.exists()) == (0, [], False)
    assert "[JPEG image" in done.out
    assert "37 requests to openai/gpt-6-luna" in done.out
    assert "up to 36 to the judge gpt-6-luna" in done.out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "name an ENVIRONMENT"),
        (["simple-qa"], "Did you mean 'simpleqa'"),
        (["catmeow"], "Did you mean 'catmeows'"),
        ([DOG, "-m", "baseline/feature"], "Did you mean 'baseline/features'"),
        ([DOG, "-n", "0"], "or -1 for all"),
        ([DOG, "-T", "nan"], "needs a number"),
        ([DOG, "-a", "{seed: 1}"], "is not JSON"),
        ([DOG, "-a", "[]"], "must be a JSON object"),
        ([DOG, "-a", '{"sead": 1}'], "Did you mean 'seed'"),
        ([DOG, "-b", "http://me:secret@127.0.0.1:9"], "no password"),
        ([MEDSTS, "--sample", "-k", "sk-secret"], "not the key itself"),
    ],
)
def test_wrong_usage(run, chat, flags, message):
    done = run(*flags)
    assert (done.status, chat.requests, done.folder.exists()) == (2, [], False)
    assert message in done.err
    assert "secret" not in done.err


def test_help_lists_the_arguments_without_loading_heavy_libraries(capsys):
    assert main([HORSE, "--help"]) == 0
    assert 'cheatsheet_version = "full"' in capsys.readouterr().out
    code = "import sys, evals.run; evals.run.main(['--list']); sys.exit(' '.join(sys.modules))"
    listed = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    assert all(name in listed.stdout for name in ENVIRONMENTS)
    assert {"numpy", "pyarrow", "openai", "PIL", "huggingface_hub"} & set(listed.stderr.split()) == set()


def test_no_more_requests_are_in_flight_than_allowed(quiz, chat):
    meeting, in_flight, peaks = threading.Barrier(3, timeout=20), [], []

    def reply(body):
        in_flight.append(body)
        peaks.append(len(in_flight))
        if len(chat.requests) > 1:
            meeting.wait()
            time.sleep(0.02)
        in_flight.remove(body)
        return "7"

    chat.reply = reply
    assert quiz("-n", 10, "-c", 3).status == 0
    assert max(peaks) == 3


@pytest.mark.parametrize("status", [429, 500])
def test_rows_that_keep_failing_are_errors_and_not_wrong_answers(quiz, run, chat, status):
    asked = {}
    chat.reply = lambda body: (
        "7" if asked.setdefault(text_of(body), len(asked)) not in (1, 2, 3) else failure(status, "busy")
    )
    first = quiz("-n", 10, "--retries", 2)
    task = first.summary["tasks"]["simpleqa"]
    assert (first.status, first.summary["complete"]) == (1, False)
    assert (task["scored"], task["errors"], task["accuracy"], len(chat.requests)) == (7, 3, 1, 7 + 3 * 3)
    assert "3 failed with: " in first.err
    chat.reply = "7"
    chat.requests.clear()
    assert run("--resume", first.folder).status == 0
    assert {text_of(body) for body in chat.bodies} == set(list(asked)[1:4])
    assert len(chat.requests) == 3


def test_a_slow_reply_times_out(quiz, chat):
    chat.reply = lambda body: time.sleep(1) or "7"
    (line,) = quiz("-n", 1, "--timeout", 0.1, "--retries", 0).results
    assert line["status"] == "error"
    assert "did not answer in time" in line["error"]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (failure(401, "Incorrect key"), "401: Incorrect key"),
        (failure(404, "No such model"), "404: No such model"),
        (failure(400, "Audio is not supported \x1b[2J"), "Audio is not supported \\x1b[2J"),
        (Response(b"<html>Welcome</html>"), "no chat completion, but: <html>Welcome"),
        (Response(b"", 307, {"Location": NOWHERE}), f"307: {NOWHERE}"),
    ],
)
def test_a_wrong_key_model_or_modality_stops_the_run_at_once(quiz, chat, response, message):
    chat.reply = response
    stopped = quiz()
    assert (stopped.status, len(chat.requests), stopped.out) == (1, 1, "")
    assert message in stopped.err
    chat.reply = "7"
    assert quiz("-o", stopped.folder, "-m", "another", "-n", 1).status == 0


def test_a_server_that_is_down_stops_the_run(quiz, chat):
    assert "cannot be reached" in quiz("-b", NOWHERE, "--retries", 0).err
    chat.reply = lambda body: failure(503, "down") if len(chat.requests) > 1 else "7"
    assert "50 failures in a row" in quiz("-r", 5, "-c", 1, "--retries", 0).err
    assert len(chat.requests) == 1 + 50


@pytest.mark.parametrize(("place", "code"), [(1, "content_filter"), (2, None)])
def test_a_refusal_of_one_prompt_fails_only_its_row_and_is_not_repeated(quiz, chat, place, code):
    chat.reply = lambda body: failure(400, "flagged", code) if len(chat.requests) == place else "7"
    done = quiz("-n", 4, "-c", 1)
    assert (Counter(line["status"] for line in done.results), len(chat.requests)) == ({"ok": 3, "error": 1}, 4)


def test_the_token_limit_holds_under_either_name(quiz, chat):
    done = quiz("-n", 3, "-t", 9)
    assert [body["max_tokens"] for body in chat.bodies] == [9] * 3
    assert "as max_tokens" in done.err
    chat.requests.clear()
    chat.reply = lambda body: failure(400, "Unsupported parameter: 'max_tokens'") if "max_tokens" in body else "7"
    done = quiz("-n", 3, "-t", 9)
    assert (done.status, [body.get("max_completion_tokens") for body in chat.bodies]) == (0, [None, 9, 9, 9])
    assert "as max_completion_tokens" in done.err
    chat.requests.clear()
    chat.reply = failure(400, "max_tokens is too large")
    assert (quiz("-t", 9).status, len(chat.requests)) == (1, 2)


def test_a_reply_cut_off_in_its_reasoning_is_truncated(run, chat, samples):
    chat.reply = completion(None, "length", reasoning_content="<answer>Neutral_Resting</answer>")
    done = run(DOG, "--sample")
    assert (done.status, len(chat.requests)) == (0, 18)
    assert {(r["status"], r["prediction"], r["reward"], r["usage"]["completion_tokens"]) for r in done.results} == {
        ("truncated", None, 0, 7)
    }


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (completion("a\u2028b\r\n\0\ud83d"), "a\u2028b\r\n\0?"),
        (completion([{"type": "text", "text": "in "}, {"type": "text", "text": "parts"}]), "in parts"),
        (completion(None, refusal="I will not."), "I will not."),
        (Response({"choices": [{"message": {"content": "bare"}}], "usage": None}), "bare"),
    ],
)
def test_odd_replies_are_kept_as_text(quiz, chat, response, text):
    chat.reply = response
    done = quiz("-n", 1)
    assert (done.status, done.results[0]["completion"]) == (0, text)


def test_the_model_can_judge_itself(run, chat, samples):
    answer = "<explanation>It limps.</explanation><answer>Negative_Nociceptive</answer>"
    chat.reply = lambda body: "<score>8</score>" if "It limps." in text_of(body) else answer
    done = run(DOG, "--sample", "-m", "vet", "-T", 1, "-t", 9, judge_mode="self")
    assert {line["reward"] for line in done.results} == {0.8, 1.8}
    assert (len(chat.bodies), chat.bodies[1]["model"], set(chat.bodies[1])) == (36, "vet", {"model", "messages"})


def test_a_key_goes_only_to_its_own_endpoint_and_into_no_file(quiz, chat, judge, monkeypatch):
    secrets = {name: f"secret-{name}" for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "PRIME_API_KEY", "MINE")}
    for name, value in (secrets | {"OPENAI_CUSTOM_HEADERS": "X-Key: secret", "HTTP_PROXY": NOWHERE}).items():
        monkeypatch.setenv(name, value)
    assert quiz("-n", 1).status == 0
    assert not any("secret" in str(request.headers) for request in chat.requests + judge.requests)
    chat.requests.clear(), judge.requests.clear()
    monkeypatch.setenv("OPENAI_BASE_URL", chat.base_url)
    judge.reply = failure(401, "secret-MINE is wrong")
    done = quiz("-n", 1, judge_api_key_var="MINE")
    assert (keys_seen(chat), keys_seen(judge)) == ({"Bearer secret-OPENAI_API_KEY"}, {"Bearer secret-MINE"})
    assert "[key] is wrong" in done.err
    assert not any(b"secret" in file.read_bytes() for file in done.folder.iterdir())
    chat.requests.clear()
    quiz("-n", 1, "-k", "MINE")
    assert keys_seen(chat) == {"Bearer secret-MINE"}


def test_an_unset_key_is_an_error_before_any_request(quiz, chat):
    for done in (quiz("-k", "UNSET"), quiz(judge_api_key_var="UNSET")):
        assert (done.status, chat.requests, done.folder.exists()) == (1, [], False)
        assert "UNSET, which is not set" in done.err


def test_the_default_endpoints_and_their_keys(monkeypatch):
    """Only looks them up. Nothing is sent."""
    monkeypatch.setenv("OPENAI_API_KEY", "of-the-base-url")
    assert endpoints.open_endpoint(default_url(), None).key == "of-the-base-url"
    assert endpoints.open_endpoint(endpoints.OPENAI_URL, None).key is None
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(OpenFarmError, match="PRIME_API_KEY, which is not set"):
        endpoints.open_endpoint(default_url(), None)
    monkeypatch.setenv("PRIME_API_KEY", "prime")
    assert endpoints.open_endpoint(default_url(), None) == endpoints.Endpoint(endpoints.PRIME_URL, "prime")
    assert endpoints.open_endpoint(endpoints.PRIME_URL.replace("https", "http"), None).key is None
    hosts = ["localhost:1", "127.0.0.2", "[::1]:1", "localhost.example", "127.0.0.1.example", "192.0.2.1"]
    assert [endpoints.is_local(f"http://{host}/v1") for host in hosts] == [True] * 3 + [False] * 3


def test_many_remote_requests_need_consent(quiz, chat, remote, monkeypatch):
    chat.reply = failure(401, "this ends the run")
    assert "560 requests to a remote endpoint need a confirmation" in quiz("-r", 7).err
    assert not chat.requests
    for flags in (["-r", 6], ["-r", 7, "--yes"], ["-r", 7, "-n", -1], ["-r", 7, "-n", 40]):
        assert "this ends the run" in quiz(*flags).err
    for typed, message in [("y\n", "this ends the run"), ("\n", "need a confirmation")]:
        monkeypatch.setattr("sys.stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(typed))
        assert message in quiz("-r", 7).err


def test_mednli_goes_to_another_machine_only_if_allowed(run, chat, request):
    chat.reply = failure(401, "this ends the run")
    assert "this ends the run" in run(MEDSTS, "--sample", include_mednli=True).err
    request.getfixturevalue("remote")
    assert "allow_remote_mednli" in run(MEDSTS, "--sample", "--yes", include_mednli=True).err
    assert len(chat.requests) == 1
    assert "this ends the run" in run(MEDSTS, "--sample", include_mednli=True, allow_remote_mednli=True).err


def test_a_baseline_with_nothing_to_learn_from_is_refused(run):
    done = run(SIMPLEQA, "--sample", "-m", "baseline/features")
    assert (done.status, done.folder.exists()) == (1, False)
    assert "no training rows" in done.err
