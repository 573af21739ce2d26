"""What a build keeps of the release that it extends."""

from dataclasses import dataclass, field
from pathlib import Path

from data_contracts.contract import raw_split_of
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.references import open_release
from data_contracts.tables.spelling import normalize
from pipelines.core.draft import Draft
from pipelines.core.home import Home


@dataclass(frozen=True)
class Extended:
    """By the source's name for a group. Empty for a build that extends nothing."""

    sides: dict[str, str] = field(default_factory=dict)
    folds: dict[str, int] = field(default_factory=dict)


def read_extended(reference: str, draft: Draft, *, home: Home | None = None, lock_path: Path | None = None) -> Extended:
    """A group that was respelt or renamed keeps its side and fold too."""
    earlier = open_release(
        reference, sample=draft.source.synthetic, home=home.root if home else None, lock_path=lock_path
    )
    if earlier.manifest is None or earlier.contract.name != draft.contract.name:
        raise OpenFarmError(
            f"{reference} is not a release of {draft.contract.name} with a manifest. Extend one that is."
        )
    sides, folds = dict(earlier.manifest.sides), dict(earlier.manifest.folds)
    names = {name for item in draft.items for name in item.groups}
    if gone := {normalize(name): name for name in sides if name not in names}:
        respelt = {name: gone[normalize(name)] for name in names - sides.keys() if normalize(name) in gone}
        sides |= {name: sides[old] for name, old in respelt.items()}
        folds |= {name: folds[old] for name, old in respelt.items() if old in folds}
        # A row's id comes from its file, and so outlives the name of its group.
        if unknown := [item for item in draft.items if not item.side and sides.keys().isdisjoint(item.groups)]:
            rows = {side: earlier.rows(raw_split_of(side)) for side in ("train", "test")}
            row_sides = {row.id: side for side in rows for row in rows[side]}
            row_folds = {
                row.id: number for row in rows["train"] if isinstance(number := row.values.get("fold_id"), int)
            }
            folds |= {item.groups[0]: row_folds[item.id] for item in unknown if item.id in row_folds}
            found = {(item.groups[0], row_sides[item.id]) for item in unknown if item.id in row_sides}
            if torn := sorted(name for name, side in found if side == "train" and (name, "test") in found):
                raise OpenFarmError(
                    f"{list_some(torn)} now holds rows of both sides of {reference}. Remove those of one side, "
                    "or build without --extend."
                )
            sides |= dict(found)
    if names.isdisjoint(sides):
        raise OpenFarmError(f"No group of {reference} is in this build. If the group columns were renamed, undo that.")
    return Extended(sides, folds)
