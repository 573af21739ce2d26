"""Names the folders in which builds keep their state."""

from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from pipelines.core.cache import Cache


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    @property
    def cache(self) -> Cache:
        return Cache(self.root / "cache")

    @property
    def work(self) -> Path:
        """Return the folder for unfinished files. Nothing in it is ever read as a release."""
        return self.root / "work"

    @property
    def used(self) -> Path:
        """Return the folder that notes, under the start of each release's id, the paths of the runs that read it."""
        return self.root / "used"

    def scores_of(self, release_id: str) -> Path:
        """Return the folder for the runs that the `scores` asset makes on a release."""
        return self.root / "scores" / release_id[:16]

    def guard(self) -> BaseFileLock:
        """Return the lock that is held while releases are added or removed."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "releases.guard")
