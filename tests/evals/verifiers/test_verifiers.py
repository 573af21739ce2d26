"""The environments in the installed `verifiers`, as a library and through the real `vf-eval`."""

import asyncio
import sysconfig
from importlib import import_module
from pathlib import Path

import pytest

from data_contracts.errors import OpenFarmError, UsageError
from evals.chat.tasks import chat_task
from evals.environments import ENVIRONMENTS, load_tasks
from tests.evals.comparing import IDS, arguments, call, classic_flags, runner_rewards, saved_rewards, varied_reply
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.servers.chat import completion, failure


@pytest.fixture
def vf():
    return pytest.importorskip("verifiers")


@pytest.fixture
def args_for(sample_releases, judge, tmp_path):
    return lambda environment: arguments(environment, sample_releases, judge.base_url, tmp_path)


def load_environment(environment, **args):
    return import_module(environment.replace("-", "_")).load_environment(**args)


def train_on(vf, env, rows, url, rollouts=2):
    """What a trainer does with a batch: a group of scored rollouts for each row."""
    from openai import AsyncOpenAI

    async def step():
        async with AsyncOpenAI(base_url=url, api_key="none", max_retries=0) as native:
            client = vf.OpenAIChatCompletionsClient(native)
            return [await env.run_group([row] * rollouts, client, "policy", {}) for row in rows]

    return asyncio.run(step())


@pytest.mark.parametrize(
    "environment", [pytest.param(id, marks=[] if "horse" in id else pytest.mark.slow) for id in IDS]
)
def test_vf_eval_gives_the_runners_rewards(vf, environment, args_for, run, chat, judge, tmp_path):
    chat.reply = judge.reply = varied_reply
    # Its worker processes triple the time to start, so only the group, which routes rows between them, uses them.
    in_process = [] if environment == SOUND else ["--disable-env-server"]
    program = Path(sysconfig.get_path("scripts"), "vf-eval")
    call([program, *classic_flags(environment, args_for(environment), chat), *in_process], chat, tmp_path)
    assert saved_rewards(tmp_path) == runner_rewards(run, environment, args_for(environment))


@pytest.mark.parametrize("environment", [DOG, HORSE, SOUND, MEDSTS, "openfarm-dataset"])
def test_a_trainer_draws_and_scores_training_rows(vf, environment, args_for, sample_releases, chat, judge):
    args = args_for(environment) if environment in IDS else {"dataset_id": sample_releases["catmeows"]}
    args |= {"judge_mode": "none"} if environment == DOG else {}
    env, tasks = load_environment(environment, **args), load_tasks(environment, args)
    assert isinstance(env, vf.EnvGroup if environment == SOUND else vf.SingleTurnEnv)
    known = {(task.info.name, row.id): (task, row) for task in tasks for row in task.training_examples()}
    assert len(env.get_dataset()) == len(known)
    test_groups = {info["group_id"] for info in env.get_eval_dataset()["info"]}
    judge.reply = "<score>0</score>"
    for row in env.get_dataset(3, seed=1):
        task, example = known[row["info"]["task_name"], row["info"]["id"]]
        assert (row["answer"], example.group_id in test_groups) == (example.target, False)
        replies = [("\\boxed{%s}" if environment == MEDSTS else "<answer>%s</answer>") % row["answer"], "No idea."]
        chat.reply = lambda body, replies=replies: replies.pop()
        (group,) = train_on(vf, env, [row], chat.base_url)
        assert sorted(rollout["metrics"]["accuracy_reward"] for rollout in group) == [0, 1]
        assert min(rollout["reward"] for rollout in group) == 0 < max(rollout["reward"] for rollout in group)
        assert chat.bodies[-1]["messages"] == chat_task(task).messages(example)


def test_a_group_of_unlike_datasets_takes_its_tasks_in_turn(vf, samples, monkeypatch):
    monkeypatch.setenv("OPENFARM_LOCK", str(samples["catmeows"].parents[2] / "sample.lock"))
    env = load_environment(SOUND, task="all", modality="text", max_examples_per_task=2)
    assert env.dataset is env.eval_dataset is None
    infos = env.get_eval_dataset(8)["info"]
    assert [info["env_id"] for info in infos] == [info["openfarm_bioacoustic_task"] for info in infos] == env.env_names
    assert isinstance(load_environment(SOUND, task=["cat_context"]), vf.SingleTurnEnv)


