"""Makes what the UI shows on each asset's page. Whether the data is synthetic always comes first."""

import base64
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from data_contracts.contract import Value
from data_contracts.errors import list_some
from data_contracts.releases.release import Release
from pipelines.core.draft import Decoded, Divided, Draft
from pipelines.core.home import Home
from pipelines.orchestration.messages import in_ui_terms
from pipelines.orchestration.scores import MODEL, Scored
from pipelines.origins.origin import SourceFiles
from pipelines.stages.records import Parsed
from pipelines.stages.release import overview
from pipelines.stages.release.make_release import Released
from pipelines.stages.release.markdown import escape, table

Metadata = dict[str, dg.MetadataValue[Any] | str | float | dict[str, Value] | None]

markdown = dg.MetadataValue.md
_SYNTHETIC = "SYNTHETIC: generated to try the pipeline, and says nothing about animals"
# At a laptop's width, Dagster shows this much of a value. It wraps text only at the width of the longest path.
_VISIBLE_CHARACTERS = 32
# It shows Markdown of this length in a dialog, which has room for a wide table.
_DIALOG_LENGTH = 1000
_MEANINGS = {
    "constant": "always gives one answer.",
    "conditions": "knows only a clip's length, level and sample rate, or a picture's size.",
    "background": "hears only the quietest parts of a clip.",
    "site": "knows only where a row was recorded.",
    "all_controls": "knows all that the other controls know.",
}


def materialized(data_version: str, shown: Metadata, **stored: Path) -> dg.MaterializeResult[None]:
    paths = {key: dg.MetadataValue.path(path) for key, path in stored.items()}
    return dg.MaterializeResult(data_version=dg.DataVersion(data_version), metadata={**shown, **paths})


def of_source(files: SourceFiles) -> Metadata:
    return {
        **({"data": _sentences(_SYNTHETIC)} if files.synthetic else {}),
        **_warnings(files.warnings),
        "files": len(files.members),
        "check": files.check,
    }


def of_records(parsed: Parsed) -> Metadata:
    task = parsed.draft.contract.main_task
    labels = Counter(task.label_of(record.values) for record in parsed.records)
    return {
        **_of_any_draft(parsed.draft),
        "dagster/row_count": len(parsed.records),
        "groups": len({record.groups[-1] for record in parsed.records}),
        "classes": markdown(table(["Class", "Rows"], ([label, labels[label]] for label in task.labels))),
        "dropped": markdown(overview.drops_table(parsed.draft.dropped)),
    }


def of_media(decoded: Decoded, files_decoded: int, home: Home) -> Metadata:
    return {
        **_of_any_draft(decoded.draft),
        "dagster/row_count": len(decoded.items),
        "decoded": files_decoded,
        "dropped": markdown(overview.drops_table(decoded.draft.dropped)),
        **_preview(decoded, home),
    }


def of_splits(divided: Divided, extended: str | None) -> Metadata:
    return {**_of_any_draft(divided.draft), "extends": extended or "Nothing", **_split_tables(divided)}


def of_release(divided: Divided, made: Released) -> Metadata:
    warnings = [in_ui_terms(warning, divided.contract.name) for warning in made.warnings]
    return {
        **_of_any_draft(divided.draft),
        **_warnings([*warnings, *divided.draft.warnings]),
        "release": made.release_id,
        "pinned": made.is_pinned,
        "changed_side": _sentences(list_some(made.moved, limit=200) or "Nothing"),
        **_split_tables(divided),
    }


