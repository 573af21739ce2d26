"""Selects the rows of a release that a task scores, those that it may learn from, and the fields that it shows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import pstdev
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from data_contracts.contract import UNIDENTIFIED, Value, raw_split_of, side_of
from data_contracts.errors import OpenFarmError, UsageError, suggest
from data_contracts.support.nouns import as_noun
from evals.tasks.arguments import Arguments, Location
from evals.tasks.input import Input
from evals.tasks.preparation import Clipping, MediaRecipe, Preparation
from evals.tasks.sampling import draw
from evals.tasks.task import ALL, DatasetRef, Example, Task, TaskInfo
from evals.tasks.vocabulary import SYNONYMS, Numbers, Vocabulary

if TYPE_CHECKING:
    from data_contracts.releases.release import Release

VALIDATION = "validation"
ABSTENTION = "UNINTELLIGIBLE"
_VALIDATION_FOLD = 1
_TRAINS_ON_TEST = "train_split names the test side. A model that learns from it can no longer be scored on that side."


class ReleaseArgs(Arguments):
    dataset_id: Location | None = Field(
        default=None, description="A Hub id, folder or pinned name. By default, the lock file's pin"
    )
    dataset_revision: str | None = Field(default=None, description="A branch, tag or commit of it")
    train_split: str | None = Field(default="train", description="The rows that trainers and baselines learn from")
    test_split: str = Field(
        default="test",
        description='The rows to score: a split, "all" for every identified animal, or "validation" for fold 1',
    )
    seed: int = Field(default=42, description="Fixes the shuffle, and so every sample")
    require_explanation: bool = Field(default=True, description="Ask for <explanation> before <answer>")
    format_reward_weight: float = Field(default=0.0, description="Weight of format_reward")
    system_prompt_override: str | None = Field(default=None, description="Replaces the system prompt")

    @model_validator(mode="after")
    def _sides_differ(self) -> Self:
        if self.train_split in (ALL, UNIDENTIFIED):
            raise ValueError(f"train_split cannot be {self.train_split!r}, which may hold the test animals")
        if self.train_split is not None and side_of(self.train_split) == side_of(self.test_split):
            raise ValueError(
                f"train_split {self.train_split!r} and test_split {self.test_split!r} share rows. "
                "Change one, or set train_split to null"
            )
        return self


class ReleaseTask(Task):
    clipping = Clipping()
    foreign_training: Sequence[Example] = ()
    """With `--train-on`, these rows of the other dataset take the place of the training rows."""

    def __init__(
        self,
        name: str,
        release: Release,
        dataset: DatasetRef,
        args: ReleaseArgs,
        *,
        budget: int,
        balanced: bool = False,
        may_abstain: bool = False,
    ) -> None:
        self.release, self.contract, self.args = release, release.contract, args
        self.medium, self._budget, self._balanced = self.contract.medium, budget, balanced
        credit = self.contract.credit
        parts = (self.contract.title, credit.authors, credit.url, f"licence {credit.license}")
        self.credit = "" if dataset.synthetic else " · ".join(filter(None, parts))
        specs = {task.name: task for task in self.contract.tasks}
        if name not in specs:
            raise UsageError(f"{dataset.id} has no task {name!r}. {suggest(name, specs)}")
        self.spec = specs[name]
        if balanced and self.spec.is_measurement:
            raise UsageError(f"{name} is a measurement, so it has no classes to balance. Leave balancing_strategy out.")
        for split, derived in ((args.test_split, [ALL, VALIDATION]), (args.train_split, [])):
            if split is not None and split not in (known := [*release.splits, *derived]):
                raise UsageError(f"{dataset.id} has no split {split!r}. {suggest(split, known)}")
        self._validates = args.test_split == VALIDATION and VALIDATION not in release.splits
        if self._validates and not (release.manifest and release.manifest.folds):
            raise OpenFarmError(
                f"This release of {self.contract.name} has no folds, and so no validation split. "
                "Build it again with `python -m pipelines build`."
            )
        trains_on_test = side_of(args.train_split or "") == "test" and args.test_split != ALL
        if trains_on_test and _TRAINS_ON_TEST not in dataset.warnings:
            dataset = dataset.model_copy(update={"warnings": (*dataset.warnings, _TRAINS_ON_TEST)})
        self.info = TaskInfo(
            name=name,
            kind="measurement" if self.spec.is_measurement else "ordinal" if self.spec.ordinal else "classes",
            labels=() if self.spec.is_measurement else self.spec.labels,
            dataset=dataset,
            split=args.test_split,
            group_unit=self._group_unit(),
            facet_name=self.contract.balance_within,
            site_unit=self.contract.site and as_noun(self.contract.site),
            test_sites=self._chosen_sites() if side_of(args.test_split) == "test" else None,
            animal_unit=self.contract.animal_column and as_noun(self.contract.animal_column),
        )
        self.shown_columns = self.contract.shown_columns(self.spec)
        self.reward_weights = {"accuracy_reward": 1.0, "format_reward": args.format_reward_weight}
        self.allowed_answers = self.info.labels
        if may_abstain and ABSTENTION not in self.spec.labels:
            self.allowed_answers += (ABSTENTION,)
        spellings = {label: list(SYNONYMS.get(name, {}).get(label, ())) for label in self.allowed_answers}
        for label, stored in {label: stored for stored, label in self.spec.stored_as.items()}.items():
            spellings.setdefault(label, []).append(stored)
        reader = Numbers if self.spec.is_measurement else Vocabulary
        self.vocabulary = reader(self.allowed_answers, spellings, self.spec.meanings)

    def _group_unit(self) -> str:
        """Of a user's group columns, name the widest, so that 21 cats of 11 owners do not read as 11 cats or owners."""
        units = self.contract.group_unit.split(" or ")
        if len(units) < 2 or not set(units) <= {column.name for column in self.contract.columns}:
            return self.contract.group_unit
        rows = [row for split in self._identified_splits() for row in self.release.rows(split)]
        values = {unit: {row.values[unit] for row in rows} for unit in reversed(units)}
        filled = [unit for unit in values if None not in values[unit]]
        widest = min(filled, key=lambda unit: len(values[unit]), default=units[0])
        return self.contract.group_unit if widest == units[0] else widest

    def _chosen_sites(self) -> tuple[str, ...] | None:
        if not (manifest := self.release.manifest):
            return None
        return self.contract.chosen_sites(manifest.recipe, lambda split: (r.values for r in self.release.rows(split)))

    @property
    def given(self) -> list[str]:
        picture = "spectrogram" if self.medium == "audio" else "picture"
        parts = {"sound": self.shows_sound, picture: self.shows_picture, "fields": self.shown_columns}
        return [name for name, is_given in parts.items() if is_given]

    def fields(self, example: Example) -> dict[str, Value]:
        """Return the values that a model may see. No value of a row reaches a model in any other way."""
        return self.preparation.shown_fields(example.info)

    @cached_property
    def preparation(self) -> Preparation:
        recorded = self.release.manifest.recipe if self.release.manifest else {}
        recipe = {name: value for name, value in recorded.items() if name in MediaRecipe.model_fields}
        return Preparation(
            medium=self.medium,
            recipe=MediaRecipe.model_validate(recipe | {"max_frequency_hz": self.contract.max_frequency_hz}),
            clipping=self.clipping,
            shows_sound=self.shows_sound,
            shows_picture=self.shows_picture,
            fields=tuple(self.shown_columns),
        )

    def inputs(self, example: Example) -> Input:
        if not (example.row and (self.shows_sound or self.shows_picture)):
            return Input(fields=self.fields(example))
        from evals.tasks.media import media_inputs

        return replace(media_inputs(self.preparation, example.row.media), fields=self.fields(example))

    def read_label(self, text: str) -> str | None:
        label = self.vocabulary.match([text])
        return None if self.is_abstention(label) else label

    def is_abstention(self, answer: str | None) -> bool:
        return answer == ABSTENTION and ABSTENTION not in self.info.labels

    def reward_parts(self, example: Example, label: str) -> dict[str, float]:
        accuracy = float(label == example.target)
        if self.spec.is_measurement and label not in ("", ABSTENTION):
            accuracy = math.exp(-abs(float(label) - float(example.target)) / self._spread)
        earned = {"accuracy_reward": accuracy, "format_reward": not self.args.require_explanation}
        return {name: float(earned.get(name, 0)) for name in self.reward_weights}

    @cached_property
    def _spread(self) -> float:
        """Return the standard deviation of a measurement over all the identified rows."""
        return pstdev(float(row.target) for split in self._identified_splits() for row in self._read(split)) or 1

    def examples(self) -> Sequence[Example]:
        return self._test_examples

    def uncapped_examples(self) -> Sequence[Example]:
        return self._test_pool

    def source_paths(self) -> Iterable[tuple[str | None, str | None]]:
        rows = (row for split in self.release.splits for row in self.release.rows(split))
        dropped = self.release.manifest.dropped if self.release.manifest else ()
        return [
            *{row.id: str(row.values["source_path"]) for row in rows}.items(),
            *((example.id, str(example.info["source_path"])) for example in self.foreign_training),
            *((None, d.source_path) for d in dropped),
        ]

    def training_examples(self, *, capped: bool = True) -> Sequence[Example]:
        if self.foreign_training:
            return self.foreign_training
        return draw(self._training_pool, self.args.seed, self._budget if capped else -1, balanced=self._balanced)

    @property
    def has_training_rows(self) -> bool:
        return self.args.train_split is not None and self.info.split != ALL

    @cached_property
    def _test_examples(self) -> list[Example]:
        return draw(self._test_pool, self.args.seed, self._budget, balanced=self._balanced)

    @cached_property
    def _test_pool(self) -> list[Example]:
        if self._validates:
            examples = [example for example in self._read("train_raw") if example.fold == _VALIDATION_FOLD]
        else:
            splits = self._identified_splits() if self.info.split == ALL else [self.info.split]
            examples = [example for split in splits for example in self._read(split)]
        if not examples:
            raise OpenFarmError(f"No row of {self.info.split} has a label for {self.info.name}. Choose another split.")
        return examples

    @cached_property
    def _training_pool(self) -> list[Example]:
        examples = self._read(str(self.args.train_split)) if self.has_training_rows else []
        kept = [example for example in examples if not (self._validates and example.fold == _VALIDATION_FOLD)]
        if examples and not kept:
            raise OpenFarmError(
                f"All of {self.args.train_split} is in the validation fold, so nothing is left to train on. "
                "Set train_split to null, or build with more groups or folds."
            )
        return kept

    def _identified_splits(self) -> list[str]:
        sides = [side for side in ("train", "test", *self.contract.extra_splits) if side != UNIDENTIFIED]
        # An earlier release may have no raw splits.
        widest = [raw_split_of(side) if raw_split_of(side) in self.release.splits else side for side in sides]
        return [split for split in widest if split in self.release.splits]

    def _read(self, split: str) -> list[Example]:
        examples = []
        for row in self.release.rows(split):
            if (label := self.spec.value_of(row.values)) is None:
                continue
            value = float(label) if self.spec.is_measurement else None
            if value is None and label not in self.spec.labels:
                raise OpenFarmError(
                    f"Row {row.id} of {self.info.dataset.id} has the label {label!r}, which {self.info.name} does not "
                    "know. Check that this is the right dataset."
                )
            facet, animal, site = (
                None if (cell := row.values.get(column or "")) is None else str(cell)
                for column in (self.info.facet_name, self.contract.animal_column, self.contract.site)
            )
            fold = number if isinstance(number := row.values.get("fold_id"), int) else None
            examples.append(Example(row.id, row.group_id, label, row.values, facet, value, row, fold, animal, site))
        return examples
