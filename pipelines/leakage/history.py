"""Collects which groups and rows a release, and those before it, put in training and in test."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from data_contracts.contract import Contract, Value, raw_split_of
from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import MANIFEST_FILE, KnownRow
from data_contracts.releases.release import Release, open_folder
from data_contracts.releases.rows import Row
from data_contracts.support import settings
from data_contracts.support.files import sha256
from pipelines.leakage.same_rows import absent_rows

SIDES = ("train", "test")


@dataclass
class History:
    """Holds the earlier sides and folds. Where two releases disagree the later counts, as that move was accepted."""

    latest: Release
    home: Path
    sides: dict[str, str] = field(default_factory=dict)
    folds: dict[str, int] = field(default_factory=dict)
    rows: list[KnownRow] = field(default_factory=list)
    """These are the training and test rows, those of the latest release first."""
    warnings: list[str] = field(default_factory=list)
    _stored: dict[str, dict[str, Row]] = field(default_factory=dict)

    def add_older(self, release: Release) -> None:
        assert release.manifest is not None
        stored = self._stored[str(release.release_id)] = stored_rows(release)
        rows = [*known_rows(release, stored.values()), *release.manifest.absent]
        self.rows += absent_rows(rows, self.rows, release.contract.medium)
        self.sides, self.folds = release.manifest.sides | self.sides, release.manifest.folds | self.folds

    def media(self, row: KnownRow) -> bytes | None:
        """Return a row's sound or picture. If the last release that held it cannot be found, warn and return None."""
        if row.release not in self._stored:
            self._stored[row.release] = self._look_for(row.release)
        stored = self._stored[row.release].get(row.id)
        return stored.media(self.latest.contract.medium) if stored else None

    def _look_for(self, release_id: str) -> dict[str, Row]:
        in_home = settings.release_folder(self.home, self.latest.contract.name, release_id)
        for folder in (in_home, Path(self.latest.location).with_name(release_id)):
            if (folder / MANIFEST_FILE).is_file():
                return stored_rows(open_folder(folder))
        self.warnings.append(
            f"Some rows were last in the release {release_id}, which is not at hand. They are known if they come "
            f"back, but near copies of them are not. To search for those too, put that release in {in_home.parent}."
        )
        return {}


def read_history(release: Release, *, home: Path | None = None, with_commits: bool = False) -> History:
    """Read a release's history. `with_commits` adds the releases in its repository's earlier commits."""
    history = History(release, home or settings.home())
    if release.manifest:
        history.add_older(release)
    if with_commits and release.revision != release.release_id:
        for older in _in_earlier_commits(release, history.warnings):
            history.add_older(older)
    return history


def stored_rows(release: Release) -> dict[str, Row]:
    """Return the training and test rows by id."""
    return {row.id: row for side in SIDES for row in release.rows(raw_split_of(side))}


def known_rows(release: Release, rows: Iterable[Row]) -> list[KnownRow]:
    assert release.manifest is not None
    test_files = {release.fetch(name) for name in release.splits["test_raw"]}
    return [
        known_row(row.values, release.contract, "test" if row.shard in test_files else "train", str(release.release_id))
        for row in rows
    ]


def known_row(values: Mapping[str, Value], contract: Contract, side: str = "", release: str = "0" * 64) -> KnownRow:
    """Reduce a row to what a later release recognises it by. The defaults suit an item in no release yet."""
    is_table, fold, recording = contract.medium == "table", values.get("fold_id"), values.get("recording")
    return KnownRow(
        id=str(values["id"]),
        source_path=str(values["source_path"]),
        content=_prompt_hash(values, contract) if is_table else str(values["content_sha256"]),
        animal=str(values.get(contract.animal_column or "group_id")) if is_table else None,
        recording=str(recording) if recording and not is_table else None,
        side=side,
        fold=fold if isinstance(fold, int) else None,
        release=release,
    )


def _prompt_hash(values: Mapping[str, Value], contract: Contract) -> str:
    """Hash the values that a model is shown. New rows can change a column's type, so 2, 2.0 and "2" hash alike."""
    shown = {column.name: values.get(column.name) for column in contract.columns if column.role == "prompt"}
    texts = {name: str(value).removesuffix(".0") for name, value in shown.items() if value is not None}
    return sha256(json.dumps(texts, sort_keys=True))


def _in_earlier_commits(latest: Release, warnings: list[str]) -> Iterator[Release]:
    from data_contracts.releases import hub  # slow to import
    from data_contracts.releases.hub_calls import HubError
    from data_contracts.releases.references import open_on_hub

    repo, seen = latest.location, {latest.release_id}
    try:
        commits = hub.earlier_commits(repo, latest.revision)
    except HubError as error:
        # Offline, or a mirror that lists no commits. A failure that may pass is no reason to check less.
        if error.retry_after_s is not None:
            raise
        warnings.append(f"Only the last release of {repo} was compared, and none before it. {error}")
        return
    for commit in commits:
        if MANIFEST_FILE not in hub.describe_files(repo, commit):
            continue
        try:
            older = open_on_hub(repo, commit)
            is_same_data = (older.contract.name, older.synthetic) == (latest.contract.name, latest.synthetic)
            if not is_same_data or older.release_id in seen:
                continue
            for name in (name for side in SIDES for name in older.splits[raw_split_of(side)]):
                older.checked_file(name)
        except OpenFarmError as error:
            if isinstance(error, HubError) and error.retry_after_s is not None:
                raise
            warnings.append(f"{repo}@{commit} was not compared. {error}")
            continue
        seen.add(older.release_id)
        yield older
