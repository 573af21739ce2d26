"""Helps to write HTML pages that are one file each, fetch nothing, and never run a dataset's text as code."""

import base64
import hashlib
import io
import json
from importlib.resources import files

import soundfile as sf
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from data_contracts.errors import MediaError


def templates(package: str) -> Environment:
    """Load a package's `templates` folder. Every value is escaped, and every page may call the macro `head`."""
    environment = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    head = files("data_contracts.support").joinpath("head.html").read_text(encoding="utf-8")
    environment.globals["head"] = vars(environment.from_string(head).module)["head"]
    return environment


def asset(package: str, name: str) -> str:
    return files(package).joinpath("templates", name).read_text(encoding="utf-8")


def base_style() -> str:
    return files("data_contracts.support").joinpath("page.css").read_text(encoding="utf-8")


def content_policy(script: str) -> str:
    """Return a content security policy that lets only this script run, and lets nothing be fetched."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    )


def script_json(value: object) -> str:
    """Return JSON for a script element, with "<" escaped so that no text can end the element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def clip_url(wav: bytes) -> str:
    """Return a 16-bit WAV clip as a data URL, compressed without loss as FLAC."""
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
    """Return an RGB picture as the data URL of a JPEG file, scaled down to fit."""
    small, jpeg = picture.copy(), io.BytesIO()
    small.thumbnail((longest_side, longest_side))
    small.save(jpeg, "JPEG", quality=80)
    return _data_url("image/jpeg", jpeg.getvalue())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
