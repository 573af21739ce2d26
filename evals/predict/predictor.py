"""Opens the model that a run has kept, and applies it to inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError
from data_contracts.support.stored import from_json
from evals.models.baselines.columns import FeatureColumns
from evals.models.baselines.features import features_of
from evals.models.saved_model import SavedModel
from evals.runs.folder import MODEL_FILE, SUMMARY_FILE, read_plan
from evals.runs.results import RunPlan
from evals.scores.summary import Summary
from evals.tasks.input import Input


class Predictor:
    def __init__(self, folder: Path) -> None:
        self._folder, self._plan = folder, read_plan(folder)
        if not (folder / MODEL_FILE).is_file():
            raise OpenFarmError(f"{folder} holds no model. {_why_no_model(self._plan)}")
        self._saved = SavedModel.read(folder / MODEL_FILE)
        self.preparation, self.labels = self._saved.about.preparation, self._plan.tasks[0].labels

    def load_encoder(self) -> None:
        """Find a probe's encoder, and check that it is the one that the run used."""
        if self._saved.fit.layer is None:
            return
        from evals.models.encoder_probe import EncoderProbe

        settings, revision = self._plan.settings, self._plan.model_info.revision
        reference = settings.model.removeprefix("probe/")
        # A local encoder travels to another machine in the run's folder, or beside it.
        copies = (folder / Path(reference).name for folder in (self._folder, self._folder.parent))
        if "/" not in reference or (Path(reference).is_absolute() and not Path(reference).exists()):
            reference = str(next((copy for copy in copies if copy.exists()), reference))
            if not Path(reference).exists():
                raise OpenFarmError(f"The encoder {reference} is not here. Copy it into {self._folder}.")
        self._probe = EncoderProbe(reference, revision, settings.encoder_args)
        if self._probe.info.revision != revision:
            raise OpenFarmError(f"{reference} has changed since the run. Restore it, or run the model again.")

    def unknown_values(self, rows: Sequence[Mapping[str, Value]]) -> dict[str, list[str]]:
        """Return, for each field of text, the values of which a baseline knows no word."""
        known = set(FeatureColumns(**self._saved.fit.columns).words) if self._saved.fit.columns else None
        unknown = defaultdict(list)
        for name, value in dict.fromkeys(item for row in rows for item in row.items()):
            words = features_of(Input(fields={name: value})).words
            if known is not None and words and known.isdisjoint(words):
                unknown[name].append(str(value))
        return unknown

    def standardised(self, inputs: Sequence[Input]) -> Any:
        fit = self._saved.fit
        if fit.columns is not None:
            return FeatureColumns(**fit.columns).table([features_of(given) for given in inputs])
        assert fit.layer is not None and fit.centre is not None and fit.spread is not None
        return (np.stack([found[fit.layer] for found in self._probe.embed(inputs)]) - fit.centre) / fit.spread

    def predict(self, inputs: Sequence[Input]) -> list[tuple[str, list[float], bool]]:
        """Return each input's label, its probability for each of the task's labels, and whether it is unfamiliar."""
        fit, table = self._saved.fit, self.standardised(inputs)
        # A blank takes the training mean, so a row with nothing in it would look as familiar as any.
        is_empty = [given.sound is None and given.image is None and not given.fields for given in inputs]
        predictions = zip(fit.predict(table), self._saved.is_unfamiliar(table) | is_empty, strict=True)
        return [
            (label, [(scores or {}).get(name, 0.0) for name in self.labels], bool(is_unfamiliar))
            for (label, scores), is_unfamiliar in predictions
        ]

    def findings(self) -> list[str]:
        """Return the run's findings and warnings."""
        if not (path := self._folder / SUMMARY_FILE).is_file():
            return ["The run was not finished, so nothing is known of how good its model is."]
        (task,) = from_json(Summary, path.read_bytes(), path, "Delete it, and resume the run.").tasks.values()
        return [*task.findings, *(f"warning: {warning}" for warning in (*task.dataset.warnings, *task.warnings))]


def _why_no_model(plan: RunPlan) -> str:
    settings = plan.settings
    is_named = plan.model_info.kind in ("baseline", "probe") and not settings.embeddings
    if not is_named or settings.model == "baseline/majority":
        return "Only a run of baseline/features or of -m probe/... keeps one."
    if plan.format_version < 3:
        return "It was made by an earlier version. Run it again, in a new folder."
    if len(plan.tasks) > 1:
        return "A run of several tasks keeps none. Run it again with one task."
    if not plan.tasks[0].label_kind.has_animals:
        return f"A run of {plan.tasks[0].name} keeps none, as its rows are no release."
    return (
        "A run keeps none if it had nothing to learn, or if it learnt from the source's own spectrograms, which cannot "
        "be drawn for new sounds. Otherwise, run it again."
    )
