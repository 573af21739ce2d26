from dataclasses import replace

from huggingface_hub import DatasetCard

from pipelines.stages.release.card import write_card
from tests.pipelines.building import card
from tests.pipelines.stages.herd import Herd
from tests.pipelines.stages.test_splits import item, split


def test_the_data_files_are_patterns_that_take_in_their_own_split_alone(workspace):
    release = Herd(workspace, "table").add(*"ABCD").build()
    (config,) = DatasetCard(card(release)).data["configs"]
    assert config["data_files"] == [
        {"split": split, "path": f"data/{split}-*"} for split in ("train", "test", "train_raw", "test_raw")
    ]
    for entry in config["data_files"]:
        found = release.fetch("README.md").parent.glob(entry["path"])
        assert list(found) == list(map(release.fetch, release.splits[entry["split"]]))


def test_unidentified_rows_are_no_group_and_a_table_has_no_media(workspace):
    text = card(Herd(workspace, "table").add(*"ABCD", "unknown").build())
    assert "| unidentified | 2 | unknown | 1 | 1 |" in text
    assert "selected and split the rows, by this recipe" in text
    assert not any(words in text for words in ("source file", "re-encoded", "spectrogram"))


def test_catmeows_takes_the_stricter_licence_and_says_why(real_catmeows):
    text = (real_catmeows / "README.md").read_text(encoding="utf-8")
    assert DatasetCard(text).data.license == "cc-by-nc-4.0"
    assert "Licence: cc-by-nc-4.0. The record's description limits use to research and non-commercial" in text


def test_authors_that_end_in_an_initial_get_one_full_stop():
    divided = split([item(group + label, group, label) for group in "ABCD" for label in ("Negative", "Positive")])
    credit = divided.contract.credit.model_copy(update={"authors": "Bianchi, G."})
    draft = replace(divided.draft, contract=divided.contract.model_copy(update={"credit": credit}))
    text = write_card(replace(divided, draft=draft))
    assert "labelled by Bianchi, G.\n" in text
