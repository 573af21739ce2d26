import pytest

from data_contracts.releases.release import open_folder
from pipelines.cli import main
from tests.earlier_samples import earlier_files
from tests.edited_releases import drop_a_row, edited, spare_rows, swap_sides
from tests.pipelines.stages.herd import Herd


def diff(capsys, old, new):
    assert main(["diff", str(old), str(new)]) == 0
    return capsys.readouterr().out


def test_a_release_is_the_same_as_its_published_copy(hub, sample_releases, capsys):
    hub.commit("lab/dogs", sample_releases["dog_pain"])
    assert "the same release" in diff(capsys, sample_releases["dog_pain"], "lab/dogs")


def test_added_and_dropped_rows_are_named(sample_releases, workspace, capsys):
    old = sample_releases["catmeows"]
    new = edited(old, workspace / "new", drop_a_row)
    path = open_folder(new).manifest.dropped[-1].source_path
    forward, back = diff(capsys, old, new), diff(capsys, new, old)
    assert f"Rows added: 0\nRows dropped: 1\n  {path} (undecodable)\nLabels changed: 0\n" in forward
    assert f"Rows added: 1\n  {path}\nRows dropped: 0\n" in back
    rows = len(open_folder(old).rows("test_raw"))
    assert ["test_raw", str(rows), str(rows - 1), "0", "1"] in [line.split() for line in forward.splitlines()]
    assert "Groups that moved between training and test: 0" in forward


def test_labels_inputs_and_recipe_are_compared(sample_releases, workspace, capsys):
    expected = []

    def edit(splits, manifest):
        first, second, *_ = spare_rows(splits, "train")
        expected.append(f"Labels changed: 1\n  {first['source_path']}, context: {first['context']} -> \\x1b[2J\n")
        expected.append(f"model is shown: 1\n  {second['source_path']}: breed, content_sha256\n")
        first["context"] = "\x1b[2J"
        second.update(breed="Manx", content_sha256="0", cat_id="audit only")
        return {"recipe": manifest.recipe | {"test_share": 0.5}}

    output = diff(capsys, sample_releases["catmeows"], edited(sample_releases["catmeows"], workspace / "new", edit))
    assert all(lines in output for lines in expected)
    assert "test_share: 0.25 -> 0.5" in output


def test_groups_that_changed_side_are_named(sample_releases, workspace, capsys):
    old = sample_releases["horse_grimace"]
    output = diff(capsys, old, edited(old, workspace / "new", swap_sides))
    assert "Groups that moved between training and test: 7\n  M1: train -> test\n" in output
    assert "  M7: test -> train\n" in output
    assert "Rows added: 0\nRows dropped: 0\n" in output
    assert "without their group: 0\n" in output


def test_a_row_that_joins_a_test_group_is_named(sample_releases, workspace, capsys):
    paths = []

    def edit(splits, manifest):
        row = spare_rows(splits, "train")[0]
        splits["train_raw"].remove(row)
        splits["test_raw"].append(row | {"group_id": splits["test_raw"][0]["group_id"]})
        paths.append(row["source_path"])

    output = diff(capsys, sample_releases["dog_pain"], edited(sample_releases["dog_pain"], workspace / "new", edit))
    assert (
        f"without their group: 1\n  {paths[0]}: train -> test\nGroups that moved between training and test: 0" in output
    )


def test_an_earlier_release_is_compared_by_its_groups(hub, sample_releases, capsys):
    files = earlier_files(sample_releases["soundwel"])
    files["data/train-00000-of-00002.parquet"] = files.pop("data/train-00000-of-00001.parquet")
    files["data/train-00001-of-00002.parquet"] = files["data/test-00000-of-00001.parquet"]
    hub.commit("lab/pigs", files)
    output = diff(capsys, "lab/pigs", sample_releases["soundwel"])
    groups = sorted({row.group_id for row in open_folder(sample_releases["soundwel"]).rows("test")})
    assert output.endswith(f"{len(groups)}\n" + "".join(f"  {group}: test and train -> test\n" for group in groups))
    assert "Rows added" not in output


def test_two_datasets_are_not_compared(samples, capsys):
    assert main(["diff", "catmeows", "dog_pain", "--sample"]) == 1
    assert "releases of one dataset" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["table", "pictures"])
def test_groups_that_came_went_or_were_renamed_are_named(kind, workspace, capsys):
    herd = Herd(workspace, kind).add(*"ABCD")
    old = herd.build()
    herd.add("E", "F", "unknown").change(herd.of("A"), goat="Anna")
    herd.remove(herd.of("B"))
    assert (
        "Groups added: 2\n  goat=E\n  goat=F\nGroups dropped: 1\n  goat=B\n"
        "Groups or animals with rows under another name: 1\n  goat=A -> goat=Anna: 2 row(s)\n"
    ) in diff(capsys, old.location, herd.build().location)


def test_an_animal_that_was_renamed_inside_its_group_is_named(sample_releases, workspace, capsys):
    def edit(splits, manifest):
        spare_rows(splits, "train")[0]["cat_id"] = "Maggie"

    output = diff(capsys, sample_releases["catmeows"], edited(sample_releases["catmeows"], workspace / "new", edit))
    assert "Groups added: 0\nGroups dropped: 0\n" in output and " -> cat_id=Maggie: 1 row(s)\n" in output
