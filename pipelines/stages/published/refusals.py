"""Checks for every reason not to publish, before anything is sent."""

import re
from collections.abc import Collection

from data_contracts.errors import Command, Flag, OpenFarmError, UsageError, list_some, suggest
from data_contracts.releases import hub
from data_contracts.releases.hub_calls import HubError, NotOnHub
from data_contracts.releases.references import open_on_hub
from data_contracts.releases.release import Release
from data_contracts.support.console import say
from pipelines.leakage.history import read_history
from pipelines.leakage.moves import Moves, find_moves
from pipelines.stages.published.plan import Plan

ALLOWANCES = ("synthetic", "unverified", "moved-groups")
_ALLOW_MOVES = Flag("--allow", "moved-groups")
_TAG = re.compile(r"\w[\w+-]*(\.[\w+-]+)*", re.ASCII)


def check_arguments(repo: str, tag: str | None, allow: Collection[str]) -> None:
    hub.require_repo(repo)
    if tag is not None and (not _TAG.fullmatch(tag) or tag in ("main", "HEAD") or tag.endswith(".lock")):
        raise UsageError(f"{tag!r} cannot be a tag. Use letters, digits, '.', '-' and '_', as in v1.0.")
    for reason in allow:
        if reason not in ALLOWANCES:
            raise UsageError(f"{reason!r} is not something to allow. {suggest(reason, ALLOWANCES)}")


def check_source(release: Release, allow: Collection[str]) -> None:
    name = release.contract.name
    if release.manifest is None:
        raise OpenFarmError(f"{release.location} has no manifest. Run ", Command("build", name), " first.")
    if release.synthetic:
        if "synthetic" not in allow:
            cause = f"This {name} is synthetic."
            raise OpenFarmError(cause, " To publish it all the same, add ", Flag("--allow", "synthetic"), ".")
    elif not release.manifest.source.verified and "unverified" not in allow:
        cause = f"This {name} was built from unverified files."
        raise OpenFarmError(cause, " Build it from the source's own files, or add ", Flag("--allow", "unverified"), ".")


def check_repository(release: Release, plan: Plan, *, public: bool, tag: str | None, allow: Collection[str]) -> None:
    if plan.needs_commit and plan.is_public and not public:
        cause = f"{plan.repo} is public, so anyone could read this release."
        raise OpenFarmError(cause, " Add ", Flag("--public"), ", or name a private repository.")
    if plan.needs_commit and plan.has_data:
        _check_succession(release, plan, allow_moves="moved-groups" in allow)
    tagged = tagged_commit(plan.repo, tag) if tag and plan.head else None
    if tagged and (plan.needs_commit or tagged != plan.head):
        raise OpenFarmError(f"{plan.repo}@{tag} already names {tagged}, and others may rely on it. Choose a new tag.")


def tagged_commit(repo: str, tag: str) -> str | None:
    try:
        return hub.look_up(repo, tag)[0]
    except NotOnHub:
        return None


def _check_succession(release: Release, plan: Plan, *, allow_moves: bool) -> None:
    """Refuse a release that would test on what one of the repository's earlier releases trained on."""
    name, current_name = release.contract.name, f"{plan.repo}@{plan.head}"
    try:
        current = open_on_hub(plan.repo, plan.head)
        moves = None if allow_moves or current.contract.name != name else _moves_since(current, release)
    except HubError:
        raise
    except OpenFarmError as error:
        if allow_moves:
            return
        cause = f"\nSo nothing shows that no group of {name} has moved between training and test."
        remedy = (f" To replace the data of {plan.repo} all the same, add ", _ALLOW_MOVES, ".")
        raise OpenFarmError(*error.args, cause, *remedy) from error
    if current.contract.name != name:
        raise OpenFarmError(f"{plan.repo} holds {current.contract.name}, not {name}. Name another repository.")
    if release.synthetic and not current.synthetic and not allow_moves:
        raise OpenFarmError(
            f"{plan.repo} holds real data, which this synthetic release would replace. Name another repository."
        )
    if moves and moves.all:
        cause = (
            f"{len(moves.groups):,} group(s) and {len(moves.rows):,} row(s) have moved between training and test "
            f"since {current_name} ({list_some(moves.all)}), so a model that was trained on a release there could be "
            "tested on what it knows. "
        )
        extend = ("Build with ", Flag("--extend", current_name, quoted=True))
        first = extend if current.manifest else ("Name a new repository",)
        raise OpenFarmError(cause, *first, ", or add ", _ALLOW_MOVES, ".")
    # Sounds and pictures would have been recognised. A table's rows may be the old ones with other names and values.
    if moves and not moves.is_related and release.contract.medium == "table":
        raise OpenFarmError(
            f"No group or row of {current_name} is in this release, so nothing shows that no animal has moved "
            "between training and test. If the animals were renamed, undo that. If they are other animals, add ",
            _ALLOW_MOVES,
            ".",
        )


def _moves_since(current: Release, release: Release) -> Moves:
    history = read_history(current, with_commits=True)
    moves = find_moves(history, release)
    for warning in history.warnings:
        say(f"warning: {warning}")
    return moves
