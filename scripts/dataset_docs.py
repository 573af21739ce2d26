"""Fill the generated parts of docs/datasets.md from the contracts, the recipe and the gates."""

import re
from pathlib import Path

from pipelines.gates import GATES
from pipelines.recipe import Recipe
from pipelines.release.markdown import escape, table
from pipelines.source import Source
from pipelines.sources import SOURCES

PAGE = Path(__file__).parent.parent / "docs" / "datasets.md"


def _source(source: Source) -> str:
    contract, credit = source.contract, source.contract.credit
    recipe = source.recipe.model_dump(exclude_defaults=True)
    facts = [
        f"**Credit:** {escape(credit.authors)}. [{escape(credit.citation)}]({credit.url}) Licence: {credit.license}.",
        f"**Held out:** {escape(contract.held_out)}",
        *(f"**`{name}`:** {escape(text)}" for name, text in contract.extra_splits.items()),
        "**Tasks:** " + ", ".join(f"`{task.name}` ({len(task.labels)} classes)" for task in contract.tasks) + ".",
        *(["**Recipe:** " + ", ".join(f"`{key}={value}`" for key, value in recipe.items()) + "."] if recipe else []),
        *map(escape, contract.limits),
    ]
    return f"### {source.name}\n\n{escape(contract.summary)}\n\n" + "\n".join(f"- {fact}" for fact in facts)


def updated_page() -> str:
    settings = [
        [key, "the source's" if field.default is None else str(field.default), field.description]
        for key, field in Recipe.model_fields.items()
    ]
    parts = {
        "gates": table(["Gate", "Holds that"], GATES.items()),
        "recipe": table(["Key", "Default", "Meaning"], settings),
        "sources": "\n\n".join(map(_source, SOURCES.values())),
    }
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}{parts[match[2]]}\n{match[3]}",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(updated_page(), encoding="utf-8", newline="\n")
