"""Chooses the repository for a release, where the user has named none."""

from pathlib import Path

from data_contracts.errors import Flag, UsageError
from data_contracts.releases.earlier import EARLIER_RELEASES
from data_contracts.releases.lock import read_pins


def default_repo(namespace: str, name: str) -> str:
    """Return the repository's name in a namespace. The earlier project's datasets keep the names that it gave them."""
    if name in EARLIER_RELEASES:
        return f"{namespace}/{EARLIER_RELEASES[name].repo.partition('/')[2]}"
    return f"{namespace}/openfarm-{'-'.join(filter(None, name.split('_')))}"


def choose_repo(name: str, lock_path: Path, namespace: str) -> str:
    """Return the repository to publish to: the pinned one, unless it lies outside a given `namespace`."""
    pin = read_pins(lock_path).get(name)
    # Someone else's lock file may pin a repository outside the user's own namespace.
    if pin and pin.repo and (not namespace or pin.repo.startswith(f"{namespace}/")):
        return pin.repo
    if namespace:
        return default_repo(namespace, name)
    flags = (Flag("--repo"), " or ", Flag("--namespace"))
    raise UsageError(f"Say where {name} goes: give ", *flags, ", or set OPENFARM_HF_NAMESPACE.")
