import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from data_contracts.errors import OpenFarmError
from pipelines.intake.label_kinds import bands_of
from tests.pipelines.building import build, values
from tests.pipelines.intake.datasets import describe, of_table, read, table, warnings_of, write

PAIN = 'label = "pain"\ngroups = "cat"'
ORDERED = f'{PAIN}\nordinal = ["pain"]'


def scores(cells, columns=PAIN):
    return of_table("pain,cat", [(cell, f"c{n}") for n, cell in enumerate(cells)], columns)


def task_of(toml):
    return read(toml).draft.contract.main_task


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["0", "1", "0.0", "1.0", "1,00", "+1", "01", "-0", "1.0E+00"], ("0", "1")),
        (["0.0", "10.0", "2.0", "-1"], ("-1", "0", "2", "10")),
        (["2,5", "2.50", "3.0"], ("2.5", "3")),
        (["01", "02", "sick", "3.0"], ("01", "02", "3", "sick")),
    ],
)
def test_a_number_is_one_class_however_it_is_spelt(cells, classes):
    parsed = read(scores(cells))
    assert parsed.draft.contract.main_task.labels == classes
    assert {record.values["pain"] for record in parsed.records} == set(classes)


def test_scores_keep_their_order_and_are_banded_only_when_ordinal():
    cells = [*range(11), *range(11), "NA"]
    task = task_of(scores(cells, f'{ORDERED}\n[labels]\n"10.0" = "the worst"'))
    assert task.ordinal and task.labels == tuple(map(str, range(11))) and task.meanings == {"10": "the worst"}
    assert len(task.classes) == 3 and sorted(Counter(task.bands.values()).values()) in ([3, 4, 4], [3, 3, 5])
    assert not task_of(scores(cells[:-1])).bands and 'ordinal = ["pain"]' in warnings_of(Path("set.toml"))
    assert not warnings_of(scores(cells[:-1], f"{PAIN}\nordinal = []"))


def test_words_are_ordered_as_they_are_listed():
    cells = ["severe", "None", "mild"] * 2
    listed = '\n[labels]\nnone = ""\nmild = "limps"\nsevere = ""'
    assert task_of(scores(cells, ORDERED + listed)).labels == ("none", "mild", "severe")
    with pytest.raises(OpenFarmError, match=r"place of 'None', 'mild', 'severe'.*lowest first"):
        read(scores(cells, ORDERED))


@pytest.mark.parametrize(
    ("counts", "bands"),
    [
        ([10, 5, 5, 10], ["0", "1 to 2", "1 to 2", "3"]),
        ([50, 40, 2, 2], ["0", "1 to 3", "1 to 3", "1 to 3"]),
        ([9, 9, 9], []),
    ],
)
def test_bands_are_as_even_as_can_be_and_fewer_if_one_would_be_rare(counts, bands):
    rows = [(str(score), [n]) for score, count in enumerate(counts) for n in range(count)]
    assert list(bands_of([str(score) for score in range(len(counts))], rows).values()) == bands


def test_no_band_is_that_of_one_group_alone():
    rows = [(score, ["tom" if score == "2" else n]) for score in "012" for n in range(9)]
    assert bands_of("012", rows) == {"0": "0", "1": "1 to 2", "2": "1 to 2"}


def test_a_measurement_is_told_to_be_declared_but_half_points_are_a_scale():
    with pytest.raises(OpenFarmError, match=r"looks like a measurement.*put measurement = "):
        read(scores([f"{0.37 + n / 10:.2f}" for n in range(30)], ORDERED))
    assert len(task_of(scores([n / 2 for n in range(13)] * 2, ORDERED)).labels) == 13


def test_each_label_is_a_task_with_separate_meanings():
    rows = [(0, 0, "a"), (1, 1, "b"), (1, "", "c"), ("", 7, "d")]
    columns = 'label = ["pain", "Lame Leg"]\ngroups = "cat"\n[labels]\n1 = "hurts"\n[labels."lame leg"]\n0 = "sound"'
    parsed = read(of_table("pain,Lame Leg,cat", rows, columns, 'question = "Does it hurt?"'))
    assert [(task.name, task.labels, task.meanings, task.question) for task in parsed.draft.contract.tasks] == [
        ("calls", ("0", "1"), {"1": "hurts"}, "Does it hurt?"),
        ("calls_lame_leg", ("0", "1"), {"0": "sound"}, "What is the Lame Leg?"),
    ]
    assert [record.values["Lame Leg"] for record in parsed.records] == ["0", "1", None]


def test_a_score_on_the_real_meows_keeps_most_rows_and_shares_its_split(real_data, real_catmeows):
    # With the same top frequency, the clips that were decoded for that release serve here too.
    shutil.copytree(real_catmeows.parents[2] / "cache", "home/cache")
    shutil.unpack_archive(real_data("catmeows/dataset.zip"), ".")
    draw = random.Random(0)  # the scores are synthetic, and high ones are rare
    rows = [(path.name, min(10, int(draw.expovariate(0.35)))) for path in sorted(Path("dataset").iterdir())]
    write({"t.csv": table("clip,pain", rows)})
    top = 'table = "t.csv"\nmedia = "dataset"\npattern = "{context}_{cat}_{}.wav"\nmax_frequency_hz = 4000'
    release = build(describe(top, 'file = "clip"\nlabel = ["pain", "context"]\nordinal = "pain"\ngroups = "cat"'))
    assert release.contract.main_task.labels == tuple(map(str, range(11)))
    assert len(release.rows("train")) >= len(release.rows("train_raw")) / 2
    assert [task.name for task in release.contract.tasks] == ["calls", "calls_context"]
    assert set(values(release, "test", "context")) == {"B", "F", "I"}
    assert set(values(release, "test_raw", "cat")).isdisjoint(values(release, "train_raw", "cat"))
