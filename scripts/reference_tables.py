"""`make docs`: fill the generated parts of the docs from the contracts, the recipe, the gates and the arguments."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from data_contracts.catalog import CONTRACTS
from evals.environments import ENVIRONMENTS, Environment
from evals.environments.bioacoustics import ALIASES, DATASET_OF
from pipelines.core.recipe import Recipe
from pipelines.leakage.gates import GATES
from pipelines.sources import SOURCES
from pipelines.sources.source import Source
from pipelines.stages.release.markdown import escape

DOCS = Path(__file__).parent.parent / "docs"
_BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def parts() -> dict[str, str]:
    return {
        "gates": _table(["Gate", "Passes if"], ([f"`{name}`", claim] for name, claim in GATES.items())),
        "recipe": _recipe(),
        "sources": "\n\n".join(map(_source, SOURCES.values())),
        "tasks": _tasks(),
        **{name: _arguments(environment) for name, environment in ENVIRONMENTS.items()},
    }


def with_current_parts(page: str) -> str:
    current = parts()
    return _BLOCK.sub(lambda match: f"{match[1]}{current[match[2]]}\n{match[3]}", page)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _recipe() -> str:
    rows = [
        [f"`{key}`", "the source's" if field.default is None else field.default, field.description]
        for key, field in Recipe.model_fields.items()
        if key != "video"  # only a TOML file sets it
    ]
    return _table(["Key", "Default", "Meaning"], rows)


def _source(source: Source) -> str:
    contract, credit = source.contract, source.contract.credit
    recipe = [f"{key}={value}" for key, value in source.recipe.model_dump(exclude_defaults=True).items()]
    facts = [
        f"**Credit:** {escape(credit.authors)}. [{escape(credit.citation)}]({credit.url}) Licence: {credit.license}.",
        f"**Held out:** {escape(contract.held_out)}",
        *(f"**`{name}`:** {escape(text)}" for name, text in contract.extra_splits.items()),
        "**Tasks:** " + ", ".join(f"`{task.name}` ({len(task.labels)} classes)" for task in contract.tasks) + ".",
        *([f"**Recipe:** {_code(recipe)}."] if recipe else []),
        *map(escape, contract.limits),
    ]
    return f"### {source.name}\n\n{escape(contract.summary)}\n\n" + "\n".join(f"- {fact}" for fact in facts)


def _tasks() -> str:
    rows = []
    for name, dataset in DATASET_OF.items():
        labels = next(task.labels for task in CONTRACTS[dataset].tasks if task.name == name)
        rows.append([_code([name]), _code(labels), _code(alias for alias in ALIASES if ALIASES[alias] == name)])
    return _table(["Task", "Labels", "Also named"], rows)


def _arguments(environment: Environment) -> str:
    """List the arguments with their defaults. `--help` gives their types and meanings."""
    defaults = {name: default for name, _, default, _ in environment.arguments.describe()}
    return f"Arguments: {_code(name if text == 'required' else f'{name}={text}' for name, text in defaults.items())}."


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(with_current_parts(path.read_text("utf-8")), encoding="utf-8", newline="\n")
