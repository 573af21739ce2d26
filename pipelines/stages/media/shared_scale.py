"""One scale for all deep pictures of a dataset, so that a grey level means the same in each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_contracts.media.findings import Finding
from data_contracts.support.files import sha256
from pipelines.stages.media.dispatch import Dispatcher, Result
from pipelines.stages.media.notes import Notes
from pipelines.stages.media.worker import MediaInput

_FEW_LEVELS = 8


def on_shared_scale(
    inputs: Sequence[MediaInput], results: Mapping[str, Result], workers: Dispatcher
) -> tuple[dict[str, Result], list[str]]:
    """New results for the deep pictures, by their first keys, and what the card must say."""
    deep = {each.key: (each, own) for each in inputs if (own := results[each.key].notes.own_scale)}
    if not deep:
        return {}, []
    low, lowest = min((own[0], each.media.name) for each, own in deep.values())
    high, highest = max((own[1], each.media.name) for each, own in deep.values())
    scaled = {
        key: replace(each, key=sha256(f"{key} {low} {high}"), scale=(low, high)) for key, (each, _) in deep.items()
    }
    shown = workers.results(scaled.values())

    changed = {}
    for key, (_, (own_low, own_high)) in deep.items():
        changed[key] = shown[scaled[key].key]
        if own_high > own_low and (levels := 255 * (own_high - own_low) / (high - low)) < _FEW_LEVELS:
            changed[key] = replace(changed[key], notes=Notes(findings=[Finding.FEW_LEVELS.name]))
            if levels < 1:
                detail = (
                    f"its values, {own_low:g} to {own_high:g}, would be flat on the scale from {low:g} in {lowest} "
                    f"to {high:g} in {highest}: save all pictures in one unit"
                )
                changed[key] = Result(failure=("undecodable", detail))
    limit = (
        f"Pictures of more than 8 bits were brought to 8 on one linear scale for the whole dataset: {low:g} in the "
        f"files' own unit is black, and {high:g} is white. Pixels without a value are black."
    )
    return changed, [limit]
