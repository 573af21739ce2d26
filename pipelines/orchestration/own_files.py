"""A user's table can change between `source` and `records`. Then `records` says what is stale."""

from dataclasses import dataclass

from data_contracts.errors import OpenFarmError
from pipelines.orchestration import versions
from pipelines.origins.origin import SourceFiles
from pipelines.sources.source import Source


@dataclass(frozen=True)
class CheckedSource:
    files: SourceFiles
    version: str


def check_source(source: Source, files: SourceFiles) -> CheckedSource:
    return CheckedSource(files, versions.of_source(source, files))


def require_unchanged(source: Source, checked: CheckedSource) -> None:
    if source.origin.local_names is None:
        return
    has_same_files = source.origin.local_names == {member.name for member in checked.files.members}
    if not has_same_files or versions.of_source(source, checked.files) != checked.version:
        raise OpenFarmError(
            f"{source.name}/source is stale: the dataset's table or files have changed since it was made. "
            f"Materialize it and what follows, or launch the job build_{source.name}."
        )
