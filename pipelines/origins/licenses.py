"""Names licences as the Hugging Face Hub does, and remembers the one that a downloaded record states."""

from pathlib import Path

from data_contracts.support.files import write_atomically

# The `License` type of the Hub's own client, @huggingface/hub 2.17, without the licences of single models.
HUB_LICENSES = (
    *("cc0-1.0", "cc", "cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0"),
    *("cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nd-4.0", "cc-by-nc-nd-3.0", "cc-by-nc-nd-4.0"),
    *("cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0", "odc-by", "odbl", "pddl", "c-uda", "etalab-2.0"),
    *("cdla-sharing-1.0", "cdla-permissive-1.0", "cdla-permissive-2.0", "apache-2.0", "mit", "afl-3.0"),
    *("artistic-2.0", "bsl-1.0", "bsd", "bsd-2-clause", "bsd-3-clause", "bsd-3-clause-clear", "wtfpl", "ecl-2.0"),
    *("epl-1.0", "epl-2.0", "eupl-1.1", "agpl-3.0", "gfdl", "gpl", "gpl-2.0", "gpl-3.0", "lgpl", "lgpl-2.1"),
    *("lgpl-3.0", "lgpl-lr", "isc", "lppl-1.3c", "ms-pl", "mpl-2.0", "osl-3.0", "postgresql", "ofl-1.1", "ncsa"),
    *("unlicense", "zlib", "openrail", "openrail++", "bigscience-openrail-m", "creativeml-openrail-m"),
    *("bigcode-openrail-m", "unknown", "other"),
)
_ON_THE_HUB = {
    **dict.fromkeys(("cc0", "cc-0", "cc-zero"), "cc0-1.0"),
    **{"odbl-1.0": "odbl", "odc-odbl": "odbl", "odc-by-1.0": "odc-by", "pddl-1.0": "pddl", "odc-pddl": "pddl"},
    **{"mit-license": "mit", "apache2.0": "apache-2.0"},
}
_SAVED_AS = ".license"


def hyphenated(text: str) -> str:
    return "-".join(text.lower().split())


def hub_name(text: str) -> str:
    """Return the Hub's name for a licence, such as `cc0-1.0` for `CC Zero`."""
    name = hyphenated(text)
    return "other" if name.startswith("other-") else _ON_THE_HUB.get(name, name)


def save_license(folder: Path, stated: str) -> None:
    """Save the licence beside the downloads, since a later build makes no request."""
    if stated:
        write_atomically(folder / _SAVED_AS, stated)


def saved_license(folder: Path) -> str | None:
    path = folder / _SAVED_AS
    return hub_name(path.read_text("utf-8", "replace")) if path.is_file() else None
