"""One suite for what every release promises, run on each built-in dataset."""

import json
import re
from collections import Counter

import pytest
from huggingface_hub import DatasetCard

from data_contracts.catalog import CONTRACTS
from data_contracts.contract import MAIN_SPLITS
from data_contracts.media.audio import decode_audio
from data_contracts.media.images import decode_image
from data_contracts.releases.release import open_folder
from pipelines.stages.release.markdown import escape
from tests.pipelines.building import card, cli, values


@pytest.fixture(params=CONTRACTS)
def release(request, sample_releases):
    return open_folder(sample_releases[request.param])


def test_it_verifies_by_name_and_says_that_it_is_synthetic(release, samples):
    done = cli("verify", release.contract.name, "--sample")
    assert done.status == 0 and release.release_id in done.out
    assert "SYNTHETIC" in done.err and "**SYNTHETIC.**" in card(release)


def test_it_carries_its_contract_and_every_split(release):
    assert release.contract == CONTRACTS[release.contract.name]
    assert set(release.splits) == {*MAIN_SPLITS, *release.contract.extra_splits}


def test_every_declared_column_is_filled_somewhere(release):
    rows = release.rows("train_raw")
    empty = {name for name in rows[0].values if all(row.values[name] is None for row in rows)}
    assert empty <= {"excerpt_strategy"}


def test_ids_and_order_are_opaque(release):
    ids = values(release, "train_raw", "id")
    assert ids == sorted(ids) and all(re.fullmatch("[0-9a-f]{16}", row_id) for row_id in ids)


def test_media_decodes_to_what_the_row_says(release):
    row = release.rows("test")[0]
    assert row.media_columns == tuple(release.contract.media_columns)
    if release.contract.medium == "audio":
        assert decode_audio(row.media("audio")).seconds == pytest.approx(row.values["duration_sec"], abs=1e-6)
        assert decode_image(row.media("spectrogram")).size == ((56, 42) if "Dur" in row.values else (512, 384))
    if release.contract.medium == "image":
        assert decode_image(row.media("image")).size == (row.values["width_px"], row.values["height_px"])


def test_datasets_loads_each_split_with_its_features(release, tmp_path):
    import datasets

    loaded = datasets.load_dataset(release.location, cache_dir=str(tmp_path))
    assert {split: list(rows["id"]) for split, rows in loaded.items()} == {
        split: values(release, split, "id") for split in release.splits
    }
    first = loaded["test"][0]
    for column in release.contract.columns:
        expected = {"audio": datasets.Audio, "image": datasets.Image}.get(column.type, datasets.Value)
        assert isinstance(loaded["test"].features[column.name], expected)
        if column.type == "audio":
            assert first[column.name]["path"] == f"{first['id']}.wav"


def test_the_card_has_credit_counts_drops_and_limits(release):
    text, contract = card(release), release.contract
    assert DatasetCard(text).data.license == contract.credit.license
    for fact in (contract.credit.authors, contract.credit.citation, contract.held_out, *contract.limits):
        assert escape(fact) in text
    assert f"| test_raw | {release.manifest.splits['test_raw'].rows} |" in text
    for reason, count in Counter(drop.reason for drop in release.manifest.dropped).items():
        assert f"| {reason} | {count} |" in text


def test_nothing_in_it_tells_of_this_machine(release, shared_folder):
    text = card(release) + json.dumps(release.manifest.model_dump()) + str(values(release, "test_raw", "source_path"))
    assert shared_folder.name not in text


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("waiting_for_food", "waiting_for_food"),
        ("<img src=x>", "&lt;img src=x&gt;"),
        ("![a](b) | _c_\n# d", r"!\[a\](b) \| \_c\_ # d"),
        ("# `title`", r"\# \`title\`"),
    ],
)
def test_text_stays_text_in_a_card(text, escaped):
    assert escape(text) == escaped
