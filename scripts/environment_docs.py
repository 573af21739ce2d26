"""Rewrite the generated tables of docs/environments.md: `python -m scripts.environment_docs`."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from data_contracts.catalog import CONTRACTS
from evals.environments import ENVIRONMENTS
from evals.environments.bioacoustics import ALIASES, DATASET_OF

PAGE = Path(__file__).parent.parent / "docs" / "environments.md"
_BLOCK = re.compile(r"<!-- (\S+) -->\n.*?<!-- end -->", re.DOTALL)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _tasks() -> str:
    rows = []
    for name, dataset in DATASET_OF.items():
        labels = next(task.labels for task in CONTRACTS[dataset].tasks if task.name == name)
        rows.append([_code([name]), _code(labels), _code(alias for alias in ALIASES if ALIASES[alias] == name)])
    return _table(["Task", "Labels", "Also named"], rows)


def _arguments(environment: str) -> str:
    rows = [
        [f"`{name}`", kind, f"`{default}`", re.sub(r"<\w+>|\{\w+\}", r"`\g<0>`", meaning)]
        for name, kind, default, meaning in ENVIRONMENTS[environment].arguments.describe()
    ]
    return _table(["Argument", "Type", "Default", "Meaning"], rows)


def with_current_tables(page: str) -> str:
    def block(match: re.Match[str]) -> str:
        return f"<!-- {match[1]} -->\n{_tasks() if match[1] == 'tasks' else _arguments(match[1])}\n<!-- end -->"

    return _BLOCK.sub(block, page)


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text("utf-8")), encoding="utf-8", newline="\n")
