"""From a run's settings to its model. Each kind loads its libraries only when it is chosen."""

from collections.abc import Callable
from pathlib import Path

from data_contracts.errors import OpenFarmError
from evals.models.model import Model
from evals.runner.options import RunOptions
from evals.runs.results import ModelInfo, RunSettings


def _baseline(name: str, settings: RunSettings, earlier: ModelInfo | None) -> Model:
    from evals.models.baselines.model import BaselineModel

    return BaselineModel(settings.model, settings.env_args)


def _probe(name: str, settings: RunSettings, earlier: ModelInfo | None) -> Model:
    from evals.models.encoder_probe import EncoderProbe

    return EncoderProbe(name, earlier.revision if earlier else None)


_BY_PREFIX: dict[str, Callable[[str, RunSettings, ModelInfo | None], Model]] = {"baseline": _baseline, "probe": _probe}
"""What opens `-m PREFIX/NAME`. Any other name is sent to a chat endpoint."""


def is_chat_name(model: str) -> bool:
    return not model.startswith(tuple(f"{prefix}/" for prefix in _BY_PREFIX))


def open_model(settings: RunSettings, options: RunOptions, earlier: ModelInfo | None = None) -> Model:
    """`earlier` is the model of the run that is resumed, which this one must equal."""
    if earlier and earlier.kind == "python":
        raise OpenFarmError(f"{settings.model} was an object in Python. Call evals.evaluate again, with a new output.")
    model = _open(settings, options, earlier)
    # A file of predictions is resumed so as to add the rows that it lacked.
    if earlier and earlier.kind != "predictions" and model.info.revision != earlier.revision:
        raise OpenFarmError(
            f"{settings.embeddings or settings.model} has changed since the run began. Start a new run."
        )
    return model


def _open(settings: RunSettings, options: RunOptions, earlier: ModelInfo | None) -> Model:
    if settings.base_url:
        from evals.models.chat.client import RetryPolicy
        from evals.models.chat.model import ChatModel

        retry_policy = RetryPolicy(options.retries, options.timeout)
        return ChatModel(settings, options.api_key_var, options.max_concurrent, retry_policy, earlier)
    if options.own_model is not None:
        from evals.models.python_object import model_of

        return model_of(options.own_model)
    if settings.predictions:
        from evals.models.predictions_file import PredictionsFile

        return PredictionsFile(Path(settings.predictions))
    if settings.embeddings:
        from evals.models.embeddings_file import probe_on_file

        return probe_on_file(Path(settings.embeddings))
    prefix, _, name = settings.model.partition("/")
    return _BY_PREFIX[prefix](name, settings, earlier)
