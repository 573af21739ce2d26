"""A draft as JSON Lines, one item to a line. As one document, reading it would take several times its own memory."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import TypeAdapter

from pipelines.core.draft import Draft, Item

# The draft without its items, the number of those, and the number in each split.
_HEADER = TypeAdapter(tuple[Draft, int, dict[str, int]])
_ITEM = TypeAdapter(Item)


def draft_lines(draft: Draft) -> Iterator[bytes]:
    counts = {split: len(items) for split, items in draft.splits.items()}
    yield _HEADER.dump_json((replace(draft, items=[], splits={}), len(draft.items), counts)) + b"\n"
    for items in (draft.items, *draft.splits.values()):
        yield from (_ITEM.dump_json(item) + b"\n" for item in items)


def read_draft(lines: Iterator[bytes]) -> Draft:
    """Raises a `ValidationError` if a line is damaged or missing."""
    by_id: dict[str, Item] = {}

    def read(count: int) -> list[Item]:
        items = (_ITEM.validate_json(next(lines, b"")) for _ in range(count))
        # An item that is in two splits is held once.
        return [first if (first := by_id.setdefault(item.id, item)) == item else item for item in items]

    draft, count, counts = _HEADER.validate_json(next(lines, b""))
    return replace(draft, items=read(count), splits={split: read(count) for split, count in counts.items()})
