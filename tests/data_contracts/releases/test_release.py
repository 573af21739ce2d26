import shutil

import pytest

from data_contracts import OpenFarmError, open_release


@pytest.mark.parametrize("name", ["catmeows", "horse_grimace", "dog_pain"])
def test_a_frame_and_a_dataset_hold_the_rows_in_order(sample_releases, workspace, name):
    release = open_release(shutil.copytree(sample_releases[name], workspace / "copy [1]"))
    rows, frame, dataset = release.rows("test"), release.to_pandas("test"), release.to_dataset("test")
    assert list(frame["id"]) == list(dataset["id"]) == [row.id for row in rows]
    assert set(dataset.column_names) - set(frame.columns) == set(release.contract.media_columns)
    assert dataset.column_names == [column.name for column in release.contract.columns]
    if name == "catmeows":
        assert dataset[0]["audio"]["bytes"] == rows[0].media("audio") and dataset[0]["spectrogram"].size == (512, 384)
    with pytest.raises(OpenFarmError, match="no split"):
        release.to_dataset("dev")
