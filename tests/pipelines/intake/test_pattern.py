import pytest

from data_contracts.errors import OpenFarmError
from pipelines.intake.column_words import names_a_group, names_an_animal
from pipelines.intake.pattern import draft_pattern, read_paths


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{label}/{pig}-{take}.wav", "2024/calm/007-1.WAV", {"label": "calm", "pig": "007", "take": "1"}),
        (".\\{label}\\{pig id}.wav", "calm/Su\u0308d.wav", {"label": "calm", "pig id": "Süd"}),
        ("{cat}_{take}", "deep/tom_1.flac", {"cat": "tom", "take": "1"}),
        ("{cat}_*.wav", "tom_1_b.wav", {"cat": "tom"}),
        ("{}_{cat}_{}.wav", "B_tom_1_b.wav", {"cat": "tom"}),
        ("{cat}_{take:d}.wav", "big_tom_01.wav", {"cat": "big_tom", "take": "01"}),
        ("{mood:1}{cat:l}{take}.wav", "Btom01.wav", {"mood": "B", "cat": "tom", "take": "01"}),
        ("{mood:calm|in_pain}_{cat}.wav", "in_pain_tom.wav", {"mood": "in_pain", "cat": "tom"}),
        ("{cat}/{cat} ({take}).wav", "tom/tom (2).wav", {"cat": "tom", "take": "2"}),
        ("{cat}/{cat} ({take}).wav", "tom/tim (2).wav", None),
        ("{cat}_{take}.wav", "a_b/tom.wav", None),
        ("{mood}/{cat}.wav", "tom.wav", None),
    ],
)
def test_fields_are_read_from_the_end_of_a_path_as_text(pattern, path, fields):
    read = read_paths(pattern, [path])
    assert (read.rows.get(path), read.unmatched) == (fields, [] if fields else [path])


def test_a_name_with_more_separators_than_the_others_is_ambiguous():
    paths = ["calm_tom_1.wav", "in_pain_tom_2.wav"]
    assert read_paths("{mood}_{cat}_{take}.wav", paths).ambiguous == ["in_pain_tom_2.wav"]
    assert read_paths("{mood:calm|in_pain}_{cat}_{take}.wav", paths).ambiguous == []
    assert read_paths("{mood}_{rest}.wav", ["calm_tom_1.wav", "upset_tim_2.wav"]).ambiguous == []


@pytest.mark.parametrize("pattern", ["", "*.wav", "{cat_{take}.wav", "{cat}{take}.wav", "{cat:%Y}.wav", "{a}_" * 31])
def test_a_malformed_pattern_is_refused(pattern):
    with pytest.raises(OpenFarmError, match="pattern"):
        read_paths(pattern, [])


@pytest.mark.parametrize(
    ("paths", "pattern"),
    [
        (["all/B_tom_1.wav", "all/F_tim_2.wav"], "{field1}_{field2}_{field3}.wav"),
        (["calm/tom-1.wav", "upset/tim-2.flac"], "{folder1}/{field1}-{field2}"),
        (["a_tom-cat_1.wav", "b_tim_2.wav"], "{field1}_{field2}_{field3}.wav"),
        (["a_tom_1.wav", "b_tim_2_again.wav"], "{field1}_{field2}_{}.wav"),
        (["1.png", "2.png"], "{field1}.png"),
    ],
)
def test_names_are_split_into_their_fields(paths, pattern):
    drafted, read = draft_pattern(paths)
    assert (drafted, list(read.rows), read.ambiguous) == (pattern, paths, [])


def test_a_group_is_named_by_its_unit_and_perhaps_an_id():
    assert all(map(names_an_animal, ["speaker", "CatID", "Ear tag no", "focal_goat_id", "id_pig"]))
    assert names_a_group("farm") and not names_an_animal("farm")
    assert not any(map(names_a_group, ["goat_age", "age_group", "is_cat", "id", ""]))
