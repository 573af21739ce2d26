"""What a request carries: media, a schema, sampling arguments, and the names of default models."""

import inspect
import json

import pytest
from openai.types.shared import chat_model
from openai.types.shared_params import ResponseFormatJSONSchema
from pydantic import TypeAdapter

from evals.chat.tasks import chat_task
from evals.environments import load_tasks
from evals.run import main
from evals.tasks.hosted_models import DEFAULT_MODEL, EXPLANATION_JUDGE, OPENAI_URL, PRIME_URL, name_at
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.servers.chat import completion, failure, media_of, text_of


@pytest.fixture(autouse=True)
def no_baselines(monkeypatch):
    monkeypatch.setattr("evals.scores.baseline_answers._fit", lambda *_: {})


def held_to_schema(body):
    properties = body["response_format"]["json_schema"]["schema"]["properties"]
    reasons = "It is <answer>no</answer></think>." * 10
    return json.dumps({name: field["enum"][-1] if "enum" in field else reasons for name, field in properties.items()})


@pytest.mark.parametrize(
    ("modality", "drops", "lost"),
    [
        ("audio", ["input_audio"], "sound"),
        ("vision", ["image_url"], "picture"),
        ("multimodal", ["input_audio"], "sound"),
        ("multimodal", [], None),
    ],
)
def test_dropped_media_is_noticed_at_the_cost_of_one_request(run, chat, samples, modality, drops, lost):
    chat.drops = drops
    done = run("catmeows", "--sample", "-m", "mine", "-n", 3, modality=modality)
    assert (done.status, len(chat.bodies), done.err[:18]) == (0, 4, "4 requests to mine")
    first, check = chat.bodies[:2]
    assert (text_of(check), len(media_of(check))) == (text_of(first), len(media_of(first)) - 1)
    for text in (done.out, (done.folder / "report.html").read_text("utf-8"), json.dumps(done.summary["tasks"])):
        assert f"never got the {lost}" in text if lost else "never got" not in text


