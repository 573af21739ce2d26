"""Recognises the rows of an earlier release, whatever their files and animals are called now."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from data_contracts.contract import Medium
from data_contracts.releases.manifest import KnownRow


def same_rows(earlier: Sequence[KnownRow], rows: Sequence[KnownRow], medium: Medium) -> dict[str, KnownRow]:
    """Map the id of each row that is recognised to the first earlier row that fits it."""
    by_id = {row.id: row for row in reversed(earlier)}
    found = {row.id: by_id[row.id] for row in rows if row.id in by_id}
    if medium == "table":
        return _renamed_table_rows(earlier, rows, found) | found
    by_content = {row.content: row for row in reversed(earlier)}
    return found | {row.id: by_content[row.content] for row in rows if row.content in by_content}


def absent_rows(earlier: Sequence[KnownRow], rows: Sequence[KnownRow], medium: Medium) -> list[KnownRow]:
    """Return the earlier rows whose content `rows` lack."""
    if medium == "table":
        present = {row.id for row in same_rows(earlier, rows, medium).values()}
        return [row for row in earlier if row.id not in present]
    present = {row.content for row in rows}
    return [row for row in earlier if row.content not in present]


def _renamed_table_rows(
    earlier: Sequence[KnownRow], rows: Sequence[KnownRow], by_id: dict[str, KnownRow]
) -> dict[str, KnownRow]:
    """Pair rows that came with rows that went.

    Two animals may well have equal values, so that alone is not enough. The values must also be those of one animal
    only, or all the rows of an animal must be, or the row must be at the same place in the table.
    """
    went = [row for row in earlier if row.id not in by_id]
    came = [row for row in rows if row.id not in by_id]

    at_place = {(row.source_path, row.content): row for row in reversed(went)}
    found = {row.id: at_place[place] for row in came if (place := (row.source_path, row.content)) in at_place}

    holders = Counter(content for content, _ in {(row.content, row.animal) for row in earlier})
    waiting = defaultdict(list)
    for row in went:
        if holders[row.content] == 1:
            waiting[row.content].append(row)
    for row in came:
        if equal := waiting.get(row.content):
            found[row.id] = equal.pop() if len(equal) > 1 else equal[0]

    before = _animals_by_content(earlier)
    for contents, animals in _animals_by_content(rows).items():
        if len(animals) == len(before.get(contents, ())) == 1:
            was, now = before[contents][0], animals[0]
            if not any(row.id in by_id for row in (*was, *now)):
                found |= {new.id: old for old, new in zip(was, now, strict=True)}
    return found


def _animals_by_content(rows: Iterable[KnownRow]) -> dict[tuple[str, ...], list[list[KnownRow]]]:
    by_animal = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.content, row.id)):
        by_animal[row.animal].append(row)
    animals = defaultdict(list)
    for animal_rows in by_animal.values():
        animals[tuple(row.content for row in animal_rows)].append(animal_rows)
    return animals
