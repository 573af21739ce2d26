from types import SimpleNamespace

import dagster as dg
import pytest

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import Provenance
from pipelines.core.draft import Draft, Item
from pipelines.core.home import Home
from pipelines.orchestration.outputs import load_input, save_output


def item(row_id, **values):
    return Item(row_id, f"{row_id}.wav", ("pig 1",), None, {"note": "two\nlines\r\u2028", "count": 1, **values})


DRAFT = Draft(
    CONTRACTS["ungulate"],
    Provenance(pins={}, content_sha256="0" * 64, verified=False, synthetic=True),
    rows_in=3,
    dropped=[],
    items=[item("a", rms=None)],
    splits={"train": [item("b")], "test": [], "train_raw": [item("a", rms=0.5), item("b")]},
)


@pytest.fixture
def saved(tmp_path):
    context = SimpleNamespace(run=SimpleNamespace(run_id="run"), asset_key=dg.AssetKey(["ungulate", "splits"]))
    return save_output(context, Home(tmp_path), DRAFT)


def test_a_draft_is_read_as_it_was_saved_and_holds_each_item_once(saved):
    draft = load_input(saved, Draft)
    assert draft == DRAFT
    assert draft.splits["train"][0] is draft.splits["train_raw"][1]


@pytest.mark.parametrize("kept", range(5))
def test_a_draft_that_lost_its_last_lines_is_refused(saved, kept):
    saved.write_bytes(b"".join(saved.read_bytes().splitlines(keepends=True)[:kept]))
    with pytest.raises(OpenFarmError, match="is damaged"):
        load_input(saved, Draft)
