import argparse
import json
import os

from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.releases.lock import read_pins
from data_contracts.releases.references import open_release
from data_contracts.releases.release import Release
from data_contracts.support import settings
from data_contracts.support.console import confirm, printable, say
from pipelines.stages.published.destination import choose_repo, default_repo
from pipelines.stages.published.publish_release import Published, publish_release


def run(args: argparse.Namespace) -> int:
    releases = _open_all(args.releases, args.sample)
    if args.repo and len(releases) > 1:
        raise UsageError("--repo takes one release. Use --namespace to publish several.")
    repos = {name: _choose_repo(release, args) for name, release in releases.items()}

    done: dict[str, Published] = {}
    for name, release in releases.items():
        try:
            done[name] = publish_release(
                release,
                repos[name],
                lock_path=settings.lock_path(sample=release.synthetic),
                public=args.public,
                tag=args.tag,
                allow=args.allow,
                dry_run=args.dry_run,
                # In a script there is nobody to ask, and --public has said it already.
                confirm_public=lambda _: confirm("Make them public?", unattended=True),
            )
        except UsageError:
            raise
        except OpenFarmError as error:
            say(f"error: {name}: {error}")
        else:
            (say if args.json else print)(printable(f"{name}: {done[name].describe(dry_run=args.dry_run)}"))
            if os.environ.get("DAGSTER_HOME") and not args.dry_run:
                _show_in_dagster(release, done[name])
    if args.json:
        print(json.dumps({name: {"repo": each.repo, "commit": each.commit} for name, each in done.items()}))
    return 0 if len(done) == len(releases) else 1


def _open_all(references: list[str], sample: bool) -> dict[str, Release]:
    lock = settings.lock_path(sample=sample)
    pins = read_pins(lock)
    built = {name: pin.release for name, pin in pins.items() if pin.release}
    if "all" in references:
        if not built:
            raise OpenFarmError(f"{lock} names no release. Run `python -m pipelines build` first.")
        references = [*built, *(reference for reference in references if reference != "all")]
    releases: dict[str, Release] = {}
    for reference in references:
        # Named by its id, a release is read from the home if it is there: its repository may be gone or broken.
        release = open_release(reference, built.get(reference), sample=sample)
        name = release.contract.name
        if releases.setdefault(name, release).release_id != release.release_id:
            raise UsageError(f"Two releases of {name} were named, and the lock file can hold only one. Choose one.")
    return releases


def _choose_repo(release: Release, args: argparse.Namespace) -> str:
    name = release.contract.name
    if args.repo is not None:
        return str(args.repo)
    if args.namespace is not None:
        return default_repo(args.namespace, name)
    return choose_repo(name, settings.lock_path(sample=release.synthetic), os.environ.get("OPENFARM_HF_NAMESPACE", ""))


def _show_in_dagster(release: Release, done: Published) -> None:
    from pipelines.orchestration.instance import record_published, shared_instance  # slow to import

    with shared_instance() as instance:
        if instance:
            record_published(instance, release, done.repo, str(done.commit), done.describe(dry_run=False))
