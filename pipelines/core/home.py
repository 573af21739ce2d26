"""The folders in which builds keep their state."""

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
        """Half-done things. Nothing here is ever read as a release."""
        return self.root / "work"

    @property
    def used(self) -> Path:
        """A folder for each release, named by the start of its id. Each file holds the path of a run that read it."""
        return self.root / "used"

    def scores_of(self, release_id: str) -> Path:
        """The runs of the `scores` asset. They go with their release."""
        return self.root / "scores" / release_id[:16]

    def guard(self) -> BaseFileLock:
        """Held while releases are added or removed."""
        self.root.mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "releases.guard")
