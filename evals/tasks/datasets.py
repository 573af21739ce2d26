"""Opens the data that a task reads: what its arguments or the lock file name, or what an earlier run recorded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from data_contracts.support import settings
from evals.tasks.task import DatasetRef

if TYPE_CHECKING:  # listing an environment's arguments should not load Arrow
    from data_contracts.releases.release import Release


@dataclass
class DatasetOpener:
    sample: bool = False
    recorded: Mapping[str, DatasetRef] = field(default_factory=dict)
    """These are the datasets that an earlier run read, by task name."""
    _opened: dict[tuple[str, str | None], Release] = field(default_factory=dict)

    def release(self, task: str, name: str, given: str | None, revision: str | None) -> tuple[Release, DatasetRef]:
        """Open the release for a task that reads the dataset `name`, unless another was `given`."""
        from data_contracts.releases.references import open_pinned, open_release

        if recorded := self.recorded.get(task):
            reopen = open_pinned if recorded.id.isidentifier() else open_release
            release = reopen(recorded.id, recorded.revision, sample=self.sample)
            # A release that was built at the time may have been published since.
            if (release.release_id or release.revision) != recorded.identity:
                raise recorded.changed()
            return release, recorded
        # Tasks that share a dataset must share one commit, even if a branch moves meanwhile.
        if (key := (given or name, revision)) not in self._opened:
            self._opened[key] = (open_release if given else open_pinned)(*key, sample=self.sample)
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
