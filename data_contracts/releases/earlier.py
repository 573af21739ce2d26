"""Opens the earlier OpenFARM project's datasets. They have no manifest, so ids and groups come from their columns."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from data_contracts.catalog import CONTRACTS, catmeows, soundwel
from data_contracts.contract import Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.releases.release import Release
from data_contracts.releases.rows import open_shard
from data_contracts.support.files import sha256

# As `datasets` names its shards. Its older versions add a fingerprint.
_SHARD = re.compile(r"data/(\w+)-[0-9]{5}-of-[0-9]{5}(-[0-9a-f]+)?\.parquet")


@dataclass(frozen=True)
class EarlierRelease:
    repo: str
    commit: str
    key_column: str
    """This column tells rows apart, and has the same value in a balanced split as in its raw one."""
    path_column: str
    group_columns: tuple[str, ...]
    leaks: str
    group_of: Callable[..., str] = str
    """This turns the values of `group_columns` into the name that the group has in our releases."""
    path_format: str = "{}"


def _ungulate_group(species: str, animal_id: str) -> str:
    """Name an animal as the source's files do: `Cow/cattle` is `Cow`, and `Przewalski's horse` is `PrzewalskiHorse`."""
    words = species.partition("/")[0].replace("'s", "").split()
    return f"{''.join(map(str.capitalize, words))}-{animal_id}"


EARLIER_RELEASES = {
    "catmeows": EarlierRelease(
        repo="oliveirabruno01/openfarm-catmeows",
        commit="57fe220b22eae46eb555af9f4169bd4677584cea",
        key_column="audio_filename",
        path_column="audio_filename",
        group_columns=("owner_id",),
        group_of=catmeows.owner_of,
        leaks="It holds out cats but not owners: the home of most test clips is also in train.",
    ),
    "soundwel": EarlierRelease(
        repo="oliveirabruno01/soundwel-pig-vocalizations",
        commit="4164e39798c2e65bce5ef8d56159d98e1267f577",
        key_column="Audio Filename",
        path_column="Audio Filename",
        group_columns=("Audio Filename",),
        group_of=lambda filename: soundwel.group_of(filename) or soundwel.UNKNOWN_PIGS,
        leaks="Most test calls come from pigs or litters that are also in train, and `raw` contains both splits.",
    ),
    "laying_hen": EarlierRelease(
        repo="oliveirabruno01/openfarm-laying-hen-stress",
        commit="89004914b245f8a594cec4a7401bf315dab9b1c8",
        key_column="source_audio_id",
        path_column="audio_filename",
        group_columns=("experimental_day_group",),
        leaks="It holds out days, so the same birds and cages are in train and test.",
    ),
    "ungulate": EarlierRelease(
        repo="oliveirabruno01/openfarm-ungulate-valence",
        commit="9fd70b71c9f2bfa5058b9480f587f365bfd82851",
        key_column="audio_filename",
        path_column="audio_filename",
        group_columns=("species", "animal_id"),
        group_of=_ungulate_group,
        leaks="The same recordings are in train and test under different animals, and some carry both labels.",
    ),
    "dog_pain": EarlierRelease(
        repo="oliveirabruno01/openfarm-dog-pain",
        commit="fb1223f435a78ab2ea37ddf5f6d3e66e5e1e3941",
        key_column="source_row_index",
        path_column="source_row_index",
        group_columns=("source_subject_id",),
        group_of="dog-{}".format,
        path_format="row {}",
        leaks="It holds out dogs, but words of the history hint at the label, and pain_type gives it away.",
    ),
    "horse_grimace": EarlierRelease(
        repo="oliveirabruno01/openfarm-horse-grimace-region",
        commit="ba5799d2c29886e238f8a069fb3501d1d91444f5",
        key_column="source_file_id",
        path_column="source_filename",
        group_columns=("horse_id",),
        leaks="It holds out horses, but a quarter of its training crops are repeats, so train is not truly balanced.",
    ),
}


def shards_by_split(files: Iterable[str]) -> dict[str, list[str]]:
    splits: dict[str, list[str]] = {}
    for name in sorted(files):
        if match := _SHARD.fullmatch(name):
            splits.setdefault(match[1], []).append(name)
    return splits


def open_earlier(
    location: str, revision: str, splits: Mapping[str, list[str]], fetch: Callable[[str], Path]
) -> Release | None:
    """Open an earlier dataset, recognised by its repository or by its columns. Return None for anything else."""
    if not splits:
        return None
    name = next((name for name, earlier in EARLIER_RELEASES.items() if earlier.repo == location), None)
    first_shard = splits.get("test", next(iter(splits.values())))[0]
    name = name or _recognize(fetch(first_shard))
    if name is None:
        return None
    for split, shards in splits.items():
        if not all(f"-of-{len(shards):05}" in shard for shard in shards):
            raise OpenFarmError(
                f"{location} has too few or too many shards of {split}: {list_some(shards)}. Get it again."
            )
    warning = (
        f"{location} is the earlier OpenFARM project's {name}, which has passed no leakage gates. "
        f"{EARLIER_RELEASES[name].leaks} For a release that has, run `python -m pipelines build {name}`."
    )
    return Release(
        location=location,
        revision=revision,
        release_id=None,
        manifest=None,
        contract=CONTRACTS[name],
        splits=splits,
        fetch=fetch,
        warnings=(warning,),
        derive=partial(_row_columns, name, location),
    )


def _recognize(shard: Path) -> str | None:
    with open_shard(shard) as file:
        columns = set(file.schema_arrow.names)
    if "group_id" in columns:  # one of ours that has lost its manifest
        return None
    for name, earlier in EARLIER_RELEASES.items():
        labels = (task.label_column for task in CONTRACTS[name].tasks)
        if {earlier.key_column, earlier.path_column, *earlier.group_columns, *labels} <= columns:
            return name
    return None


def _row_columns(name: str, location: str, values: Mapping[str, Value]) -> dict[str, Value]:
    earlier = EARLIER_RELEASES[name]
    for column in (earlier.key_column, earlier.path_column, *earlier.group_columns):
        if values.get(column) in (None, ""):
            raise OpenFarmError(
                f"A row of {location} ({values.get(earlier.path_column)}) has no {column}, so it cannot be placed "
                f"in a group. The known layout is that of {earlier.repo}@{earlier.commit}: name that revision."
            )
    return {
        "id": sha256(f"{name} {values[earlier.key_column]}")[:16],
        "group_id": earlier.group_of(*(str(values[column]) for column in earlier.group_columns)),
        "source_path": earlier.path_format.format(values[earlier.path_column]),
    }
