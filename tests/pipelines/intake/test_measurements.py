"""Labels that are measured numbers, in small synthetic tables."""

import re

import pytest

from data_contracts.errors import OpenFarmError
from tests.pipelines.intake.datasets import of_table, read

MEASURED = 'label = "cortisol"\nmeasurement = "Cortisol"\ngroups = "pig"'


def parsed(values, top=""):
    return read(of_table("cortisol,pig", [(value, f"p{n}") for n, value in enumerate(values)], MEASURED, top))


def test_rows_keep_their_exact_values_however_they_are_spelt():
    found = parsed(
        ["0", "0,146", " 12,5 ", ",5", "\u22121", "1E-3", "NA", "007", "0.123456789012345", "-999"], "missing = -999"
    )
    assert [record.values["cortisol"] for record in found.records] == [
        0,
        0.146,
        12.5,
        0.5,
        -1,
        0.001,
        7,
        0.123456789012345,
    ]
    assert [drop.reason for drop in found.draft.dropped] == ["unlabelled"] * 2
    assert next(column.type for column in found.draft.contract.columns if column.name == "cortisol") == "float"


@pytest.mark.parametrize(
    ("values", "counts"), [(range(40), [10] * 4), ([0] * 35 + [1, 2, 3, 4, 5], [35, 5]), ([1] + [9] * 9, [1, 9])]
)
def test_the_ranges_are_quartiles_and_none_is_empty(values, counts):
    found = parsed(values)
    task = found.draft.contract.main_task
    ranges = [task.label_of(record.values) for record in found.records]
    assert [ranges.count(name) for name in task.labels] == counts


@pytest.mark.parametrize("cell", ["<0.5", "12 ng/ml", "1.234,5", "1 2", "inf", "3-4", "ND", "12%", "1e999"])
def test_a_cell_that_is_no_plain_number_is_named(cell):
    with pytest.raises(OpenFarmError, match=rf"{re.escape(repr(cell))}, in .*t\.csv, line\(s\) 3"):
        parsed([1, cell, 2])


@pytest.mark.parametrize(
    ("values", "cause"),
    [(["1,234", "2.5"], "could be 1234 or 1.234"), (["1.234", "2,5"], "could be a whole"), ([3, 3], "nothing to")],
)
def test_numbers_that_are_ambiguous_or_all_alike_are_refused(values, cause):
    with pytest.raises(OpenFarmError, match=cause):
        parsed(values)
