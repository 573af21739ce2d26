"""The same rows and replies through our runner and through another program, which must give the same rewards."""

import json
import os
import subprocess
import zlib

from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND
from tests.servers.chat import completion, text_of

IDS = (DOG, HORSE, SOUND, MEDSTS, SIMPLEQA)
ROWS = 8


def arguments(environment, releases, judge_url, folder, modality="multimodal"):
    """Arguments that between them use both kinds of judge, a group of tasks, media, and weights."""
    pairs = "".join(f"Drug {n} helps.,Drug {n} works.,{n % 5}\n" for n in range(40))
    (folder / "pairs.csv").write_text(f"sentence1,sentence2,score\n{pairs}", encoding="utf-8")
    sums = "".join(f"What is {n} plus 1?,{n + 1}\n" for n in range(ROWS))
    (folder / "sums.csv").write_text(f"problem,answer\n{sums}", encoding="utf-8")
    judge = {"judge_base_url": judge_url}
    pigs = {"dataset_name": str(releases["soundwel"]), "task": ["soundwel_valence", "soundwel_call_type"]}
    return {
        DOG: {"dataset_id": str(releases["dog_pain"]), "judge_mode": "self", "format_reward_weight": 0.25},
        HORSE: {"dataset_id": str(releases["horse_grimace"]), "judge_mode": "external", **judge},
        SOUND: {**pigs, "modality": modality, "format_reward_weight": 0.5},
        MEDSTS: {"dataset_id": str(folder / "pairs.csv")},
        SIMPLEQA: {"dataset_id": str(folder / "sums.csv"), **judge},
    }[environment]


def varied_reply(body):
    """Depends on the whole request, media included, so another prompt is likely to earn another reward."""
    text = text_of(body)
    contents = [message["content"] for message in body["messages"]]
    media = [part.get("image_url") or part.get("input_audio") for c in contents if isinstance(c, list) for part in c]
    dice = zlib.crc32(json.dumps([text, [part for part in media if part]], sort_keys=True).encode())
    if "<reference>" in text:
        return "ABC"[dice % 3]
    if "<model_explanation>" in text:
        return f"<score>{dice % 11}</score>"
    if dice % 7 == 0:
        return completion("I think that", "length")
    if "boxed" in text:
        return completion(f"\\boxed{{{'ABCDE'[dice % 5]}}}", reasoning_content="Hmm. " * (dice % 80))
    options = [
        line[2:].partition(":")[0] for line in text.partition("Allowed answers:")[2].splitlines() if line[:2] == "- "
    ]
    answer = [*options, "a or b"][dice % (len(options) + 1)]
    return f"<think><answer>draft</answer></think><explanation>Sign {dice}.</explanation><answer>{answer}</answer>"


def runner_rewards(run, environment, args):
    done = run(environment, "-n", ROWS, **args)
    assert done.status == 0, done.err
    rewards = {(line["task"], line["id"]): round(line["reward"], 9) for line in done.results}
    assert len(rewards) == ROWS
    assert len(set(rewards.values())) > 1
    return rewards


def call(command, chat, folder, **env):
    """Run another party's program with a home of its own, and all its services at the chat server."""
    services = ("PRIME_API_BASE_URL", "PRIME_BASE_URL", "PRIME_FRONTEND_URL", "PRIME_TRACES_URL")
    own = {"HOME": str(folder), "PRIME_API_KEY": "test", "PRIME_DISABLE_VERSION_CHECK": "1"}
    own |= dict.fromkeys(services, chat.url) | {"PRIME_INFERENCE_URL": chat.base_url}
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | own | env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def classic_flags(environment, args, chat):
    """For `vf-eval` 0.3 and `prime eval run`."""
    flags = ["-m", "fake", "-b", chat.base_url, "-k", "PRIME_API_KEY", "-n", ROWS, "-r", 1, "-a", json.dumps(args)]
    return [environment, *flags, "--save-results", "--output-dir", "saved", "--disable-tui"]


def saved_rewards(folder):
    (saved,) = (folder / "saved").rglob("results.jsonl")
    lines = [json.loads(line) for line in saved.read_bytes().splitlines()]
    return {(line["info"]["task_name"], line["info"]["id"]): round(line["reward"], 9) for line in lines}
