"""What the TOML file's keys make of a source."""

import pytest

from pipelines.sources.own_data.own_source import own_source
from tests.pipelines.sources.own_data.datasets import of_table

BY_CAT = 'label = "mood"\ngroups = ["cat"]'


@pytest.mark.parametrize(
    ("column", "cell", "is_free_text"),
    [
        *((name, "ask Giulia", True) for name in ("Notes", "fieldnotes", "COMMENT", "vet_remarks", "Bemerkungen")),
        ("other", "the door slammed so ask Giulia", True),
        ("breed", "Maine Coon", False),
        ("notes per call", 3, False),
        ("Notes", "", False),
    ],
)
def test_free_text_is_known_by_its_length_or_its_columns_name(column, cell, is_free_text):
    rows = [["calm", "Luna", cell], ["upset", "Nala", ""]]
    contract = own_source(of_table(f"mood,cat,{column}", rows, f'{BY_CAT}\naudit = ["{column}"]')).contract
    assert [own.name for own in contract.columns if own.free_text] == [column] * is_free_text
