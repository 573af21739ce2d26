"""Puts each row on the training or the test side, as the TOML file's `test_groups` asks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.tables.spelling import normalize

Group = tuple[str, Value]
"""Pairs a group column with one of its values."""


def chosen_sides(
    wanted: Sequence[str], groups: Mapping[str, Sequence[Value]], recordings: Sequence[str | None], toml: Path
) -> list[str]:
    """Return each row's side. `recordings` names the recording of each row that is cut from one."""
    chosen = _find_groups(wanted, groups, toml)
    of_row = [
        [(column, value) for column, value in zip([*groups, "recording"], values, strict=True) if value]
        for values in zip(*groups.values(), recordings, strict=True)
    ]
    rows_of = defaultdict(list)
    for index, row_groups in enumerate(of_row):
        for group in row_groups:
            rows_of[group].append(index)

    # The animals of a chosen farm go with it, even on rows that give no farm.
    animal, columns = next(iter(groups)), {column for column, _ in chosen}
    chosen_rows = {at for group in chosen for at in rows_of[group]}
    asked_for = chosen | {group for at in chosen_rows for group in of_row[at] if group[0] == animal}
    reached, waiting, test = set(chosen), sorted(chosen, key=str), set()
    for group in waiting:
        for at in rows_of[group]:
            unasked = [other for other in of_row[at] if other[0] in columns]
            if unasked and asked_for.isdisjoint(of_row[at]):
                (column, value), (link, shared) = unasked[0], group
                raise OpenFarmError(
                    f"{toml}: {column} {value} is not in test_groups, but shares {link} {shared} with the test side, "
                    f"so that {link} would be on both sides. Add {value} to test_groups"
                    + (f", or take {link} out of groups." if link in groups else ".")
                )
            test.add(at)
            waiting += [other for other in of_row[at] if other not in reached]
            reached.update(of_row[at])
    if all(at in test for at, name in enumerate(groups[animal]) if name):
        raise OpenFarmError(f"{toml}: test_groups leaves no row to train on. Take some of them out.")
    return ["test" if at in test else "train" for at in range(len(of_row))]


def _find_groups(wanted: Sequence[str], groups: Mapping[str, Sequence[Value]], toml: Path) -> set[Group]:
    known: dict[str, list[Group]] = defaultdict(list)
    for column, values in groups.items():
        for value in set(values) - {None}:
            known[normalize(str(value))].append((column, value))
            known[normalize(f"{column}={value}")].append((column, value))
    if strange := [name for name in wanted if normalize(name) not in known]:
        values = sorted({str(value) for cells in groups.values() for value in cells if value})
        advice = suggest(strange[0], values)
        advice = advice if len(advice) < 300 else f"They hold {list_some(values)}."
        raise OpenFarmError(
            f"{toml}: no row has {list_some(map(repr, strange))}, of test_groups, in {' or '.join(groups)}. {advice}"
        )
    options = [known[normalize(name)] for name in wanted]
    holding_all = [column for column in groups if all(column in dict(matches) for matches in options)]
    if len(holding_all) == 1:
        options = [[group for group in matches if group[0] in holding_all] for matches in options]
    if doubtful := [matches for matches in options if len(matches) > 1]:
        names = " or ".join(f'"{column}={value}"' for column, value in doubtful[0])
        raise OpenFarmError(f"{toml}: {doubtful[0][0][1]}, of test_groups, is in several columns. Write {names}.")
    return {matches[0] for matches in options}
