"""Reads a label that is a measured number, such as cortisol, and finds the quantiles that it is stratified on."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

from data_contracts.contract import ColumnType, Value
from data_contracts.errors import OpenFarmError, list_some
from data_contracts.tables.cell_values import refuse_ambiguous_commas
from data_contracts.tables.spelling import NO_VALUE, normalize
from data_contracts.tables.table import Table
from pipelines.intake.label_kinds import LabelColumn

_QUANTILES = 4
_NUMBER = re.compile(r"[-+]?([0-9]{1,20}[.,]?[0-9]{0,30}|[.,][0-9]{1,30})(e[-+]?[0-9]{1,2})?")
_THOUSANDS_POINT = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")


class Measurement(LabelColumn):
    """Holds a label that is a number. Its `classes` are the ranges between its quartiles."""

    stored_type: ClassVar[ColumnType] = "float"

    def read(self, cells: Sequence[str], meanings: Mapping[str, str], table: Table) -> None:
        texts = ["" if normalize(cell) in NO_VALUE else cell.strip().lower().replace("\u2212", "-") for cell in cells]
        self._refuse_other_than_numbers(texts, cells, table)
        self.values = [str(float(text.replace(",", ".")) + 0) if text else None for text in texts]
        numbers = sorted(float(value) for value in self.values if value)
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

    def _refuse_other_than_numbers(self, texts: Sequence[str], cells: Sequence[str], table: Table) -> None:
        if wrong := [at for at, text in enumerate(texts) if text and not _NUMBER.fullmatch(text)]:
            raise OpenFarmError(
                f"{self.column} is a measurement, but {len(wrong):,} of its cells hold no plain number: "
                f"{list_some(dict.fromkeys(repr(cells[at]) for at in wrong))}, in "
                f"{table.places(table.rows[at] for at in wrong)}. Leave out units and thousands separators. For a "
                "value beyond the limit of detection, write the number that you analyse, or list it under missing."
            )
        refuse_ambiguous_commas(table, self.column, texts)
        with_point = next((at for at, text in enumerate(texts) if _THOUSANDS_POINT.fullmatch(text)), None)
        if with_point is not None and any("," in text for text in texts):
            raise OpenFarmError(
                f"{table.place(table.rows[with_point])}: {cells[with_point]} in {self.column} could be a whole number, "
                "as other cells have commas. Write all of them with a decimal point and no thousands separator."
            )
