"""The time and memory that a report takes to make, and how soon its page can be used, as the results grow.

    python -m benchmarks.report_size

The runs are synthetic: five rollouts a row, replies of 2,000 characters, and a 1 s clip of noise, which does not
compress. Needs Chromium on PATH. Exits with 1 if a report takes 20 s of processor time or 600 MiB.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from data_contracts.media.audio import Sound
from data_contracts.support.stored import to_json
from evals.chat.replies import Message, Reply, media_parts
from evals.chat.tasks import CHAT_TASKS
from evals.chat.tasks.base import ChatTask, Mark
from evals.report.page import write_run_page
from evals.runner.saved_runs import finish_run
from evals.runs.results import Result, RunPlan, RunSettings
from evals.tasks.input import Input
from evals.tasks.task import DatasetRef, Example, Task, TaskInfo

SIZES = (400, 40_000)
ROLLOUTS = 5
MOST_SECONDS, MOST_BYTES = 20, 600 * 2**20
LABELS = tuple(f"class_{number}" for number in range(17))


class Noise(Task):
    medium = "audio"

    def __init__(self, rows: int) -> None:
        dataset = DatasetRef(id="noise", revision="0" * 64, synthetic=True)
        self.info = TaskInfo(
            name="noise", kind="classes", labels=LABELS, dataset=dataset, split="test", group_unit="pig"
        )
        self._rows = [Example(f"{row:016x}", f"pig-{row % 98}", LABELS[row % len(LABELS)]) for row in range(rows)]

    def examples(self) -> Sequence[Example]:
        return self._rows

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        return self._rows[:400]

    def inputs(self, example: Example) -> Input:
        sound = Sound(np.random.default_rng(int(example.id, 16)).random(16_000, np.float32) - 0.5, 16_000)
        return Input(sound.samples, sound.rate)


class NoiseChat(ChatTask):
    def messages(self, example: Example) -> list[Message]:
        question = {"type": "text", "text": "Which class is this?"}
        return [{"role": "user", "content": [*media_parts(self.task.inputs(example)), question]}]

    def _mark_whole(self, example: Example, reply: Reply) -> Mark:
        raise NotImplementedError("The results are made up, so no reply is marked.")


CHAT_TASKS[Noise] = NoiseChat


def save_run(folder: Path, task: Noise) -> None:
    settings = RunSettings(environment="noise", env_args={}, model="random", rollouts=ROLLOUTS)
    rows = {"noise": len(task.examples())}
    plan = RunPlan(package_version="0", settings=settings, prompts_sha256="0" * 64, tasks=(task.info,), rows=rows)
    (folder / "run.json").write_bytes(to_json(plan))
    random = np.random.default_rng(0)
    with (folder / "results.jsonl").open("w", encoding="utf-8") as file:
        for example in task.examples():
            for rollout in range(ROLLOUTS):
                answer = LABELS[random.integers(len(LABELS))]
                result = Result(
                    task="noise",
                    id=example.id,
                    group_id=example.group_id,
                    rollout=rollout,
                    status="ok",
                    target=example.target,
                    prediction=answer,
                    completion=f"{random.bytes(800).hex(' ', 2)}<answer>{answer}</answer>",
                    reward=float(answer == example.target),
                )
                file.write(result.model_dump_json() + "\n")


def make_report(folder: Path, task: Noise) -> tuple[float, float, int]:
    """The processor time in all, the page's share of it, and the peak bytes, of a new process that ends a run."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process, peak = psutil.Process(pool.submit(os.getpid).result()), 0
        finishing = pool.submit(_finish, folder, [task])
        while not finishing.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        return *finishing.result(), peak


def _finish(folder: Path, tasks: list[Noise]) -> tuple[float, float]:
    run = finish_run(folder, tasks)
    scored = time.process_time()
    write_run_page(run)
    return time.process_time(), time.process_time() - scored


def use_page(path: Path) -> tuple[float, float]:
    """The seconds until the first examples show, and until a search of every reply has been answered."""
    from tests.browser import open_page

    with open_page() as page:
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("article")
        opened = time.perf_counter()
        page.fill("input[name=search]", "no such text")
        page.wait_for_selector("text=No reply matches")
        return opened - start, time.perf_counter() - opened


def main() -> int:
    print("| Results | results.jsonl | Processor time | Of it, the page | Peak memory | Page | Opens in | Search |")
    print("|" + " --- |" * 8)
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder, task = Path(name), Noise(size // ROLLOUTS)
            os.environ["OPENFARM_HOME"] = str(folder / "home")
            save_run(folder, task)
            seconds, of_page, peak = make_report(folder, task)
            opening, search = use_page(folder / "report.html")
            saved, page = ((folder / file).stat().st_size / 2**20 for file in ("results.jsonl", "report.html"))
        print(
            f"| {size:,} | {saved:.0f} MiB | {seconds:.0f} s | {of_page:.0f} s | {peak / 2**20:.0f} MiB "
            f"| {page:.0f} MiB | {opening:.1f} s | {search:.2f} s |"
        )
    return 0 if seconds < MOST_SECONDS and peak < MOST_BYTES else 1


if __name__ == "__main__":
    sys.exit(main())
