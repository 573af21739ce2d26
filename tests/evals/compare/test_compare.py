import json
import re
from dataclasses import replace

import pytest

from evals.compare.cli import main
from evals.tasks.task import DatasetRef
from tests.evals.saved_runs import make_examples, mostly_right, result_for, save_run, task_info

EXAMPLES = make_examples(8, 12)


@pytest.fixture
def compare(workspace, capsys):
    """Compares a strong run with a second one, which is weak unless given. Their data is nowhere to be had."""

    def run(results=None, *flags, info=None, **settings):
        first = save_run(workspace / "first", [task_info()], mostly_right(EXAMPLES, 0.8))
        info = info or task_info()
        results = mostly_right(EXAMPLES, 0.1, seed=1, task=info.name) if results is None else results
        second = save_run(workspace / "second", [info], results, **{"model": "model-b"} | settings)
        status = main([str(first), str(second), *flags])
        output = capsys.readouterr()
        return status, output.out + output.err

    return run


def test_a_clear_lead_is_said_in_a_sentence(compare):
    status, text = compare()
    assert status == 0
    assert text.startswith("On pitch (96 rows from 8 cats), model-a is ")
    assert "points ahead of model-b in balanced accuracy (95% interval +" in text
    assert "unlikely to be chance" in text


def test_a_small_lead_could_be_chance(compare):
    assert "which could be chance" in compare(mostly_right(EXAMPLES, 0.8, seed=5))[1]


def test_a_lead_that_comes_from_unreadable_replies_says_so(compare):
    unreadable = [result_for(example, None) for example in EXAMPLES[:40]] + mostly_right(EXAMPLES, 0.8)[40:]
    assert "40 of 96 replies of model-b were invalid or truncated" in compare(unreadable)[1]


def test_json_holds_the_difference_and_the_settings_that_differ(compare):
    constant = [result_for(example, "low") for example in EXAMPLES]
    answer = json.loads(compare(constant, "--json", temperature=0.7, env_args={"modality": "vision"})[1])
    accuracy = answer["tasks"]["pitch"]["metrics"]["accuracy"]
    right = sum(result.reward for result in mostly_right(EXAMPLES, 0.8))
    assert accuracy["difference"] == pytest.approx(right / 96 - 1 / 3)
    assert accuracy["interval"][0] < accuracy["difference"] < accuracy["interval"][1]
    assert answer["differing_settings"] == {
        "model": ["model-a", "model-b"],
        "temperature": [None, 0.7],
        "env_args.modality": [None, "vision"],
    }


@pytest.mark.parametrize(
    ("info", "words"),
    [
        (task_info(release="b" * 64), "different revisions (tones@aaaaaaaaaaaa against tones@bbbbbbbbbbbb)"),
        (task_info(split="test_raw"), "different splits (test against test_raw)"),
        (task_info(name="loudness"), "different tasks (pitch against loudness)"),
    ],
)
def test_runs_on_other_data_are_refused(compare, info, words):
    status, text = compare(info=info)
    assert status == 1
    assert words in text


def test_a_release_and_its_published_copy_are_comparable(compare):
    assert compare(info=task_info(dataset=DatasetRef(id="lab/tones", revision="c" * 40, release="a" * 64)))[0] == 0


def test_only_common_rows_are_used_and_that_is_said(compare):
    same_answers = mostly_right(EXAMPLES, 0.8)[:48]
    failed = [result_for(example, None, status="error") for example in EXAMPLES[48:]]
    status, text = compare(same_answers + failed)
    assert status == 0
    assert "have the same balanced accuracy" in text
    assert "Only the 48 rows that the runs have in common are used, of 96 scored in the first and 48" in text
    assert "model-b is incomplete" in text


def test_two_common_groups_give_no_interval(compare):
    text = compare(mostly_right(EXAMPLES[:24], 0.1))[1]
    assert "too few to say" in text
    assert "No interval: the rows come from 2 cats" in text


@pytest.mark.parametrize(
    ("results", "words"),
    [
        (mostly_right(make_examples(4, prefix="other")), "no scored row of pitch in common"),
        (mostly_right(make_examples(8, 12, labels=("high",))), "disagree on the group or true label of test-0-0"),
        ([result_for(EXAMPLES[0], "shrill")], "'shrill', which is none of its labels"),
    ],
)
def test_rows_that_cannot_be_paired_are_refused(compare, results, words):
    status, text = compare(results)
    assert status == 1
    assert words in text


def test_two_runs_with_equal_settings_are_told_apart_by_their_folders(compare):
    assert re.search(r"model-a \(first\) is .* ahead of model-a \(second\)", compare(model="model-a")[1])


def test_two_runs_of_one_model_are_told_apart_by_their_settings(compare):
    assert "model-a (modality=vision)" in compare(model="model-a", env_args={"modality": "vision"})[1]


def test_the_metric_decides_the_sentence_and_an_unknown_or_undefined_one_is_named(compare, capsys):
    task = json.loads(compare(None, "--json", "--metric", "group_balanced_accuracy")[1])["tasks"]["pitch"]
    difference = task["metrics"]["group_balanced_accuracy"]["difference"]
    assert task["headline"] == "group_balanced_accuracy"
    assert f"{100 * difference:.1f} points ahead of model-b in group balanced accuracy" in task["sentence"]
    assert main(["first", "second", "--metric", "acuracy"]) == 2
    assert "no metric 'acuracy'. Did you mean 'accuracy'?" in capsys.readouterr().err
    assert main(["first", "second", "--metric", "within_site"]) == 1
    assert "within_site is not defined for these runs of pitch" in capsys.readouterr().err


def test_two_releases_are_compared_on_the_rows_that_both_tested_if_asked(compare, capsys):
    later = [*EXAMPLES[24:-1], replace(EXAMPLES[-1], target="low"), *make_examples(2, prefix="new")]
    results = [result_for(example, example.target) for example in later]
    status, text = compare(results, info=task_info(release="b" * 64))
    assert status == 1 and "--common-rows" in text

    assert main(["first", "second", "--common-rows", "--json"]) == 0
    task = json.loads(capsys.readouterr().out)["tasks"]["pitch"]
    right = sum(result.reward for result in mostly_right(EXAMPLES, 0.8)[24:-1])
    assert (task["rows"], task["groups"]) == (71, 6)
    assert task["metrics"]["accuracy"]["difference"] == pytest.approx(right / 71 - 1)
    notes = " ".join(task["notes"])
    assert "Only the 71 rows that the runs have in common are used, of 96 scored in the first and 84" in notes
    assert "disagree on the true label: 1 row" in notes


def test_groups_that_either_release_joins_count_as_one(compare):
    pairs = [replace(example, group_id=f"home-{row // 24}") for row, example in enumerate(EXAMPLES)]
    text = compare(mostly_right(pairs), "--common-rows", info=task_info(release="b" * 64))[1]
    assert text.startswith("On pitch (96 rows from 4 cats)")


def test_common_rows_excuses_no_other_split(compare):
    status, text = compare(None, "--common-rows", info=task_info(release="b" * 64, split="all"))
    assert status == 1 and "different splits" in text and "different revisions" not in text
