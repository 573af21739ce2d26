"""What the HTML pages share. Each is one file that asks the network for nothing, and in which text stays text."""

import base64
import hashlib
import io
import json
from importlib.resources import files

import soundfile as sf
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from data_contracts.errors import MediaError

_HEAD = """\
{% macro head(title, is_synthetic, style, policy) %}
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{{ policy }}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{{ "SYNTHETIC: " if is_synthetic }}{{ title }}</title>
<style>{{ style | safe }}</style>
</head>
{%- endmacro %}"""


def templates(package: str) -> Environment:
    """The package's `templates` folder. Every value is escaped, and every page may call `head`."""
    environment = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals["head"] = vars(environment.from_string(_HEAD).module)["head"]
    return environment


def asset(package: str, name: str) -> str:
    return files(package).joinpath("templates", name).read_text(encoding="utf-8")


def base_style() -> str:
    return files("data_contracts.support").joinpath("page.css").read_text(encoding="utf-8")


def content_policy(script: str) -> str:
    """Lets this script run and no other, and lets nothing be fetched."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    )


def script_json(value: object) -> str:
    """JSON for a script element. Without a "<", no text can end the element that holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def clip_url(wav: bytes) -> str:
    """FLAC holds the very samples of a 16-bit clip, and silence takes no room in it."""
    try:
        samples, rate = sf.read(io.BytesIO(wav), dtype="int16")
    except sf.LibsndfileError as error:
        raise MediaError(f"it cannot be decoded as sound: {error.error_string.rstrip('.')}") from error
    flac = io.BytesIO()
    try:
        sf.write(flac, samples, rate, format="FLAC")
    except sf.LibsndfileError:  # a sample rate that FLAC does not have
        return _data_url("audio/wav", wav)
    return _data_url("audio/flac", flac.getvalue())


def picture_url(picture: Image.Image, longest_side: int) -> str:
    """A JPEG of an RGB picture, scaled down to fit."""
    small, jpeg = picture.copy(), io.BytesIO()
    small.thumbnail((longest_side, longest_side))
    small.save(jpeg, "JPEG", quality=80)
    return _data_url("image/jpeg", jpeg.getvalue())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
