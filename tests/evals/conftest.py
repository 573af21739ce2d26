import json
from itertools import count
from pathlib import Path

import pytest

from evals.run import main
from tests.evals.running import SIMPLEQA, Outcome
from tests.servers.chat import ChatServer


@pytest.fixture
def chat():
    with ChatServer() as server:
        yield server


@pytest.fixture
def judge():
    with ChatServer("A") as server:
        yield server


@pytest.fixture
def run(chat, capsys, tmp_path):
    """`run(*flags, **env_args)`. A new run asks `chat`, and goes to a new folder, unless the flags say otherwise."""
    numbers = count()

    def run(*flags, **env_args):
        flags = [*map(str, flags), *(["-a", json.dumps(env_args, default=str)] if env_args else [])]
        if "--resume" not in flags:
            flags = ["-o", str(tmp_path / f"run-{next(numbers)}"), *flags]
            flags = flags if "--rescore" in flags else ["-b", chat.base_url, *flags]
        folder = [flags[place + 1] for place, flag in enumerate(flags) if flag in ("-o", "--resume")][-1]
        try:
            status = main(flags)
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capsys.readouterr(), Path(folder))

    return run


@pytest.fixture
def quiz(run, judge):
    """Like `run`, on the synthetic SimpleQA questions with `judge` as the judge. It fits no baselines, so is quick."""
    return lambda *flags, **env_args: run(SIMPLEQA, "--sample", *flags, **{"judge_base_url": judge.base_url} | env_args)
