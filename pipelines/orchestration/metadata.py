"""What the UI shows of each asset. Whether the data is synthetic always comes first."""

import base64
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from data_contracts.errors import list_some
from data_contracts.releases.release import Release
from pipelines.core.draft import Draft
from pipelines.core.home import Home
from pipelines.orchestration.messages import in_ui_terms
from pipelines.orchestration.scores import MODEL, Scored
from pipelines.stages.records import Parsed
from pipelines.stages.release import overview
from pipelines.stages.release.make_release import Released
from pipelines.stages.release.markdown import table
from pipelines.stages.source import SourceFiles

markdown = dg.MetadataValue.md
_SYNTHETIC = "SYNTHETIC: generated to try the pipeline, and says nothing about animals"
_METRICS = ("balanced_accuracy", "group_balanced_accuracy", "within_site")


def of_source(name: str, files: SourceFiles) -> dict[str, Any]:
    return {
        **({"data": _SYNTHETIC} if files.synthetic else {}),
        **_warnings(name, files.warnings),
        "files": len(files.members),
        "check": in_ui_terms(files.check, name),
    }


def of_records(parsed: Parsed) -> dict[str, Any]:
    task = parsed.draft.contract.main_task
    labels = Counter(task.label_of(record.values) for record in parsed.records)
    return {
        **_of_any_draft(parsed.draft),
        "dagster/row_count": len(parsed.records),
        "groups": len({record.groups[-1] for record in parsed.records}),
        "classes": markdown(table(["Class", "Rows"], ([label, labels[label]] for label in task.labels))),
        "dropped": markdown(overview.drops_table(parsed.draft)),
    }


def of_media(draft: Draft, decoded: int, home: Home) -> dict[str, Any]:
    return {
        **_of_any_draft(draft),
        "dagster/row_count": len(draft.items),
        "decoded": decoded,
        "dropped": markdown(overview.drops_table(draft)),
        **_preview(draft, home),
    }


def of_splits(draft: Draft, extended: str | None) -> dict[str, Any]:
    return {**_of_any_draft(draft), "extends": extended or "Nothing", **_split_tables(draft)}


def of_release(draft: Draft, made: Released) -> dict[str, Any]:
    return {
        **_of_any_draft(draft),
        **_warnings(draft.contract.name, [*made.warnings, *draft.warnings]),
        "release": made.release_id,
        "pinned": made.is_pinned,
        "changed_side": list_some(made.moved, limit=200) or "Nothing",
        **_split_tables(draft),
    }


def of_scores(release: Release, scored: Scored) -> dict[str, Any]:
    shown: dict[str, Any] = {"data": _status(release)}
    for name, task in scored.tasks.items():
        prefix = f"{name} " if len(scored.tasks) > 1 else ""
        ladder = [
            dg.TableRecord({"held_out": rung, "balanced_accuracy": _percent(score, task["ladder_intervals"].get(rung))})
            for rung, score in (task["ladder"] or {}).items()
        ]
        chance = f"; chance is {task['chance']:.1%}" if task["chance"] else ""
        entries = {
            "score": f"{_score(task, 'balanced_accuracy')} balanced accuracy{chance}",
            "shortcut": task["shortcut_sentence"],
            **_warnings(release.contract.name, task["warnings"]),
            "table": _scores_table(task),
            "ladder": ladder and dg.MetadataValue.table(ladder),
        }
        shown |= {prefix + key: value for key, value in entries.items() if value}
        shown[f"{prefix}balanced_accuracy"] = task["balanced_accuracy"]  # Dagster plots numbers from run to run
    # Indented, it is a block of code whatever it holds.
    return shown | {"printed": markdown(textwrap.indent(scored.printed, "    ")), "release": release.release_id}


def of_published(release: Release, repo: str, commit: str, outcome: str) -> dict[str, Any]:
    return {"data": _status(release), "repo": repo, "commit": commit, "release": release.release_id, "outcome": outcome}


def _status(release: Release) -> str:
    assert release.manifest is not None
    return _SYNTHETIC if release.synthetic else release.manifest.source.status


def _of_any_draft(draft: Draft) -> dict[str, Any]:
    status = _SYNTHETIC if draft.source.synthetic else draft.source.status
    return {"data": status, **_warnings(draft.contract.name, draft.warnings)}


def _warnings(name: str, warnings: Sequence[str]) -> dict[str, str]:
    return {f"warning_{number}": in_ui_terms(warning, name) for number, warning in enumerate(warnings, 1)}


def _split_tables(draft: Draft) -> dict[str, Any]:
    return {
        "splits": markdown(overview.splits_table(draft)),
        "folds": markdown(overview.folds_table(draft)),
        "groups": markdown(overview.groups_table(draft)),
        "dropped": markdown(overview.drops_table(draft)),
        "near_copy_pairs": len(draft.near_copies.pairs),
        "recipe": draft.recipe,
    }


def _scores_table(task: Mapping[str, Any]) -> dg.TableMetadataValue:
    metrics = [metric for metric in _METRICS if task.get(metric) is not None]
    # The baseline `features` is the model itself.
    rows = {MODEL: task} | {name: scores for name, scores in task["baselines"].items() if name != "features"}
    return dg.MetadataValue.table(
        [
            dg.TableRecord({"model": name, **{metric: _score(scores, metric) for metric in metrics}})
            for name, scores in rows.items()
        ]
    )


def _score(scores: Mapping[str, Any], metric: str) -> str:
    return "undefined" if scores[metric] is None else _percent(scores[metric], scores["intervals"].get(metric))


def _percent(score: float, interval: Sequence[float] | None) -> str:
    return f"{score:.1%}" + (f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else "")


def _preview(draft: Draft, home: Home) -> dict[str, Any]:
    if draft.contract.medium == "table":
        return {}
    from data_contracts.media.images import decode_image, encode_jpeg

    column = draft.contract.media_columns[-1]
    picture = decode_image(home.cache.require(draft.items[0].cache_key).media[column])
    picture.thumbnail((512, 512))
    encoded = base64.b64encode(encode_jpeg(picture)).decode()
    return {f"sample_{column}": markdown(f"![{column}](data:image/jpeg;base64,{encoded})")}
