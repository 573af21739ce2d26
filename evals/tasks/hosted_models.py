"""Names the hosted models and endpoints that we use. Models get retired, so no other module spells one out."""

import os
from urllib.parse import urlsplit

PRIME_URL = "https://api.pinference.ai/api/v1"
OPENAI_URL = "https://api.openai.com/v1"

DEFAULT_MODEL = "openai/gpt-6-luna"
"""This is the default model under test, and the judge of SimpleQA."""
EXPLANATION_JUDGE = "gpt-6-luna"
AUDIO_MODELS = "google/gemini-3-flash-preview, or at OpenAI gpt-audio-1.5"
"""An error suggests these for sound, which no default model takes."""
# A resumed run may name these, and then needs them spelt as its endpoint does.
_EARLIER_DEFAULTS = ("gpt-4.1-mini", "gpt-4o-mini")


def is_default(model: str) -> bool:
    return _bare(model) in (_bare(DEFAULT_MODEL), _bare(EXPLANATION_JUDGE), *_EARLIER_DEFAULTS)


def needed_with_temperature(model: str) -> dict[str, str]:
    """Return what a request must also hold for the model to accept a temperature."""
    return {"reasoning_effort": "none"} if _bare(model) == _bare(DEFAULT_MODEL) else {}


def name_at(url: str, model: str) -> str:
    """Return a default model's name at this endpoint. Prime's names have an owner, and OpenAI's have none."""
    if not is_default(model):
        return model
    names = {urlsplit(PRIME_URL).hostname: f"openai/{_bare(model)}", urlsplit(OPENAI_URL).hostname: _bare(model)}
    return names.get(urlsplit(url).hostname, model)


def _bare(model: str) -> str:
    return model.removeprefix("openai/")


def default_url() -> str:
    return os.environ.get("OPENAI_BASE_URL") or PRIME_URL
