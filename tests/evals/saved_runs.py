"""Synthetic tasks and run folders, for testing what is made of a run without making one."""

import base64

import numpy as np
from PIL import Image

from data_contracts.media.audio import Sound, encode_wav
from data_contracts.media.images import encode_jpeg
from data_contracts.support.stored import to_json
from evals.chat.tasks import CHAT_TASKS
from evals.chat.tasks.base import ChatTask
from evals.report.page import write_run_page
from evals.runner.saved_runs import finish_run
from evals.runs.results import Result, RunPlan, RunSettings
from evals.tasks.input import Input
from evals.tasks.task import DatasetRef, Example, Task, TaskInfo

LABELS = ("low", "middle", "high")


def task_info(release="a" * 64, synthetic=False, **changes):
    dataset = DatasetRef(id="tones", revision=release, release=release, synthetic=synthetic)
    fields = {"name": "pitch", "kind": "classes", "labels": LABELS, "split": "test", "group_unit": "cat"}
    return TaskInfo(**{"dataset": dataset} | fields | changes)


def make_examples(groups, rows_each=6, prefix="test", labels=LABELS):
    return [
        Example(f"{prefix}-{group}-{row}", f"{prefix}-cat-{group}", labels[row % len(labels)])
        for group in range(groups)
        for row in range(rows_each)
    ]


class Tones(Task):
    """The label is the pitch of a tone, and the brightness of a picture. Length and level say nothing."""

    medium = "audio"

    def __init__(self, examples=None, training=None, given=None, **info):
        self.info = task_info(**info)
        self._examples = make_examples(5) if examples is None else examples
        self._training = make_examples(4, prefix="train") if training is None else training
        self._given = given or (lambda example: heard(tone(example)))

    def examples(self):
        return self._examples

    def training_examples(self, *, capped=True):
        return self._training

    def inputs(self, example):
        return self._given(example)


class TonesChat(ChatTask):
    def _mark_whole(self, example, reply):
        raise NotImplementedError

    def messages(self, example):
        clip = base64.b64encode(encode_wav(tone(example))).decode()
        url = "data:image/jpeg;base64," + base64.b64encode(picture(example)).decode()
        parts = [
            {"type": "input_audio", "input_audio": {"data": clip, "format": "wav"}},
            {"type": "image_url", "image_url": {"url": url}},
            {"type": "text", "text": f"How high is <b>{example.id}</b>?"},
        ]
        return [{"role": "system", "content": "Listen."}, {"role": "user", "content": parts}]


CHAT_TASKS[Tones] = TonesChat


def tone(example, seconds=0.25):
    random = np.random.default_rng(list(example.id.encode()))
    hz = 400 * 2 ** LABELS.index(example.target) * random.uniform(0.97, 1.03)
    times = np.arange(int(8000 * seconds * random.uniform(1, 1.2))) / 8000
    return Sound((random.uniform(0.2, 0.4) * np.sin(2 * np.pi * hz * times)).astype(np.float32), 8000)


def heard(sound):
    return Input(sound.samples, sound.rate)


def picture(example):
    return encode_jpeg(Image.new("RGB", (40, 30), (60 * (1 + LABELS.index(example.target)),) * 3))


def result_for(example, prediction, task="pitch", rollout=0, **changes):
    """A reply that names `prediction`, or an invalid one for None."""
    fields = {
        "status": "ok" if prediction else "invalid",
        "completion": f"<answer>{prediction}</answer>",
        "reward": float(prediction == example.target),
        "facet": example.facet,
        "target_value": example.target_value,
    }
    place = {"task": task, "id": example.id, "group_id": example.group_id, "rollout": rollout}
    return Result(**place, target=example.target, prediction=prediction, **fields | changes)


def mostly_right(examples, share=0.7, seed=0, task="pitch", labels=LABELS):
    random = np.random.default_rng(seed)
    return [
        result_for(example, example.target if random.random() < share else str(random.choice(labels)), task)
        for example in examples
    ]


def plan_for(infos, results, rows=None, **settings):
    asked = {info.name: len({result.id for result in results if result.task == info.name}) for info in infos}
    return RunPlan(
        package_version="0.1.0",
        settings=RunSettings(**{"environment": "tones", "env_args": {}, "model": "model-a"} | settings),
        prompts_sha256="0" * 64,
        tasks=tuple(infos),
        rows=rows or asked,
    )


def save_run(folder, infos, results, rows=None, **settings):
    folder.mkdir(parents=True)
    (folder / "run.json").write_bytes(to_json(plan_for(infos, results, rows, **settings)))
    lines = "".join(result.model_dump_json() + "\n" for result in results)
    (folder / "results.jsonl").write_text(lines, encoding="utf-8")
    return folder


def finish(folder, tasks):
    """Write the summary and the report, as the end of a run does."""
    run = finish_run(folder, tasks)
    write_run_page(run)
    return run.summary
