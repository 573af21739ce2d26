"""Which data a task reads: what its arguments name, else the lock file's pin, or what an earlier run recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from data_contracts.releases.references import open_pinned, open_release
from data_contracts.releases.release import Release
from data_contracts.support import settings
from evals.tasks.task import DatasetRef


@dataclass
class DatasetOpener:
    sample: bool = False
    recorded: Mapping[str, DatasetRef] = field(default_factory=dict)
    """By task name."""
    _opened: dict[tuple[str, str | None], Release] = field(default_factory=dict)

    def release(self, task: str, name: str, given: str | None, revision: str | None) -> tuple[Release, DatasetRef]:
        """The release for a task that reads the dataset `name` unless another was `given`."""
        if task in self.recorded:
            return _reopen(self.recorded[task], self.sample), self.recorded[task]
        # Tasks that share a dataset must share one commit, even if a branch moves meanwhile.
        key = (given or name, revision)
        if key not in self._opened:
            open_reference = open_release if given else open_pinned
            self._opened[key] = open_reference(*key, sample=self.sample)
        return self._opened[key], _reference(self._opened[key])


def _reference(release: Release) -> DatasetRef:
    name = release.contract.name
    is_built_here = release.location == str(settings.release_folder(settings.home(), name, release.revision))
    return DatasetRef(
        id=name if is_built_here else release.location,
        revision=release.revision,
        release=release.release_id,
        synthetic=release.synthetic,
        warnings=release.warnings,
    )


def _reopen(recorded: DatasetRef, sample: bool) -> Release:
    open_reference = open_pinned if recorded.id.isidentifier() else open_release
    release = open_reference(recorded.id, recorded.revision, sample=sample)
    # A release that was built at the time may have been published since.
    if (release.release_id or release.revision) != (recorded.release or recorded.revision):
        raise recorded.changed()
    return release
