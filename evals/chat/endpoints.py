"""Decides which API key may be sent to which endpoint."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from data_contracts.errors import OpenFarmError, UsageError
from evals.tasks.hosted_models import OPENAI_URL, PRIME_URL


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(default=None, repr=False)

    @property
    def headers(self) -> dict[str, str | None]:
        """Return the headers to add to the client's. A value of None removes that header."""
        headers: dict[str, str | None] = {}
        if _default_key_variable(self.url) != "OPENAI_API_KEY":
            # The client would send what the OPENAI_ variables hold to any endpoint.
            custom = [
                line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            ]
            headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)])
        if _origin(self.url) == _origin(PRIME_URL):
            headers["X-Prime-Team-ID"] = os.environ.get("PRIME_TEAM_ID") or None
        return headers | {"Authorization": f"Bearer {self.key}" if self.key else None}


def is_local(url: str) -> bool:
    """Return whether the server is on this machine."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def open_endpoint(url: str, key_variable: str | None) -> Endpoint:
    """Return the endpoint with the key that the user named, or else with the endpoint's default key, if it has one."""
    if key_variable is not None and not key_variable.isidentifier():
        raise UsageError("Give the name of the environment variable that holds the key, not the key itself.")
    variable = key_variable or _default_key_variable(url)
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not key and (key_variable or not is_local(url)):
        raise OpenFarmError(f"The key for {url} is read from {variable}, which is not set. Set it, or name another.")
    if not (key.isascii() and key.isprintable()):
        raise OpenFarmError(f"{variable} holds characters that no key has. Set it again.")
    return Endpoint(url, key or None)


def _default_key_variable(url: str) -> str | None:
    # OPENAI_API_KEY is the key of whatever OPENAI_BASE_URL names, which need not be OpenAI.
    if _origin(url) == _origin(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL):
        return "OPENAI_API_KEY"
    return "PRIME_API_KEY" if _origin(url) == _origin(PRIME_URL) else None


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.strip().lower())
    return parts.scheme, parts.netloc