def test_verifiers_still_formats_rows_through_the_private_method_that_we_override(vf, samples, monkeypatch):
    from evals.verifiers.single_turn import _TaskGroup

    formatted = []
    monkeypatch.setattr(_TaskGroup, "_format_dataset", lambda self, rows, *_, **__: formatted.append(rows) or rows)
    tasks = load_tasks(SOUND, {"task": ["soundwel_age", "soundwel_valence"], "modality": "text"}, sample=True)
    rows = _TaskGroup(tasks).get_eval_dataset()
    assert [len(each) for each in formatted] == [len(rows)]


def test_simpleqa_is_not_for_training(vf, args_for):
    with pytest.raises(ValueError, match="dataset is not set"):
        load_environment(SIMPLEQA, **args_for(SIMPLEQA)).get_dataset()


@pytest.mark.parametrize("environment", [HORSE, SOUND])
def test_scoring_every_row_leaves_none_to_train_on_and_says_so(vf, args_for, environment):
    with pytest.raises(ValueError, match='where test_split is "all"'):
        load_environment(environment, **args_for(environment), test_split="all").get_dataset()


@pytest.mark.parametrize(("verdict", "failed"), [("B", False), ("Answer: A", True), (failure(500, "down"), True)])
def test_a_failed_judge_is_told_from_a_reward_of_zero(vf, args_for, chat, judge, verdict, failed):
    judge.reply = verdict
    env = load_environment(SIMPLEQA, **args_for(SIMPLEQA))
    ((rollout,),) = train_on(vf, env, env.get_eval_dataset(1), chat.base_url, rollouts=1)
    assert (rollout["reward"], rollout["metrics"]["judge_error"], bool(rollout["error"])) == (0, failed, failed)
    assert len(judge.requests) == (1 if isinstance(verdict, str) else 4)


@pytest.mark.parametrize(
    ("reason", "reward", "failed"),
    [
        ("content_filter", 0, True),
        ("tool_calls", 0, True),
        ("abort", 0, True),
        ("stop", 1, False),
        ("length", 0, False),
    ],
)
def test_a_reply_that_the_server_ended_is_an_error(vf, args_for, chat, judge, reason, reward, failed):
    chat.reply = completion("[THINK]Or 3?[/THINK]2", reason)
    env = load_environment(SIMPLEQA, **args_for(SIMPLEQA))
    ((rollout,),) = train_on(vf, env, env.get_eval_dataset(1), chat.base_url, rollouts=1)
    assert (rollout["reward"], bool(rollout["error"]), len(judge.requests)) == (reward, failed, reward)
    assert "Or 3?" not in str(judge.bodies)


def test_a_draft_answer_is_ignored_in_a_string_and_in_a_message(vf, args_for):
    env = load_environment(HORSE, **args_for(HORSE))
    accuracy = next(func for func in env.rubric._get_reward_funcs() if func.__name__ == "accuracy_reward")
    text = "<think>maybe <answer>0</answer></think><answer>2</answer>"
    for given in (text, [{"role": "assistant", "content": text}]):
        assert [asyncio.run(accuracy(given, answer)) for answer in "02"] == [0, 1]


def test_mednli_does_not_reach_another_machine(vf, args_for, chat, tmp_path, monkeypatch):
    for split in ("train", "dev"):
        line = '{"sentence1": "Invented.", "sentence2": "Made up.", "gold_label": "neutral"}'
        (tmp_path / f"mli_{split}_v1.jsonl").write_text(line, encoding="utf-8")
    env = load_environment(MEDSTS, **args_for(MEDSTS), include_mednli=True, mednli_dataset_id=tmp_path)
    train_on(vf, env, env.get_dataset(1), chat.base_url, rollouts=1)
    monkeypatch.setattr("evals.verifiers.shared.is_local", lambda url: False)
    with pytest.raises(OpenFarmError, match="allow_remote_mednli"):
        train_on(vf, env, env.get_dataset(1), chat.base_url, rollouts=1)
    assert len(chat.requests) == 1


def test_mistakes_are_refused_on_loading(vf, args_for):
    for environment in ENVIRONMENTS:
        with pytest.raises(UsageError, match="Did you mean 'seed'"):
            load_environment(environment, sead=1)
    with pytest.raises(OpenFarmError, match="UNSET, which is not set"):
        load_environment(HORSE, **args_for(HORSE), judge_api_key_var="UNSET")
