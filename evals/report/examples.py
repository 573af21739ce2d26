"""The data behind the page's browser of examples. Every reply is listed; text and media are cut to a budget."""

import base64
import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import soundfile as sf

from data_contracts.errors import OpenFarmError
from data_contracts.media.images import decode_image, encode_jpeg
from evals.runner.saved_runs import Run
from evals.runs.results import Result
from evals.scores.answers import is_right
from evals.tasks.rewards import ScoredTask
from evals.tasks.sampling import interleave
from evals.tasks.task import Example, Message, Task, TaskInfo, parts_of

MEDIA_BUDGET = 16_000_000
"""Bytes of the page that clips and pictures may take."""
MAX_ROWS_WITH_MEDIA = 500
TEXT_BUDGET = 16_000_000
"""Characters of prompts, replies and verdicts."""
_SHORTEST_CUT, _LONGEST_TEXT = 300, 20_000
_LONGEST_SIDE = 768

Part = tuple[str, str, int]
"""Of a prompt: the role, then `text`, `audio` or `image`, then the position among the texts or the media."""
RowKey = tuple[str, str, str]


class _Pool(dict[str, int]):
    """Numbers each distinct string, so that the page holds it once."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def browser_data(runs: Sequence[Run], names: Sequence[str]) -> dict[str, Iterable[object]]:
    words, texts, media = _Pool(), _Pool(), _Pool()
    prompts = _gather_prompts(runs, texts, media)
    prompt_index = {key: index for index, key in enumerate(prompts)}
    replies: list[list[Any]] = []
    for index, run in enumerate(runs):
        infos, asking = {info.name: info for info in run.plan.tasks}, _asking(run)
        for result in run.results:
            # A grade is no answer, and the verdict already gives it.
            answer = None if infos[result.task].kind == "graded" else result.prediction
            short = (result.task, result.id, result.group_id, result.facet, _outcome(infos[result.task], result))
            long = (result.reasoning, result.completion, result.verdict, result.error)
            replies.append(
                [
                    prompt_index.get((asking, result.task, result.id)),
                    index,
                    result.rollout,
                    None if result.reward is None else round(result.reward, 3),
                    *(None if word is None else words[word] for word in (*short, result.target, answer)),
                    *(texts[text] if text else None for text in long),
                ]
            )
    # Rows with their media come first, and the runs' replies to one row stand together.
    replies.sort(key=lambda reply: (reply[0] is None, reply[0] or 0, reply[4:6], reply[1:3]))
    limit = _text_limit([len(text) for text in texts])
    return {
        "runs": [{"name": name, "hasData": bool(run.tasks)} for run, name in zip(runs, names, strict=True)],
        "words": list(words),
        "texts": (_shorten(text, limit) for text in texts),
        "media": list(media),
        "prompts": list(prompts.values()),
        "replies": replies,
    }


def _outcome(info: TaskInfo, result: Result) -> str:
    if result.status != "ok":
        return result.status.replace("_", " ")
    if info.kind == "graded" and result.prediction == info.labels[-1]:
        return "not attempted"
    return "right" if is_right(info, result) else "wrong"


def _gather_prompts(runs: Sequence[Run], texts: _Pool, media: _Pool) -> dict[RowKey, list[Part]]:
    """The tasks take turns, so that each gets its share of the media. Past the budget, prompts keep their words."""
    queues = [list(_asked(run, task)) for run in runs for task in run.tasks]
    prompts: dict[RowKey, list[Part]] = {}
    words_only: dict[RowKey, list[Part]] = {}
    closed: set[Task] = set()
    spent = rows_with_media = 0
    for key, task, example in interleave(queues):
        if key in prompts:
            continue
        parts = [] if task in closed else _readable_parts(task, example)
        added = sum(map(len, {content for _, kind, content in parts if kind != "text" and content not in media}))
        if added and (spent + added > MEDIA_BUDGET or rows_with_media == MAX_ROWS_WITH_MEDIA):
            closed.add(task)
        if task not in closed:
            spent, rows_with_media = spent + added, rows_with_media + bool(added)
            prompts[key] = [(role, kind, (texts if kind == "text" else media)[value]) for role, kind, value in parts]
        elif isinstance(task, ScoredTask):
            words_only[key] = [("without its media, to keep this page small", "text", texts[task.prompt_text(example)])]
    return prompts | {key: parts for key, parts in words_only.items() if key not in prompts}


def _readable_parts(task: Task, example: Example) -> list[tuple[str, str, str]]:
    try:
        return list(_parts(task.messages(example)))
    except (OpenFarmError, OSError) as error:
        return [("missing", "text", f"The prompt cannot be shown: {error}")]


def _asked(run: Run, task: Task) -> Iterator[tuple[RowKey, Task, Example]]:
    ids, asking = {result.id for result in run.results if result.task == task.info.name}, _asking(run)
    for example in task.examples():
        if example.id in ids:
            yield (asking, task.info.name, example.id), task, example


def _asking(run: Run) -> str:
    """Equal for runs that sent the same prompts. The hash covers the words; arguments and data decide the media."""
    return repr((run.plan.prompts_sha256, run.plan.settings.env_args, run.plan.tasks))


def _parts(messages: Sequence[Message]) -> Iterator[tuple[str, str, str]]:
    for message in messages:
        role = message["role"]
        for part in parts_of(message):
            if part["type"] == "input_audio":
                yield role, "audio", _compact_clip(part["input_audio"]["data"])
            elif part["type"] == "image_url":
                yield role, "image", _compact_picture(part["image_url"]["url"])
            else:
                yield role, "text", part["text"]


def _compact_clip(wav: str) -> str:
    """FLAC holds the very samples that the model was sent, and padding takes no room in it."""
    samples, rate = sf.read(io.BytesIO(base64.b64decode(wav)), dtype="int16")
    flac = io.BytesIO()
    try:
        sf.write(flac, samples, rate, format="FLAC")
    except sf.LibsndfileError:  # a sample rate that FLAC does not have
        return f"data:audio/wav;base64,{wav}"
    return f"data:audio/flac;base64,{base64.b64encode(flac.getvalue()).decode()}"


def _compact_picture(url: str) -> str:
    picture = decode_image(base64.b64decode(url.partition(",")[2]))
    if max(picture.size) <= _LONGEST_SIDE:
        return url
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(picture, quality=85)).decode()}"


def _text_limit(lengths: Sequence[int]) -> int:
    """The greatest length at which the texts, cut to it, fit the budget."""
    limits = range(_SHORTEST_CUT, _LONGEST_TEXT + 1, 50)
    fitting = bisect_right(limits, TEXT_BUDGET, key=lambda limit: sum(min(length, limit) for length in lengths))
    return limits[max(fitting - 1, 0)]


def _shorten(text: str, limit: int) -> str:
    """Keeps both ends, since the answer comes last."""
    if len(text) <= limit + 50:
        return text
    return f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters left out …]\n{text[-limit // 2 :]}"
