"""What the UI shows of each asset."""

import base64
from collections import Counter
from typing import Any

import dagster as dg

from pipelines.core.draft import Draft
from pipelines.core.home import Home
from pipelines.stages.records import Parsed
from pipelines.stages.release import overview
from pipelines.stages.release.markdown import table

markdown = dg.MetadataValue.md


def of_records(parsed: Parsed) -> dict[str, Any]:
    task = parsed.draft.contract.main_task
    labels = Counter(task.label_of(record.values) for record in parsed.records)
    return {
        "dagster/row_count": len(parsed.records),
        "groups": len({record.groups[-1] for record in parsed.records}),
        "classes": markdown(table(["Class", "Rows"], ([label, labels[label]] for label in task.labels))),
        **_of_any_draft(parsed.draft),
    }


def of_media(draft: Draft, decoded: int, home: Home) -> dict[str, Any]:
    return {"dagster/row_count": len(draft.items), "decoded": decoded, **_of_any_draft(draft), **_preview(draft, home)}


def of_splits(draft: Draft) -> dict[str, Any]:
    return {
        "splits": markdown(overview.splits_table(draft)),
        "folds": markdown(overview.folds_table(draft)),
        "groups": markdown(overview.groups_table(draft)),
        "near_copy_pairs": len(draft.near_copies.pairs),
        "recipe": draft.recipe,
        **_of_any_draft(draft),
    }


def _of_any_draft(draft: Draft) -> dict[str, Any]:
    return {"data": draft.source.status, "dropped": markdown(overview.drops_table(draft))}


def _preview(draft: Draft, home: Home) -> dict[str, Any]:
    if draft.contract.medium == "table":
        return {}
    from data_contracts.media.images import decode_image, encode_jpeg

    column = draft.contract.media_columns[-1]
    picture = decode_image(home.cache.require(draft.items[0].cache_key).media[column])
    picture.thumbnail((512, 512))
    encoded = base64.b64encode(encode_jpeg(picture)).decode()
    return {f"sample_{column}": markdown(f"![{column}](data:image/jpeg;base64,{encoded})")}