def test_the_warning_outlives_a_crash_and_a_resume(run, chat, samples, monkeypatch):
    chat.drops = ["image_url"]
    with monkeypatch.context() as patch:
        patch.setattr("evals.chat.asking.Asker._count", lambda *_: len(chat.requests) < 3 or 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(HORSE, "--sample", "-n", 4, "-c", 1, "-o", "crashed")
    for drops, rows in (([], 4), (["image_url"], 5), ([], 5)):
        chat.drops = drops
        assert run("--resume", "crashed", "-n", rows).out.count("never got the picture") == 1


def test_a_check_that_cannot_be_made_is_no_finding(run, chat, samples):
    chat.reply = lambda body: "<answer>0</answer>" if media_of(body) else failure(400, "needs a picture")
    done = run(HORSE, "--sample", "-n", 2)
    assert (done.status, done.summary["model"]["warnings"], "could not check" in done.err) == (0, [], True)
    chat.reply = completion("<answer>0</answer>")
    del chat.reply.body["usage"]
    done = run(HORSE, "--sample", "-n", 2)
    assert (done.status, done.summary["model"]["warnings"], "cannot check" in done.err) == (0, [], True)


def test_the_default_model_is_not_sent_audio(run, chat, samples, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", chat.base_url)
    assert (main([SOUND, "--sample"]), chat.requests) == (1, [])
    assert "takes no audio" in (error := capsys.readouterr().err) and "gpt-audio" in error
    own_server = run(SOUND, "--sample", "-n", 1)
    assert (own_server.status, "takes no audio" in own_server.err) == (0, True)
    assert "takes no audio" not in run(SOUND, "--sample", "--dry-run", modality="vision").err
    monkeypatch.setattr("evals.chat.requests.is_local", lambda url: False)
    assert run(SOUND, "--sample", "-m", "gpt-4.1-mini").status == 1


def test_a_default_has_the_name_that_its_endpoint_knows(samples):
    """Only looks them up. Nothing is sent."""
    for environment in (DOG, HORSE):
        assert (
            chat_task(load_tasks(environment, {"judge_mode": "external"}, sample=True)[0]).judge.model
            == "openai/gpt-6-luna"
        )
    assert chat_task(load_tasks(SIMPLEQA, {"judge_base_url": OPENAI_URL}, sample=True)[0]).judge.model == "gpt-6-luna"
    assert (name_at(PRIME_URL, "mine"), name_at("http://127.0.0.1:9", "gpt-4o-mini")) == ("mine", "gpt-4o-mini")


def test_no_default_has_a_shutdown_date():
    source = inspect.getsource(chat_model)
    listed, _, deprecated = source.partition('"""')
    assert "gpt-4o-mini" in deprecated
    for model in (DEFAULT_MODEL, EXPLANATION_JUDGE):
        assert (name := f'"{name_at(OPENAI_URL, model)}"') in listed and name not in deprecated


def test_the_default_model_gets_a_temperature_only_without_reasoning(quiz, chat):
    for flags, effort in (([], None), (["-T", 0], "none"), (["-T", 0, "-m", "mine"], None)):
        quiz("-n", 1, *flags)
        assert chat.bodies[-1].get("reasoning_effort") == effort


def test_a_resumed_run_keeps_the_earlier_default_model_and_judge(quiz, run, chat, judge):
    first = quiz("-n", 1, "-m", "openai/gpt-4.1-mini", judge_model="gpt-4o-mini")
    assert run("--resume", first.folder, "-n", 2).status == 0
    assert (chat.bodies[-1]["model"], judge.bodies[-1]["model"]) == ("openai/gpt-4.1-mini", "gpt-4o-mini")
    assert name_at(PRIME_URL, "gpt-4o-mini") == "openai/gpt-4o-mini"


def test_a_constrained_reply_is_scored_and_judged(run, chat, judge, samples):
    chat.reply, judge.reply = held_to_schema, "<score>5</score>"
    done = run(DOG, "--sample", "-n", 3, "--constrain", judge_mode="external", judge_base_url=judge.base_url)
    assert {
        (r["prediction"], r["metrics"]["format_reward"], r["metrics"]["hybrid_judge_reward"]) for r in done.results
    } == {("Neutral_Resting", 1, 0.5)}
    sent = chat.bodies[0]["response_format"]
    assert TypeAdapter(ResponseFormatJSONSchema).validate_python(sent) == sent
    schema = sent["json_schema"]["schema"]
    assert list(schema["properties"]) == schema["required"] == ["explanation", "answer"]
    assert schema["properties"]["answer"]["enum"] == ["Negative_Nociceptive", "Neutral_Resting"]
    assert (sent["json_schema"]["strict"], schema["additionalProperties"]) == (True, False)
    assert "response_format" not in judge.bodies[0] and "It is &lt;answer&gt;no" in text_of(judge.bodies[0])
    assert run("--resume", done.folder, "-n", 4).status == 0 and chat.bodies[-1]["response_format"] == sent
    assert run("--rescore", done.folder).results == done.results


def test_each_kind_of_task_has_its_schema(run, quiz, chat, samples):
    chat.reply = held_to_schema
    (line,) = run(MEDSTS, "--sample", "-n", 1, "--constrain").results
    assert (line["prediction"], line["metrics"]["thinking_reward"]) == ("E", 1)
    (line,) = run("catmeows", "--sample", "-n", 1, "--constrain", modality="text", use_escape_hatch=True).results
    assert (line["status"], line["completion"]) == ("abstained", '{"answer": "UNINTELLIGIBLE"}')
    for refused in (quiz("--constrain"), run(DOG, "--sample", "-m", "baseline/majority", "--constrain")):
        assert (refused.status, refused.folder.exists(), "--constrain" in refused.err) == (2, False, True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (failure(400, "response_format is unavailable"), "response_format is unavailable"),
        ("\\boxed{C}", "ignored --constrain"),
        ('{"reasoning": "So.", "answer": "maybe"}', "ignored --constrain"),
        ('{"answer": "C"}', "ignored --constrain"),
        (completion("The two sentences", "length"), "ignored --constrain"),
    ],
)
def test_an_endpoint_that_will_not_constrain_stops_the_run(run, chat, reply, words):
    chat.reply = reply
    stopped = run(MEDSTS, "--sample", "--constrain")
    assert (stopped.status, len(chat.requests), stopped.out) == (1, 1, "")
    assert words in stopped.err and "drop --constrain" in stopped.err


def test_replies_under_a_schema_that_hold_no_answer(run, chat):
    cut, refusal = completion('{"reasoning": "So', "length"), completion(None, refusal="I will not.")
    replies = iter([cut, refusal, '{"reasoning": "", "answer": "C"}', "\\boxed{C}"])
    chat.reply = lambda body: next(replies)
    done = run(MEDSTS, "--sample", "--constrain", "-n", 4, "-c", 1)
    assert sorted(line["status"] for line in done.results) == ["error", "invalid", "ok", "truncated"]


def test_the_bound_on_reasons_is_dropped_where_it_is_refused(run, chat):
    chat.reply = lambda body: failure(400, "no maxLength") if "maxLength" in str(body) else held_to_schema(body)
    assert (run(MEDSTS, "--sample", "--constrain", "-n", 3).status, len(chat.requests)) == (0, 4)


def test_sampling_arguments_go_to_the_model_and_stay_with_the_run(quiz, run, chat, judge):
    given = json.dumps({"top_p": 0.5, "max_tokens": 7, "seed": None, "extra_body": {"top_k": 3}})
    done = quiz("-n", 1, "-t", 99, "-T", 1, "-S", given)
    assert run("--resume", done.folder, "-n", 2).status == run("--resume", done.folder, "-S", given).status == 0
    sent = [{name: body[name] for name in body.keys() - {"model", "messages"}} for body in chat.bodies + judge.bodies]
    assert (
        sent
        == [{"top_p": 0.5, "max_tokens": 7, "temperature": 1, "top_k": 3, "reasoning_effort": "none"}] * 2 + [{}] * 2
    )
    for change in (["--sampling-args", '{"top_p": 1}'], ["--constrain"]):
        assert "Resuming would change" in run("--resume", done.folder, *change).err
    quiz("-n", 1, "-t", 99, "-S", '{"max_completion_tokens": 7}')
    assert (chat.bodies[-1]["max_completion_tokens"], "max_tokens" in chat.bodies[-1]) == (7, False)


@pytest.mark.parametrize(
    "given",
    [
        '{"model": "x"}',
        '{"extra_body": {"messages": []}}',
        '{"n": 2}',
        '{"stream": true}',
        '{"max_tokens": "9"}',
        '{"top_p": NaN}',
    ],
)
def test_sampling_arguments_that_would_spoil_a_run_are_refused(quiz, chat, given):
    refused = quiz("-S", given)
    assert (refused.status, chat.requests, refused.folder.exists()) == (2, [], False)
