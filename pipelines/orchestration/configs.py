"""Declares each asset's settings, which the Launchpad shows and checks."""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from data_contracts.contract import Value
from pipelines.core.recipe import Recipe


class SourceConfig(dg.Config):
    sample: bool = Field(default=False, description="Use a small synthetic sample, with no network")
    allow_unverified: bool = Field(default=False, description="Accept files that differ from the pins, and mark them")


class ExtendConfig(dg.Config):
    extend: str = Field(
        default="",
        description="A release whose groups keep their sides: a pinned name, a folder or owner/name. "
        "By default the TOML file's",
    )


class ReleaseConfig(dg.Config):
    update_lock: bool = Field(default=False, description="Pin this build even if a published release is pinned")


class PublishedConfig(dg.Config):
    repo: str = Field(default="", description="OWNER/NAME. By default the pinned one, else one in the hub's namespace")
    public: bool = Field(default=False, description="Let anyone read the repository")
    free_text_reviewed: bool = Field(default=False, description="The free text has been read, and may go public")
    dry_run: bool = Field(default=False, description="Log what would change, and change nothing")
    tag: str = Field(default="", description="A tag for the commit")
    allow: list[str] = Field(default=[], description="Any of synthetic, unverified and moved-groups")


def recipe_config(defaults: Mapping[str, Value], base: type[dg.Config] = dg.Config) -> type[dg.Config]:
    """Return a config class with the recipe's fields that are in `defaults`.

    The Launchpad checks types and choices but knows no ranges. Those are described, and `Recipe.changed` holds to them.
    """
    fields: dict[str, Any] = {
        key: (
            Recipe.model_fields[key].annotation,
            Field(default=value, description=_describe(Recipe.model_fields[key])),
        )
        for key, value in defaults.items()
    }
    return create_model("RecipeConfig", __base__=base, **fields)


def _describe(field: FieldInfo) -> str:
    limits = [getattr(limit, kind) for kind in ("ge", "le") for limit in field.metadata if hasattr(limit, kind)]
    return f"{field.description} ({limits[0]:,} to {limits[1]:,})" if len(limits) == 2 else str(field.description)
