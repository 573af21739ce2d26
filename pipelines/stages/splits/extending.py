"""The sides that a build takes over from the release that it extends."""

from data_contracts.contract import raw_split_of
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.references import open_release
from data_contracts.tables.spelling import fold
from pipelines.core.draft import Draft


def sides_to_keep(reference: str, draft: Draft) -> dict[str, str]:
    """By group. One that was respelt or renamed keeps its side too."""
    earlier = open_release(reference, sample=draft.source.synthetic)
    if earlier.manifest is None or earlier.contract.name != draft.contract.name:
        raise OpenFarmError(
            f"{reference} is not a release of {draft.contract.name} with a manifest. Extend one that is."
        )
    sides = dict(earlier.manifest.sides)
    names = {name for item in draft.items for name in item.groups}
    if gone := {fold(name): side for name, side in sides.items() if name not in names}:
        sides |= {name: gone[fold(name)] for name in names - sides.keys() if fold(name) in gone}
        # A row's id comes from its file, and so outlives the name of its group.
        if unknown := [item for item in draft.items if not item.side and sides.keys().isdisjoint(item.groups)]:
            row_sides = {row.id: side for side in ("train", "test") for row in earlier.rows(raw_split_of(side))}
            found = {(item.groups[0], row_sides[item.id]) for item in unknown if item.id in row_sides}
            if torn := sorted(name for name, side in found if side == "train" and (name, "test") in found):
                raise OpenFarmError(
                    f"{list_some(torn)} now holds rows of both sides of {reference}. Remove those of one side, "
                    "or build without --extend."
                )
            sides |= dict(found)
    if names.isdisjoint(sides):
        raise OpenFarmError(f"No group of {reference} is in this build. If the group columns were renamed, undo that.")
    return sides
