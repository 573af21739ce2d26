import pytest

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError
from data_contracts.releases.manifest import NearCopies, Provenance
from pipelines.core.draft import Decoded, Divided, Draft, Item
from pipelines.orchestration.outputs import load_output, save_output


def item(row_id, **values):
    return Item(row_id, f"{row_id}.wav", ("pig 1",), None, {"note": "two\nlines\r\u2028", "count": 1, **values})


DRAFT = Draft(
    CONTRACTS["ungulate"],
    Provenance(pins={}, content_sha256="0" * 64, verified=False, synthetic=True),
    rows_in=3,
    dropped=[],
)
DECODED = Decoded(DRAFT, [item("a", rms=None), item("a", rms=0.5)], links=[("pig 1", "farm 1")], recipe={"version": 2})
SPLITS = {"train": [item("b")], "test": [], "train_raw": [item("a", rms=0.5), item("b")]}
DIVIDED = Divided(DRAFT, SPLITS, {"folds": 5}, {"pig 1": "train"}, {"pig 1": 1}, {}, [], NearCopies())


@pytest.mark.parametrize("output", [DECODED, DIVIDED])
def test_a_result_is_read_as_it_was_saved(tmp_path, output):
    assert load_output(save_output(tmp_path / "saved", output), type(output)) == output


def test_an_item_of_two_splits_is_held_once(tmp_path):
    splits = load_output(save_output(tmp_path / "saved", DIVIDED), Divided).splits
    assert splits["train"][0] is splits["train_raw"][1]


@pytest.mark.parametrize("kept", range(7))
def test_a_result_that_lost_its_last_lines_is_refused(tmp_path, kept):
    saved = save_output(tmp_path / "saved", DIVIDED)
    saved.write_bytes(b"".join(saved.read_bytes().splitlines(keepends=True)[:kept]))
    with pytest.raises(OpenFarmError, match="is damaged"):
        load_output(saved, Divided)
