"""Defines `manifest.json`, which describes a release. The file's SHA-256 is the release id."""

from typing import Annotated

from pydantic import Field

from data_contracts.contract import Contract, Name, Value
from data_contracts.support.files import sha256
from data_contracts.support.stored import Frozen, from_json, to_json

MANIFEST_FILE = "manifest.json"
CARD_FILE = "README.md"

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# A manifest may come from a stranger, so its paths must not be able to leave the release.
ReleasePath = Annotated[str, Field(pattern=r"^(README\.md|data/[a-z0-9_]+-[0-9]{5}-of-[0-9]{5}\.parquet)$")]


class Drop(Frozen):
    source_path: str
    reason: str
    detail: str = ""
    content_sha256: str | None = Field(default=None, description="Set if the item was dropped for its content")


class SplitInfo(Frozen):
    rows: int
    files: tuple[ReleasePath, ...]


class Provenance(Frozen):
    pins: dict[str, str] = Field(description="The record, version and checksums that the source is pinned to")
    content_sha256: Sha256 = Field(description="Hash of the records that were read from the source")
    verified: bool
    synthetic: bool

    @property
    def status(self) -> str:
        return "SYNTHETIC" if self.synthetic else "verified" if self.verified else "UNVERIFIED"


class NearCopies(Frozen):
    pairs: tuple[tuple[str, str], ...] = Field(default=(), description="Enough pairs of source paths to connect them")
    pair_ids: tuple[tuple[str, str], ...] = Field(default=(), description="The same pairs by row id")
    similarities: tuple[float, ...] = Field(default=(), description="The similarity of each pair, up to 1")
    unjudged: int = Field(default=0, description="Items too short, silent or flat to compare")


class KnownRow(Frozen):
    """Holds what a later release needs in order to recognise a row."""

    id: str
    source_path: str
    content: str = Field(description="Its content_sha256, or the hash of a table row's fields")
    animal: str | None = Field(default=None, description="The animal, if this is a table's row")
    recording: str | None = Field(default=None, description="The recording that the call was cut from")
    side: str
    fold: int | None = None
    release: Sha256 = Field(description="The last release that held it")


class Manifest(Frozen):
    format_version: int = 3
    """A release without a measurement is written as format 2, which earlier versions of this program read."""
    contract: Contract
    source: Provenance
    recipe: dict[str, Value]
    sides: dict[str, str] = Field(description="The side of every known group, under the name that the source gives it")
    folds: dict[str, int] = Field(default={}, description="The fold of every known group in training or test")
    merged: dict[str, tuple[str, ...]] = Field(description="The source's groups behind each group_id that has several")
    absent: tuple[KnownRow, ...] = Field(default=(), description="Rows of the releases it extends that this one lacks")
    rows_in: int
    dropped: tuple[Drop, ...]
    near_copies: NearCopies
    splits: dict[Name, SplitInfo]
    files: dict[ReleasePath, Sha256]
    checksum: str = Field(default="", description="Hash of this file with the checksum left empty")


def seal(manifest: Manifest) -> bytes:
    """Return the manifest's file with a checksum inside, so that damage shows even where no lock file gives the id."""
    unsealed = manifest.model_copy(update={"checksum": ""})
    return to_json(manifest.model_copy(update={"checksum": sha256(to_json(unsealed))}))


def is_sealed(manifest: Manifest, data: bytes) -> bool:
    return (
        sha256(data.replace(f'"checksum": "{manifest.checksum}"'.encode(), b'"checksum": ""', 1)) == manifest.checksum
    )


def parse_manifest(data: bytes, where: object) -> Manifest:
    return from_json(Manifest, data, where, "Build or download the release again.")
