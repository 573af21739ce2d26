"""Carries the sides and folds of an earlier release over to the build that extends it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from data_contracts.contract import Contract, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.manifest import Drop, KnownRow
from data_contracts.releases.references import open_release
from pipelines.core.cache import Cache
from pipelines.core.draft import Decoded, Item, drop_item
from pipelines.core.home import Home
from pipelines.leakage.history import History, known_row, read_history
from pipelines.leakage.matches import Match, match_rows
from pipelines.leakage.moves import respelt_names
from pipelines.leakage.same_rows import absent_rows


@dataclass(frozen=True)
class Extended:
    """Holds what is known from the release that a build extends. It is empty if the build extends none."""

    sides: dict[str, str] = field(default_factory=dict)
    folds: dict[str, int] = field(default_factory=dict)
    history: History | None = None
    test_ids: frozenset[str] = frozenset()
    matches: dict[str, Match] = field(default_factory=dict)
    """`matched` fills this with the earlier row that each item comes from, by the item's id."""

    @property
    def name(self) -> str | None:
        return f"{self.history.latest.contract.name}@{self.history.latest.release_id}" if self.history else None

    def matched(self, decoded: Decoded, cache: Cache) -> "Extended":
        """Return a copy that knows which earlier row each item comes from."""
        if self.history is None:
            return self
        by_id = {item.id: item for item in sorted(decoded.items, key=lambda item: (item.id, item.source_path))}

        def signature_of(row: KnownRow) -> bytes | None:
            return cache.require(by_id[row.id].cache_key).signature if by_id[row.id].has_signature else None

        matches = match_rows(self.history, _known_rows(by_id.values(), self.history.latest.contract), signature_of)
        if not matches and self.sides.keys().isdisjoint(_group_names(decoded)):
            raise OpenFarmError(
                f"No group of {self.history.latest.location} is in this build. "
                "If the group columns were renamed, undo that."
            )
        return replace(self, matches=matches)

    def changes_side(self, item: Item, side: str) -> bool:
        return item.id in self.matches and self.matches[item.id].changes_side(side)

    def drop_changed_sides(
        self, items: Sequence[Item], item_side: Callable[[Item], str]
    ) -> tuple[list[Item], list[Drop]]:
        moved = {item.id: item for item in items if self.changes_side(item, item_side(item))}
        dropped = [drop_item(item, "changed_side", self.matches[item.id].describe()) for item in moved.values()]
        return [item for item in items if item.id not in moved], dropped

    def earlier_test(self, items: Sequence[Item]) -> dict[str, str]:
        """Map the id of each row of the earlier `test` split to the id of the item that it is now."""
        matches = [(item.id, self.matches[item.id]) for item in items if item.id in self.matches]
        return {
            match.earlier.id: item_id
            for kind in ("near", "same")
            for item_id, match in matches
            if match.kind == kind and match.earlier.id in self.test_ids
        }

    def absent(self, items: Sequence[Item], recipe: Mapping[str, Value]) -> list[KnownRow]:
        """Return the earlier rows that these training and test items lack. `recipe` is how their media was made."""
        if self.history is None:
            return []
        latest = self.history.latest
        rows = absent_rows(self.history.rows, _known_rows(items, latest.contract), latest.contract.medium)
        # The same cut of the same file is still there, though another decoder rounds its samples differently.
        if latest.manifest and all(
            latest.manifest.recipe.get(key) == recipe[key] for key in recipe if key != "version"
        ):
            present = {item.id for item in items}
            rows = [row for row in rows if not (row.id in present and row.release == latest.release_id)]
        return sorted(rows, key=lambda row: (row.id, row.content))

    def warnings(self, splits: Mapping[str, Sequence[Item]]) -> list[str]:
        warnings = list(self.history.warnings) if self.history else []
        in_test = {item.id for item in splits["test"]}
        if left := [now for now in self.earlier_test(splits["test_raw"]).values() if now not in in_test]:
            warnings.append(f"{len(left):,} row(s) left test for the sake of its balance, and are still in test_raw.")
        return warnings


def changed_side_warnings(dropped: Sequence[Drop]) -> list[str]:
    if not dropped:
        return []
    return [
        f"{len(dropped):,} row(s) were left out, as they would change side: "
        f"{list_some(sorted(entry.source_path for entry in dropped))}. If their animal was corrected, then a model "
        "that was trained on one release may know an animal that the other tests on."
    ]


def read_extended(reference: str, decoded: Decoded, home: Home, lock_path: Path) -> Extended:
    """Read the release to extend. A group whose name changed only in case or spacing keeps its side and fold."""
    draft = decoded.draft
    earlier = open_release(reference, sample=draft.source.synthetic, home=home.root, lock_path=lock_path)
    if earlier.manifest is None or earlier.contract.name != draft.contract.name:
        raise OpenFarmError(
            f"{reference} is not a release of {draft.contract.name} with a manifest. Extend one that is."
        )
    history = read_history(earlier, home=home.root, with_commits=True)
    respelt = respelt_names(history.sides, _group_names(decoded))
    return Extended(
        history.sides | {name: history.sides[old] for name, old in respelt.items()},
        history.folds | {name: history.folds[old] for name, old in respelt.items() if old in history.folds},
        history,
        frozenset(row.id for row in earlier.rows("test")),
    )


def _group_names(decoded: Decoded) -> set[str]:
    return {name for names in (*(item.groups for item in decoded.items), *decoded.links) for name in names}


def _known_rows(items: Iterable[Item], contract: Contract) -> list[KnownRow]:
    return [known_row(item.values | {"id": item.id, "source_path": item.source_path}, contract) for item in items]
