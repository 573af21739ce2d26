"""Brings all pictures of more than 8 bits to one scale, so that a grey level means the same in each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_contracts.contract import Value
from data_contracts.media.findings import Finding
from data_contracts.support.files import sha256
from pipelines.core.cache import Notes
from pipelines.stages.media.dispatch import Dispatcher, MediaResult
from pipelines.stages.media.worker import MediaInput

_FEW_LEVELS = 8


def on_shared_scale(
    inputs: Sequence[MediaInput], results: Mapping[str, MediaResult], workers: Dispatcher
) -> tuple[dict[str, MediaResult], list[str], dict[str, Value]]:
    """Return new results for those pictures, by their inputs' keys, and what the card and the recipe must say."""
    deep = {each.key: each for each in inputs if results[each.key].notes.value_range}
    ranges = {key: value_range for key in deep if (value_range := results[key].notes.value_range)}
    if not deep:
        return {}, [], {}
    low, lowest = min((ranges[key][0], each.media.name) for key, each in deep.items())
    high, highest = max((ranges[key][1], each.media.name) for key, each in deep.items())
    scaled = {key: replace(each, key=sha256(f"{key} {low} {high}"), scale=(low, high)) for key, each in deep.items()}
    shown = workers.results(scaled.values())

    changed = {}
    for key, (darkest, brightest) in ranges.items():
        changed[key] = shown[scaled[key].key]
        if brightest > darkest and (levels := 255 * (brightest - darkest) / (high - low)) < _FEW_LEVELS:
            changed[key] = replace(changed[key], notes=Notes(findings=(Finding.FEW_LEVELS.name,)))
            if levels < 1:
                detail = (
                    f"its values, {darkest:g} to {brightest:g}, would be flat on the scale from {low:g} in {lowest} "
                    f"to {high:g} in {highest}: save all pictures in one unit"
                )
                changed[key] = MediaResult(failure=("undecodable", detail))
    limit = (
        f"Pictures of more than 8 bits were brought to 8 on one linear scale for the whole dataset: {low:g} in the "
        f"files' own unit is black, and {high:g} is white. Pixels without a value are black."
    )
    return changed, [limit], {"black_value": low, "white_value": high}
