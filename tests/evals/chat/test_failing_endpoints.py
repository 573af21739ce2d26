"""Endpoints that fail as real ones do. A run ends soon, shows the server's words, and resumes."""

import asyncio
import json
import time
from collections import Counter

import pytest

from evals.chat import client
from evals.chat.endpoints import Endpoint
from tests.servers.chat import completion, failure, text_of
from tests.servers.loopback import Response
from tests.support import NOWHERE


def gateway(code, headers=None, **metadata):
    """As OpenRouter sends an error."""
    error = {"code": code, "message": "Provider returned error", "metadata": {"raw": "its own words", **metadata}}
    return Response({"error": error}, headers=headers or {})


def gemini(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return Response([{"error": {"code": 429, "message": "its own words", "details": details}}], 429)


def in_mid_reply(code):
    choice = {"finish_reason": "error", "message": {"content": "Twen"}, **gateway(code).body}
    return Response({"choices": [choice]})


MAY_PASS = {
    "llama.cpp's 500": failure(500, "its own words: audio input is not supported", 500),
    "inner 429": gateway(429),
    "inner 502": gateway("502"),
    "inner 402": gateway(402),
    "402": failure(402, "its own words"),
    "in mid-reply": in_mid_reply(503),
    "no code": Response({"error": "its own words"}),
    "no choices": Response({"choices": [], "note": "its own words"}),
    "empty message": Response({"choices": [{"message": {"content": None}}], "note": "its own words"}),
    "plain text": Response(b"its own words"),
    "gemini": gemini("2s"),
}
CANNOT_PASS = {
    "inner 400": gateway(400),
    "inner 401": gateway(401),
    "inner name": Response({"error": {"message": "its own words", "code": "model_not_found"}}),
    "no quota": failure(429, "its own words", "insufficient_quota"),
    "a day's wait": gemini("86400s"),
}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between attempts, which are noted and not sat out."""
    waits, sleep = [], asyncio.sleep

    async def note(seconds):
        waits.extend([seconds] if seconds else [])
        await sleep(0)

    monkeypatch.setattr("asyncio.sleep", note)
    return waits


@pytest.mark.parametrize("kind", [*MAY_PASS, *CANNOT_PASS])
def test_a_first_request_that_never_succeeds_stops_the_run(quiz, run, chat, kind):
    chat.reply = (MAY_PASS | CANNOT_PASS)[kind]
    stopped = quiz("-n", 3)
    assert (stopped.status, len(chat.requests)) == (1, 4 if kind in MAY_PASS else 1)
    assert "its own words" in stopped.err and "its own words" in stopped.results[0]["error"]
    chat.reply = "7"
    assert run("--resume", stopped.folder).summary["tasks"]["simpleqa"]["scored"] == 3


def ask(chat, timeout=5):
    async def once():
        asking = client.ChatClient(Endpoint(chat.base_url), "fake", client.RetryPolicy(1, timeout))
        try:
            return await asking.ask([{"role": "user", "content": "?"}])
        finally:
            await asking.close()

    return asyncio.run(once())


@pytest.mark.parametrize("kind", MAY_PASS)
def test_a_failure_that_passes_is_retried(chat, kind):
    chat.reply = lambda body: MAY_PASS[kind] if len(chat.requests) == 1 else "7"
    assert (ask(chat).reply.text, len(chat.requests)) == ("7", 2)


@pytest.mark.parametrize(
    ("response", "seconds"),
    [
        (gemini("37.5s"), 37.5),
        (gateway(429, raw=json.dumps(gemini("21s").body)), 21),
        (gateway(402, {"Retry-After": "9"}), 9),
        (Response(b"", 503, {"retry-after-ms": "2500"}), 2.5),
        (Response(b"", 503, {"Retry-After": "nan"}), pytest.approx(0.45, abs=0.1)),
        (Response(b"", 503, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), pytest.approx(0.45, abs=0.1)),
    ],
)
def test_the_wait_is_the_one_asked_for(chat, waits, response, seconds):
    chat.reply = lambda body: response if len(chat.requests) == 1 else "7"
    ask(chat)
    assert waits == [seconds]


def test_blanks_that_keep_the_line_open_do_not_outlast_the_timeout(chat, monkeypatch):
    def trickle(handler):
        handler.send_response(200)
        handler.end_headers()
        for _ in range(1000):
            handler.wfile.write(b" ")
            time.sleep(0.02)

    monkeypatch.setattr("tests.servers.loopback._Handler.do_POST", trickle)
    with pytest.raises(client.RequestError, match="did not answer in time"):
        ask(chat, timeout=0.2)


def test_a_balance_that_stays_empty_stops_a_run_under_way(quiz, chat):
    chat.reply = lambda body: "7" if len(chat.requests) < 3 else gateway(402)
    stopped = quiz("-c", 1)
    assert (len(chat.requests), "402: Provider returned error: its own words" in stopped.err) == (2 + 4, True)


def test_a_row_that_always_fails_does_not_bar_the_other_failed_rows(quiz, run, chat):
    chat.reply = lambda body: "7" if len(chat.requests) == 1 else failure(500, "down")
    folder = quiz("-n", 4, "-c", 1, "--retries", 0).folder
    cursed = text_of(chat.bodies[1])
    chat.reply = lambda body: failure(500, "never") if text_of(body) == cursed else "7"
    assert Counter(line["status"] for line in run("--resume", folder).results) == {"ok": 3, "error": 1}


@pytest.mark.parametrize("reason", ["content_filter", "tool_calls", "abort", "RECITATION"])
def test_a_reply_that_the_server_ended_is_unscored_and_counted_apart(quiz, run, chat, judge, reason):
    replies = iter([completion("Twen", reason), completion(None, reason), failure(400, "no"), "7", "7"])
    chat.reply = lambda body: next(replies)
    done = quiz("-n", 5, "-c", 1)
    task = done.summary["tasks"]["simpleqa"]
    assert (done.status, task["scored"], task["errors"], task["unfinished"], task["accuracy"]) == (1, 2, 1, 2, 1)
    assert "2 more unfinished" in done.out and repr(reason) in done.err
    assert {line["completion"] for line in done.results if line["status"] == "unfinished"} == {"Twen", ""}
    assert len(judge.requests) == 2
    chat.reply = "7"
    assert run("--resume", done.folder).summary["tasks"]["simpleqa"]["scored"] == 5


def test_other_words_for_the_two_good_endings(quiz, chat):
    replies = iter(completion("7", reason) for reason in ("eos", "END_TURN", "MAX_TOKENS", "model_length"))
    chat.reply = lambda body: next(replies)
    assert Counter(line["status"] for line in quiz("-n", 4).results) == {"ok": 2, "truncated": 2}


def test_a_verdict_that_the_server_ended_is_no_grade(quiz, judge):
    judge.reply = completion("A", "content_filter")
    assert [line["status"] for line in quiz("-n", 2).results] == ["judge_error"] * 2


def test_a_proxy_that_cannot_be_used_is_named(quiz, chat, monkeypatch):
    monkeypatch.setattr(client, "is_local", lambda url: False)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("all_proxy", NOWHERE.replace("http://", "socks4://me:secret@"))
    stopped = quiz("-n", 1)
    assert (stopped.status, chat.requests, "socksio" in stopped.err, "secret" in stopped.err) == (1, [], True, False)
