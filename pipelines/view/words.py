"""Finds the dataset's own words for its groups, animals and sites, such as "owner", "cat" and "recording team"."""

from collections.abc import Sequence

from data_contracts.contract import UNIDENTIFIED, Contract
from data_contracts.support.nouns import as_noun
from pipelines.view.rows import PlacedRow, as_text, identified_groups


def nouns_of(contract: Contract, rows: Sequence[PlacedRow]) -> dict[str, str]:
    """Return the noun for `split`, `fold` and `group`, and for `site` and `animal` if the release has them.

    Animals are left out where each is a group of its own, since the groups then list them.
    """
    groups = identified_groups(rows)
    # A user's dataset names each group `column=value`, after the widest of its group columns.
    widest = (name for name in contract.group_unit.split(" or ") if all(g.startswith(f"{name}=") for g in groups))
    nouns = {"split": "split", "fold": "fold", "group": _as_noun(next(widest, contract.group_unit))}
    if contract.site:
        nouns["site"] = _as_noun(contract.site)
    if column := contract.animal_column:
        identified = (placed.row for placed in rows if placed.side != UNIDENTIFIED)
        if len({(row.group_id, row.values.get(column)) for row in identified}) > len(groups):
            nouns["animal"] = _as_noun(column)
            if nouns["animal"] in nouns["group"].split(" or "):
                nouns["group"] = "group"
    return nouns


def _as_noun(name: str) -> str:
    return as_noun(as_text(name))