def of_scores(release: Release, scored: Scored) -> Metadata:
    shown: Metadata = {"data": _status(release)}
    for number, (name, task) in enumerate(scored.tasks.items(), 1):
        chance = f"; chance is {task['chance']:.1%}" if task["chance"] else ""
        # The baseline `features` is the model itself.
        others = {other: scores for other, scores in task["baselines"].items() if other != "features"}
        ladder = {
            rung: _percent(score, task["ladder_intervals"].get(rung)) for rung, score in (task["ladder"] or {}).items()
        }
        entries: Metadata = {
            "task": _sentences(name) if len(scored.tasks) > 1 else None,
            "score": _sentences(f"{_score(task)} balanced accuracy{chance}"),
            "findings": _sentences(*task["findings"]),
            "shortcut": task["shortcut_sentence"] and _sentences(task["shortcut_sentence"]),
            **_warnings(task["warnings"]),
            "table": _scores_table(
                "model", {model: _score(scores) for model, scores in ({MODEL: task} | others).items()}
            ),
            "controls": _sentences(*(f'"{other}" {_MEANINGS[other]}' for other in others if other in _MEANINGS)),
            "ladder": _scores_table("held_out", ladder) if ladder else None,
            "held_out": _explain_ladder(task) if ladder else None,
        }
        prefix = f"task {number} " if number > 1 else ""
        shown |= {prefix + key: value for key, value in entries.items() if value}
        if not release.synthetic:  # Dagster plots every number from run to run.
            shown[f"{prefix}balanced_accuracy"] = task["balanced_accuracy"]
    # Indented, it is a block of code whatever it holds.
    return shown | {"printed": _in_dialog(textwrap.indent(scored.printed, "    ")), "release": release.release_id}


def of_published(release: Release, repo: str, commit: str, outcome: str) -> Metadata:
    return {"data": _status(release), "repo": repo, "commit": commit, "release": release.release_id, "outcome": outcome}


def _status(release: Release) -> dg.MarkdownMetadataValue:
    assert release.manifest is not None
    return _sentences(_SYNTHETIC if release.synthetic else release.manifest.source.status)


def _of_any_draft(draft: Draft) -> Metadata:
    status = _SYNTHETIC if draft.source.synthetic else draft.source.status
    return {"data": _sentences(status), **_warnings(draft.warnings)}


def _warnings(warnings: Sequence[str]) -> Metadata:
    return {f"warning_{number}": _sentences(text) for number, text in enumerate(warnings, 1)}


def _sentences(*paragraphs: str) -> dg.MarkdownMetadataValue:
    """Break text into lines that are short enough to be read without scrolling sideways."""
    wrapped = (textwrap.wrap(text, _VISIBLE_CHARACTERS, break_on_hyphens=False) for text in paragraphs)
    return markdown("\n\n".join("  \n".join(map(escape, lines)) for lines in wrapped))


def _in_dialog(text: str) -> dg.MarkdownMetadataValue:
    return markdown(text.ljust(_DIALOG_LENGTH, "\n"))


def _split_tables(divided: Divided) -> Metadata:
    return {
        "splits": _in_dialog(overview.splits_table(divided)),
        "folds": _in_dialog(overview.folds_table(divided)),
        "groups": _in_dialog(overview.groups_table(divided)),
        "dropped": _in_dialog(overview.drops_table(divided.draft.dropped)),
        "near_copy_pairs": len(divided.near_copies.pairs),
        "recipe": divided.recipe,
    }


def _scores_table(heading: str, scores: Mapping[str, str]) -> dg.TableMetadataValue:
    records = [dg.TableRecord({heading: name, "balanced_accuracy": score}) for name, score in scores.items()]
    return dg.MetadataValue.table(records)


def _explain_ladder(task: Mapping[str, Any]) -> dg.MarkdownMetadataValue:
    meanings = {
        "rows": "tests on random rows, so the same animals are in training.",
        "animal": f"holds out each {task['animal_unit']}.",
        "group": f"holds out each {task['group_unit']}. This is the score.",
        "site": f"holds out each {task['site_unit']}.",
    }
    return _sentences(*(f'"{rung}" {meanings[rung]}' for rung in task["ladder"]))


def _score(scores: Mapping[str, Any]) -> str:
    score = scores["balanced_accuracy"]
    return "undefined" if score is None else _percent(score, scores["intervals"].get("balanced_accuracy"))


def _percent(score: float, interval: Sequence[float] | None) -> str:
    return f"{score:.1%}" + (f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else "")


def _preview(decoded: Decoded, home: Home) -> Metadata:
    if decoded.draft.contract.medium == "table":
        return {}
    from data_contracts.media.images import decode_image, encode_jpeg

    column = decoded.draft.contract.media_columns[-1]
    picture = decode_image(home.cache.require(decoded.items[0].cache_key).media[column])
    picture.thumbnail((512, 512))
    encoded = base64.b64encode(encode_jpeg(picture)).decode()
    return {f"sample_{column}": markdown(f"![{column}](data:image/jpeg;base64,{encoded})")}
