"""Checks an environment's arguments before anything is read. Their fields also serve as their documentation."""

import json
import os
import string
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from data_contracts.errors import UsageError, describe_invalid, suggest
from evals.tasks.hosted_models import DEFAULT_MODEL, EXPLANATION_JUDGE, PRIME_URL


def checked_url(url: str) -> str:
    """Check an endpoint's URL, and return it as a run records it. No error repeats it, as it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or any(char.isspace() or not char.isprintable() for char in url.strip()):
        raise UsageError("An endpoint is an http or https URL, such as http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            "An endpoint's URL is saved with the run, so it takes no password or query. Use a key. "
            "For Azure, use the URL that ends in /openai/v1, which needs no api-version."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


Location = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value),
]
Url = Annotated[str, AfterValidator(checked_url)]


class Arguments(BaseModel):
    # Strict, so that "false" is not taken for true, nor true for 1.
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> Self:
        for name, value in given.items():
            if name not in cls.model_fields:
                raise UsageError(f"There is no argument {name!r}. {suggest(name, cls.model_fields)}")
            choices = _choices(cls.model_fields[name].annotation)
            if choices and isinstance(value, str) and value not in choices:
                raise UsageError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            raise UsageError(f"Wrong argument. {describe_invalid(error)}") from None

    @classmethod
    def describe(cls) -> list[tuple[str, str, str, str]]:
        """Return the name, type, default and meaning of each argument."""
        return [
            (
                name,
                _type_name(field.annotation),
                "required" if field.is_required() else json.dumps(field.default),
                field.description or "",
            )
            for name, field in cls.model_fields.items()
        ]


def one_of(kind: str, names: Iterable[str], aliases: Mapping[str, str]) -> Callable[[str], str]:
    """Return a validator that accepts these names, and turns an alias into the name that it stands for."""
    known = tuple(names)

    def canonical(name: str) -> str:
        if aliases.get(name, name) not in known:
            raise ValueError(f"there is no {kind} {name!r}. {suggest(name, known)}")
        return aliases.get(name, name)

    return canonical


def template_field(*placeholders: str) -> Any:
    """Return the field of `user_prompt_override`. Validate it with `template_check` and the same placeholders."""
    listed = ", ".join(f"{{{name}}}" for name in placeholders)
    return Field(default=None, description=f"Replaces the user prompt. Placeholders: {listed}")


def template_check(*placeholders: str) -> AfterValidator:
    def check(template: str) -> str:
        try:
            used = [part[1:] for part in string.Formatter().parse(template) if part[1] is not None]
        except ValueError as error:
            raise ValueError(f"{error}. Write a literal brace twice") from None
        for name, format_spec, conversion in used:
            if name not in placeholders:
                hint = suggest(str(name), placeholders)
                raise ValueError(f"there is no placeholder {{{name}}}, and a literal brace is written twice. {hint}")
            if format_spec or conversion:
                raise ValueError(f"write the placeholder plainly, as {{{name}}}")
        return template

    return AfterValidator(check)


def _members(annotation: object) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _members(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for part in get_args(annotation) for member in _members(part)]
    return [annotation]


def _choices(annotation: object) -> list[str]:
    return [choice for member in _members(annotation) if get_origin(member) is Literal for choice in get_args(member)]


def _type_name(annotation: object) -> str:
    plain = [member for member in _members(annotation) if get_origin(member) is not Literal]
    names = ["null" if member is NoneType else member.__name__ for member in plain]
    return ", ".join([*map(json.dumps, _choices(annotation)), *names])


class JudgeArgs(Arguments):
    judge_model: str = Field(default=DEFAULT_MODEL, min_length=1, description="The judge")
    judge_base_url: Url = Field(default=PRIME_URL, description="The judge's endpoint")
    judge_api_key_var: str | None = Field(
        default=None,
        description="The variable that holds the judge's key. By default the endpoint's own: PRIME_API_KEY for Prime",
    )


class ReasoningJudgeArgs(JudgeArgs):
    judge_model: str = Field(
        default=EXPLANATION_JUDGE,
        min_length=1,
        description="The external judge. Prime is sent the default with its owner",
    )
    judge_mode: Literal["none", "self", "external"] = Field(
        default="none", description="Who grades the explanation, where one is required"
    )
    accuracy_reward_weight: float = Field(default=1.0, description="Weight of accuracy_reward")
    judge_reward_weight: float = Field(default=1.0, description="Weight of the judge's score")
