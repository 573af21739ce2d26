"""Turns examples into a `datasets.Dataset` on disk, as their prompts may hold gigabytes of media."""

import atexit
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from evals.chat.replies import Message, parts_of
from evals.chat.tasks import chat_task
from evals.tasks.sampling import storage_order
from evals.tasks.task import Example, Task
from evals.verifiers.shared import info_of

_BATCH_ROWS = 64
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_PART = pa.struct(
    {
        "type": pa.string(),
        "text": pa.string(),
        "image_url": pa.struct({"url": pa.string()}),
        "input_audio": pa.struct({"data": pa.string(), "format": pa.string()}),
    }
)


def build_dataset(selection: Sequence[tuple[Task, Example]]) -> Dataset:
    infos = [info_of(task, example) for task, example in selection]
    info_type = _info_type(infos)
    first_task, first_example = selection[0]
    has_parts = not isinstance(chat_task(first_task).messages(first_example)[-1]["content"], str)
    message_type = pa.struct({"role": pa.string(), "content": pa.list_(_PART) if has_parts else pa.string()})
    schema = pa.schema(
        {"example_id": pa.int64(), "prompt": pa.list_(message_type), "answer": pa.string(), "info": info_type}
    )
    stored_order = sorted(range(len(selection)), key=lambda index: storage_order(selection[index][1]))

    def rows() -> Iterator[dict[str, Any]]:
        for index in stored_order:
            task, example = selection[index]
            prompt = chat_task(task).messages(example)
            if has_parts:
                prompt = [message | {"content": parts_of(message)} for message in prompt]
            info = {name: _as(info_type.field(name).type, value) for name, value in infos[index].items()}
            yield {"example_id": index, "prompt": prompt, "answer": example.target, "info": info}

    folder = tempfile.mkdtemp(prefix="openfarm-rows-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path, waiting = str(Path(folder, "rows.arrow")), rows()
    with pa.ipc.new_stream(path, schema) as writer:
        while batch := list(islice(waiting, _BATCH_ROWS)):
            writer.write_batch(pa.RecordBatch.from_pylist(batch, schema))
    return Dataset.from_file(path).select(sorted(range(len(selection)), key=stored_order.__getitem__))


def as_sent(message: Message) -> Message:
    """Return a row's message as the runner sends it, without the empty keys and wrapping that Arrow added."""
    if isinstance(message["content"], str):
        return message
    parts = [{name: value for name, value in part.items() if value is not None} for part in message["content"]]
    return {"role": message["role"], "content": parts[0]["text"] if message["role"] == "system" else parts}


def _info_type(infos: Sequence[dict[str, Any]]) -> pa.StructType:
    seen: dict[str, set[type]] = defaultdict(set)
    for info in infos:
        for name, value in info.items():
            seen[name].update([] if value is None else [type(value)])
    return pa.struct(
        {name: _TYPES.get(kinds.pop() if len(kinds) == 1 else str, pa.string()) for name, kinds in seen.items()}
    )


def _as(kind: pa.DataType, value: object) -> object:
    return str(value) if value is not None and kind == pa.string() else value
