"""Reads and writes a run's `run.json`, and its `results.jsonl`, which grows by a line as each reply arrives."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from data_contracts.errors import OpenFarmError, describe_invalid
from data_contracts.support import settings
from data_contracts.support.files import atomic_file, sha256, write_atomically, write_or_warn
from data_contracts.support.stored import from_json
from evals.runs.results import Result, RunPlan
from evals.runs.shareable import shareable

PLAN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
MODEL_FILE = "model.npz"
_GUARD_FILE = ".run.guard"

Record = TypeVar("Record", bound=BaseModel)


def read_plan(folder: Path) -> RunPlan:
    path = folder / PLAN_FILE
    if not path.is_file():
        # vf-eval saves a run three folders down, as outputs/evals/ENVIRONMENT--MODEL/ID, and without a plan.
        for below in ("*", "*/*", "*/*/*"):
            if any(any(folder.glob(f"{below}/{name}")) for name in (PLAN_FILE, RESULTS_FILE)):
                raise OpenFarmError(f"{folder} is not a run, but holds runs. Name those, as in {folder / below}.")
        raise OpenFarmError(f"{folder} is not a run: it has no {PLAN_FILE}. Name the folder that a run printed.")
    shared = path.read_bytes()
    whole = next((kept.read_bytes() for kept in _plans_with_paths(shared) if kept.is_file()), shared)
    return from_json(RunPlan, whole, path, "Restore it, or start a new run.")


def write_plan(folder: Path, plan: RunPlan) -> None:
    """Write the plan without this machine's paths. Those are kept outside the run, where `read_plan` finds them."""
    shared, whole = (version.model_dump_json(indent=1).encode() + b"\n" for version in (shareable(plan), plan))
    for kept in _plans_with_paths(shared) if shared != whole else ():
        write_or_warn(kept, whole, "the run may not find its files again")
    write_atomically(folder / PLAN_FILE, shared)


def _plans_with_paths(shared: bytes) -> list[Path]:
    """Name two places, since the home folder moves with the working directory, and a container keeps only that."""
    return [
        place / "plans" / f"{sha256(shared)[:32]}.json"
        for place in (settings.home(), user_state_path("openfarm-bench"))
    ]


def mark_releases_used(folder: Path, plan: RunPlan) -> None:
    """Record in the home folder that this run needs its releases, so that `clean` keeps them."""
    datasets = [dataset for info in plan.tasks for dataset in (info.dataset, info.trained_on) if dataset]
    for release in {dataset.release for dataset in datasets if dataset.release}:
        if any(settings.home().glob(f"releases/*/{release}")):
            note = settings.home() / "used" / release[:16] / sha256(os.fsencode(folder))[:16]
            write_or_warn(note, os.fsencode(folder), "`clean` may remove the release that this run needs")


def read_results(folder: Path) -> list[Result]:
    """Return the latest result for each task, row and rollout."""
    path = folder / RESULTS_FILE
    if not path.exists():
        return []
    results = read_lines(path, Result, "damaged", "Delete that line, and --resume asks for its row again.")
    return list({result.key: result for result in results}.values())


def read_lines(path: Path, model: type[Record], fault: str, remedy: str) -> Iterator[Record]:
    """Yield each line of a JSON Lines file, except a last one that was cut short when the run was killed."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield model.model_validate_json(line)
            except ValidationError as error:
                if line.endswith(b"\n") and line.strip():
                    raise OpenFarmError(
                        f"Line {number} of {path} is {fault} ({describe_invalid(error)}). {remedy}"
                    ) from error


def write_results(folder: Path, results: Iterable[Result]) -> None:
    with atomic_file(folder / RESULTS_FILE) as file:
        file.writelines(map(_line, results))


class Journal:
    """Appends to `results.jsonl` with no buffer, so that a line which was added outlives the process."""

    def __init__(self, folder: Path) -> None:
        self._file = (folder / RESULTS_FILE).open("ab", buffering=0)
        self._failure: OSError | None = None

    def add(self, result: Result) -> None:
        # After a failed write the file may end in half a line. That is harmless only while it stays the last.
        if self._failure:
            raise self._failure
        unwritten = _line(result)
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError as error:
            error.filename = str(self._file.name)
            self._failure = error
            raise

    def close(self) -> None:
        self._file.close()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system lets go of it when the process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    guard = FileLock(folder / _GUARD_FILE)
    try:
        guard.acquire(blocking=False)
    except Timeout:
        raise OpenFarmError(f"Another run is writing to {folder}. Wait for it, or choose another folder.") from None
    try:
        yield
    finally:
        guard.release()


def _line(result: Result) -> bytes:
    return result.model_dump_json().encode() + b"\n"
