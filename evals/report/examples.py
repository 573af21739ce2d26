"""Gathers the data for the page's browser of examples. Every reply is listed, but text and media have a budget."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from data_contracts.support.nouns import as_noun
from evals.report.boards import Board
from evals.report.breakdown import NO_VALUE
from evals.report.columns import find_column, values_of
from evals.report.entries import Entry
from evals.report.exhibits import CardPart, exhibit, exhibit_without_media
from evals.runs.results import Result
from evals.tasks.sampling import interleave, storage_order
from evals.tasks.task import TaskInfo

MEDIA_BUDGET = 32_000_000
"""Clips and pictures may take this many bytes of the page."""
MAX_ROWS_WITH_MEDIA = 500
TEXT_BUDGET = 16_000_000
"""Prompts, replies and verdicts may take this many characters."""
_SHORTEST_CUT, _LONGEST_TEXT = 300, 20_000
_SMALLEST_BATCH = 8

OUTCOMES = RIGHT, WRONG, TOO_LOW, TOO_HIGH, NOT_ATTEMPTED, NOT_SCORED = (
    "right",
    "wrong",
    "too low",
    "too high",
    "not attempted",
    "not scored",
)

PooledPart = tuple[str, int, str]
"""This is a part whose content is replaced by its position among the texts or the media."""
RowKey = tuple[str, str]


class _Pool(dict[str, int]):
    """Numbers each distinct string, so that the page holds it once."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def browser_data(boards: Sequence[Board], by: Sequence[str]) -> dict[str, Iterable[object]]:
    words, texts, media = _Pool(), _Pool(), _Pool()
    entries = [(board, entry) for board in boards for entry in board.entries]
    prompts = _gather_exhibits([entry for _, entry in entries], texts, media)
    prompt_index = {key: index for index, key in enumerate(prompts)}
    replies: list[list[Any]] = []
    for index, (_, entry) in enumerate(entries):
        asking, facts = _asking(entry), _facts(entry, by)
        for result in entry.results:
            # A grade is no answer, and the verdict already gives it.
            answer = None if entry.info.label_kind.is_free_text else result.prediction
            if answer and entry.info.label_kind.is_measurement:
                answer = f"{float(answer):.6g}"
            short = (result.id, result.group_id, result.facet, outcome(entry.info, result), result.status)
            short_too = (
                result.target,
                answer,
                result.site,
                *facts.get(result.id, (result.animal, None, *[None] * len(by))),
            )
            long = (result.reasoning, result.completion, result.verdict, result.error)
            replies.append(
                [
                    prompt_index.get((asking, result.id)),
                    index,
                    result.rollout,
                    None if result.reward is None else round(result.reward, 3),
                    *(None if word is None else words[word] for word in (*short, *short_too)),
                    *(texts[text] if text else None for text in long),
                ]
            )
    # Rows with their media come first, and the runs' replies to one row stand together.
    replies.sort(key=lambda reply: (reply[0] is None, reply[0] or 0, reply[4], reply[1:3]))
    limit = _text_limit([len(text) for text in texts])
    return {
        "runs": [
            {"run": entry.name, "task": board.title, "hasData": bool(entry.task), "isChat": entry.kind == "chat"}
            | {name: as_noun(unit or name) for name, unit in _units(entry.info).items()}
            for board, entry in entries
        ],
        "words": list(words),
        "texts": (_shorten(text, limit) for text in texts),
        "media": list(media),
        "prompts": list(prompts.values()),
        "replies": replies,
    }


def outcome(info: TaskInfo, result: Result) -> str:
    """Return the one of `OUTCOMES` that a result counts as."""
    if not result.scored:
        return NOT_SCORED
    answer = result.prediction if result.status == "ok" else None
    if not info.label_kind.has_classes and answer in (None, *info.labels[-1:]):
        return NOT_ATTEMPTED
    if answer and info.label_kind.is_measurement and (error := float(answer) - float(result.target)):
        return TOO_HIGH if error > 0 else TOO_LOW
    return RIGHT if answer == info.label_kind.right_answer(result.target) else WRONG


def _units(info: TaskInfo) -> dict[str, str | None]:
    return {"animal": info.animal_unit, "group": info.group_unit, "site": info.site_unit}


