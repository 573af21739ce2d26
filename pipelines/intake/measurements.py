"""Reads a label that is a measured number, such as cortisol, and finds the quantiles that it is stratified on."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

from data_contracts.contract import ColumnType, Value
from data_contracts.errors import OpenFarmError
from data_contracts.tables.measured_values import read_numbers
from data_contracts.tables.table import Table
from pipelines.intake.label_kinds import LabelColumn

_QUANTILES = 4
_BEYOND_DETECTION = (
    "For a value beyond the limit of detection, write the number that you analyse, or list it under missing."
)


class Measurement(LabelColumn):
    """Holds a label that is a number. Its `classes` are the ranges between its quartiles."""

    stored_type: ClassVar[ColumnType] = "float"

    def read(self, cells: Sequence[str], meanings: Mapping[str, str], table: Table) -> None:
        found = read_numbers(table, self.column, cells, _BEYOND_DETECTION)
        self.values = [None if number is None else str(number) for number in found]
        numbers = sorted(number for number in found if number is not None)
        if len(set(numbers)) < 2:
            raise OpenFarmError(
                f"{self.column} in {table.where} has {len(set(numbers))} different number(s), so there is nothing to "
                "predict. Check that this is the label column."
            )
        quantiles = {numbers[math.ceil((len(numbers) - 1) * part / _QUANTILES)] for part in range(1, _QUANTILES)}
        # A range starts at its cut, so the least value is no cut: nothing lies below it.
        cuts = sorted(quantiles - {numbers[0]}) or [sorted(set(numbers))[1]]
        ends = [f"{cut:.15g}" for cut in cuts]
        between = [f"{low} to under {high}" for low, high in pairwise(ends)]
        self.classes = [f"under {ends[0]}", *between, f"{ends[-1]} or more"]
        self.task_fields = {"cuts": tuple(cuts)}

    def stored_values(self) -> Sequence[Value]:
        return [None if value is None else float(value) for value in self.values]
