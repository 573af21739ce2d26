"""Defines `openfarm-dataset`, which scores any release from the contract in its manifest."""

from pydantic import Field

from evals.tasks.arguments import Location
from evals.tasks.datasets import DatasetOpener
from evals.tasks.labelling import LabellingArgs, LabellingTask
from evals.tasks.preparation import Clipping


class Args(LabellingArgs):
    dataset_id: Location = Field(description="A name in the lock file, a folder or a Hub id")
    task: str | list[str] | None = Field(
        default=None, description='A task of the contract, a list of them, or "all". By default, its first'
    )


def load(args: Args, opener: DatasetOpener) -> list[LabellingTask]:
    # The tasks of a run share one release, so the record of any of them finds it again.
    any_task = next(iter(opener.recorded), "")
    release, dataset = opener.release(any_task, args.dataset_id, args.dataset_id, args.dataset_revision)
    known = [task.name for task in release.contract.tasks]
    asked = [args.task] if isinstance(args.task, str) else args.task
    names = known if asked == ["all"] else dict.fromkeys(asked or known[:1])
    return [LabellingTask(name, release, dataset, args, Clipping()) for name in names]
