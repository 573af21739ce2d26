"""A user's table can change between `source` and `records`. Then `records` says what is stale."""

from dataclasses import dataclass

from data_contracts.errors import OpenFarmError
from pipelines.orchestration import versions
from pipelines.sources.source import Source, UserFiles
from pipelines.stages.source import SourceFiles


@dataclass(frozen=True)
class CheckedSource:
    files: SourceFiles
    version: str


def check_source(source: Source, files: SourceFiles) -> CheckedSource:
    return CheckedSource(files, versions.of_source(source, files))


def require_unchanged(source: Source, checked: CheckedSource) -> None:
    if not isinstance(source.origin, UserFiles):
        return
    has_same_files = source.origin.paths.keys() == {member.name for member in checked.files.members}
    if not has_same_files or versions.of_source(source, checked.files) != checked.version:
        raise OpenFarmError(
            f"{source.name}/source is stale: the dataset's table or files have changed since it was made. "
            f"Materialize it and what follows, or launch the job build_{source.name}."
        )
