"""What the runner costs beside `vf-eval` 0.3 and a bare `openai` loop, as whole processes.

    python -m benchmarks.runner

Each sends the same 2,000 text requests, 32 at a time, to a local endpoint that answers at once. The rows are synthetic
MedSTS pairs. The runner starts from an empty home, so its time includes fitting the baselines and writing the report.
Exits with 1 if a target is missed.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

from evals.chat.tasks import chat_task
from evals.environments import load_tasks

REQUESTS, CONCURRENCY, REPEATS = 2000, 32, 3
ENVIRONMENT = "OpenMed_MedSTS"
BARE_LOOP = """
import asyncio, json, sys
import openai

async def main(url, prompts, concurrency):
    async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
        async def work():
            for messages in prompts:
                await client.chat.completions.create(model="instant", messages=messages)
        await asyncio.gather(*(work() for _ in range(concurrency)))

with open(sys.argv[2], encoding="utf-8") as file:
    asyncio.run(main(sys.argv[1], iter(json.load(file)), int(sys.argv[3])))
"""


class InstantEndpoint:
    """As little of HTTP as will do, so that the clients are what is measured."""

    def __init__(self) -> None:
        self.requests = 0
        message = {"role": "assistant", "content": "<think>They are alike.</think>\\boxed{C}"}
        completion = {"id": "1", "object": "chat.completion", "created": 0, "model": "instant"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        body = json.dumps(completion | {"choices": choices, "usage": usage})
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        self._response = f"{head}\r\n\r\n{body}".encode()
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"content-length: *(\d+)", head.lower())
                await reader.readexactly(int(length[1]) if length else 0)
                self.requests += head.startswith(b"POST")
                writer.write(self._response)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()


def commands(folder: Path, url: str) -> dict[str, list[object]]:
    pairs = "".join(
        f"Drug {n} lowers marker {n % 97}.,Marker {n % 89} falls with drug {n}.,{n % 5}\n" for n in range(6700)
    )
    (folder / "pairs.csv").write_text(f"sentence1,sentence2,score\n{pairs}", encoding="utf-8")
    env_args = {"dataset_id": str(folder / "pairs.csv")}
    (task,) = load_tasks(ENVIRONMENT, env_args)
    prompts = [chat_task(task).messages(example) for example in task.examples()[:REQUESTS]]
    (folder / "prompts.json").write_text(json.dumps(prompts), encoding="utf-8")
    flags = [
        ENVIRONMENT,
        "-m",
        "instant",
        "-b",
        url,
        "-n",
        REQUESTS,
        "-r",
        1,
        "-c",
        CONCURRENCY,
        "-a",
        json.dumps(env_args),
    ]
    vf_eval = Path(sysconfig.get_path("scripts"), "vf-eval")
    return {
        "`python -m evals.run`": [sys.executable, "-m", "evals.run", *flags],
        "`vf-eval` 0.3": [vf_eval, *flags, "-k", "NO_KEY", "--save-results", "--disable-tui"],
        "A bare `openai` loop": [sys.executable, "-c", BARE_LOOP, url, folder / "prompts.json", CONCURRENCY],
    }


def seconds_for(command: list[object], endpoint: InstantEndpoint) -> float:
    with tempfile.TemporaryDirectory() as folder:
        own = {"OPENFARM_HOME": folder, "NO_KEY": "none", "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
        before, start = endpoint.requests, time.perf_counter()
        done = subprocess.run(list(map(str, command)), cwd=folder, env=os.environ | own, capture_output=True)
        elapsed = time.perf_counter() - start
    if done.returncode or endpoint.requests - before != REQUESTS:
        sys.exit(f"{command[0]} made {endpoint.requests - before} requests:\n{done.stderr.decode(errors='replace')}")
    return elapsed


def main() -> int:
    endpoint = InstantEndpoint()
    with tempfile.TemporaryDirectory() as folder:
        contenders = commands(Path(folder), endpoint.url)
        # In turns, so that a change in the machine's load falls on all three.
        rounds = [[seconds_for(command, endpoint) for command in contenders.values()] for _ in range(REPEATS)]
    ours, vf_eval, bare = best = [min(times) for times in zip(*rounds, strict=True)]
    print(
        f"| {REQUESTS:,} requests, {CONCURRENCY} at a time | Seconds, best of {REPEATS} | Against the runner | Target |"
    )
    print("| --- | --- | --- | --- |")
    for name, seconds, target in zip(contenders, best, ("", "3 or more", "0.5 or more"), strict=True):
        print(f"| {name} | {seconds:.1f} | {seconds / ours:.2f} | {target} |")
    return int(vf_eval < 3 * ours or ours > 2 * bare)


if __name__ == "__main__":
    sys.exit(main())
