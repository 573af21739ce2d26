"""Puts each row on the training or the test side, as the TOML file's `test_groups` asks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, list_some, suggest
from data_contracts.tables.spelling import normalize
from pipelines.intake.group_checks import Groups

Group = tuple[str, Value]
"""Pairs a group column, or the site's, with one of its values."""


@dataclass(frozen=True)
class Choice:
    sides: Sequence[str | None]
    sites: Sequence[str] = ()
    """Lists the test side's sites, if it was chosen by site alone."""
    warnings: Sequence[str] = ()


def choose_sides(
    wanted: Sequence[str], groups: Groups, site: Groups, recordings: Sequence[Value], toml: Path
) -> Choice:
    """Return each row's side. `recordings` names the recording of each row that is cut from one.

    `site` holds the site's column, unless that is a group. A site can be chosen, but it links no rows.
    """
    chosen = _find_chosen(wanted, groups, site, toml)
    sites = sorted(str(name) for _, name in chosen) if all(column in site for column, _ in chosen) else []
    return Choice(_sides(chosen, groups, site, recordings, toml), sites, list(_namesake_warnings(wanted, chosen, site)))


def _sides(chosen: Set[Group], groups: Groups, site: Groups, recordings: Sequence[Value], toml: Path) -> list[str]:
    columns = {column for column, _ in chosen}
    named = {**groups, **{column: values for column, values in site.items() if column in columns}}
    of_row = [
        [(column, value) for column, value in zip([*named, "recording"], values, strict=True) if value]
        for values in zip(*named.values(), recordings, strict=True)
    ]
    rows_of = defaultdict(list)
    for index, row_groups in enumerate(of_row):
        for group in row_groups:
            rows_of[group].append(index)

    # The animals of a chosen farm go with it, even on rows that give no farm.
    animal = next(iter(groups))
    chosen_rows = {at for group in chosen if group[0] in groups for at in rows_of[group]}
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
                    + _other_remedy(column, link, groups)
                )
            test.add(at)
            waiting += [other for other in of_row[at] if other not in reached]
            reached.update(of_row[at])
    if all(at in test for at, name in enumerate(groups[animal]) if name):
        raise OpenFarmError(f"{toml}: test_groups leaves no row to train on. Take some of them out.")
    return ["test" if at in test else "train" for at in range(len(of_row))]


def _other_remedy(column: str, link: str, groups: Groups) -> str:
    if link not in groups:
        return "."
    if column in groups:
        return f", or take {link} out of groups."
    return f', or if each {column} has its own {link} of that name, write ["{column}", "{link}"] in groups.'


def _by_name(groups: Groups) -> dict[str, list[Group]]:
    known: dict[str, list[Group]] = defaultdict(list)
    for column, values in groups.items():
        for value in set(values) - {None}:
            known[normalize(str(value))].append((column, value))
            known[normalize(f"{column}={value}")].append((column, value))
    return known


def _namesake_warnings(wanted: Sequence[str], chosen: Set[Group], site: Groups) -> Iterator[str]:
    """Warn of a name that was taken for a group's, though a site has it too."""
    sites = _by_name(site)
    for column, value in sorted(
        {group for name in wanted for group in sites.get(normalize(name), ())} - chosen, key=str
    ):
        yield f'{value}, of test_groups, is taken for a group. If you mean the site, write "{column}={value}".'


def _find_chosen(wanted: Sequence[str], groups: Groups, site: Groups, toml: Path) -> set[Group]:
    """Return the groups or sites that `test_groups` names. Sites count only if the groups lack one of the names."""
    if not _by_name(groups).keys() >= set(map(normalize, wanted)):
        groups = {**groups, **site}
    known = _by_name(groups)
    if strange := [name for name in wanted if normalize(name) not in known]:
        values = sorted({str(value) for cells in groups.values() for value in cells if value})
        advice = suggest(strange[0], values) if values else "Those columns are blank."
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