def _facts(entry: Entry, by: Sequence[str]) -> dict[str, tuple[str | None, ...]]:
    """Return each row's animal, source file and values of `by`. They are for the reader, and reach no model."""
    tables = [values_of(entry, column) if (column := find_column(entry, asked)) else None for asked in by]
    return {
        id: (
            example.animal,
            str(example.info.get("source_path") or "") or None,
            *(None if values is None else values.get(id, NO_VALUE) for values in tables),
        )
        for id, example in entry.examples.items()
    }


def _in_order_of_interest(entry: Entry) -> list[str]:
    """Order the rows so that the first ones come from every group, and are wrong answers as often as right ones."""
    is_right = {result.id: outcome(entry.info, result) == RIGHT for result in entry.results}
    queues: dict[bool, dict[str, list[str]]] = {False: defaultdict(list), True: defaultdict(list)}
    for id, example in entry.examples.items():
        queues[is_right[id]][example.group_id].append(id)
    return list(interleave([list(interleave(list(by_group.values()))) for by_group in queues.values()]))


def _gather_exhibits(entries: Sequence[Entry], texts: _Pool, media: _Pool) -> dict[RowKey, list[PooledPart]]:
    """Gather what each row's card shows. Runs take turns at the media budget, and later rows keep only their text."""

    def pooled(parts: list[CardPart]) -> list[PooledPart]:
        return [(part.kind, (media if part.is_media else texts)[part.content], part.role) for part in parts]

    # Runs that were given the same share their exhibits.
    askings = {entry: _asking(entry) for entry in entries}
    queues = [[((askings[entry], id), entry) for id in _in_order_of_interest(entry)] for entry in entries]
    waiting = iter(dict(interleave(queues)).items())
    whole: dict[RowKey, list[PooledPart]] = {}
    words_only: dict[RowKey, list[PooledPart]] = {}
    closed: set[str] = set()
    rows_with_media: set[tuple[str, str]] = set()
    spent = room = 0
    while batch := list(islice(waiting, _SMALLEST_BATCH + room)):
        # Media is read quickest in the order in which it is stored, so as many rows as should fit are read together.
        as_stored = sorted(batch, key=lambda item: (storage_order(item[1].examples[item[0][1]]), item[0][1]))
        exhibits = {key: exhibit(entry, key[1]) for key, entry in as_stored if key[0] not in closed}
        for key, entry in batch:
            asking, row_id = key
            parts, row = exhibits.get(key, []), (entry.info.dataset.identity, row_id)
            added = sum(len(part.content) for part in parts if part.is_media and part.content not in media)
            is_full = row not in rows_with_media and len(rows_with_media) == MAX_ROWS_WITH_MEDIA
            if added and (spent + added > MEDIA_BUDGET or is_full):
                closed.add(asking)
            if asking in closed:
                words_only[key] = pooled(exhibit_without_media(entry, row_id))
            else:
                spent, whole[key] = spent + added, pooled(parts)
                rows_with_media.update([row] * bool(added))
        used = max(spent / MEDIA_BUDGET, len(rows_with_media) / MAX_ROWS_WITH_MEDIA)
        room = int(len(whole) * (1 - used) / used) if used else 0
    return whole | words_only


def _asking(entry: Entry) -> str:
    """Return a key that is equal for runs that were given the same prompts and media."""
    plan = entry.run.plan
    model = "chat" if entry.kind == "chat" else (entry.model, plan.settings.predictions, plan.settings.embeddings)
    return repr((model, plan.prompts_sha256, plan.settings.env_args, entry.info))


def _text_limit(lengths: Sequence[int]) -> int:
    """Return the greatest length to which all texts can be cut and still fit the budget."""
    limits = range(_SHORTEST_CUT, _LONGEST_TEXT + 1, 50)
    fitting = bisect_right(limits, TEXT_BUDGET, key=lambda limit: sum(min(length, limit) for length in lengths))
    return limits[max(fitting - 1, 0)]


def _shorten(text: str, limit: int) -> str:
    """Cut the middle out of a long text. The end is kept because the answer comes last."""
    if len(text) <= limit + 50:
        return text
    return f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters left out …]\n{text[-limit // 2 :]}"
