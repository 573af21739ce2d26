import json
import subprocess
import sys

import pytest

from evals.environments import load_tasks
from evals.scores.baseline_answers import BaselineAnswers
from evals.scores.summarize import summarize
from evals.scores.table import format_summary
from evals.tasks.task import Example
from tests.evals.saved_runs import Tones, finish, make_examples, mostly_right, plan_for, result_for, save_run, task_info
from tests.support import ROOT


def summary_of(results, *infos, rows=None, **settings):
    return summarize(plan_for(infos or [task_info()], results, rows, **settings), results, BaselineAnswers())


def warnings_of(results, *infos, **settings):
    return " ".join(summary_of(results, *infos, **settings).tasks["pitch"].warnings)


def test_summary_json_has_the_documented_fields(workspace):
    task = Tones()
    folder = save_run(workspace / "run", [task.info], mostly_right(task.examples()))
    assert finish(folder, [task]).complete
    saved = json.loads((folder / "summary.json").read_bytes())
    assert (saved["format_version"], saved["complete"], saved["package_version"]) == (3, True, "0.1.0")
    assert (saved["settings"]["model"], saved["prompts_sha256"]) == ("model-a", "0" * 64)
    scores = saved["tasks"]["pitch"]
    assert (scores["dataset"]["id"], scores["dataset"]["revision"]) == ("tones", "a" * 64)
    assert [scores[name] for name in ("rows", "groups", "scored", "errors")] == [30, 5, 30, 0]
    assert list(scores["per_class_recall"]) == ["low", "middle", "high"]
    for metric in ("reward", "accuracy", "balanced_accuracy", "macro_f1"):
        low, high = scores["intervals"][metric]
        assert low < scores[metric] < high
    assert list(scores["baselines"]) == ["constant", "features", "conditions", "background", "all_controls"]
    assert scores["baselines"]["features"]["accuracy"] == 1
    assert scores["baselines"]["features"]["lead"]["value"] == pytest.approx(scores["balanced_accuracy"] - 1)


@pytest.mark.parametrize("failed", [0, 30])
def test_a_run_with_nothing_scored_is_summarized_and_reported(workspace, failed):
    task = Tones()
    results = [result_for(example, None, status="error", error="HTTP 500") for example in task.examples()[:failed]]
    folder = save_run(workspace / "run", [task.info], results, rows={"pitch": 30})
    summary = finish(folder, [task])
    scores = json.loads((folder / "summary.json").read_bytes())["tasks"]["pitch"]
    assert (summary.complete, scores["errors"], scores["accuracy"]) == (False, failed, None)
    assert scores["intervals"]["accuracy"] is None
    assert "30 of 30 replies not scored" in format_summary(summary)
    assert "30 of 30 replies not scored" in (folder / "report.html").read_text(encoding="utf-8")


def test_failures_are_left_out_and_other_missing_answers_count_as_wrong():
    statuses = ["ok"] * 4 + ["invalid", "truncated", "abstained", "abstained", "error", "judge_error"]
    pairs = zip(make_examples(5, 2), statuses, strict=True)
    summary = summary_of([result_for(example, example.target, status=status) for example, status in pairs])
    scores = summary.tasks["pitch"]
    assert (summary.complete, scores.rows, scores.scored, scores.errors, scores.accuracy) == (False, 10, 8, 2, 0.5)
    assert scores.shares == {"invalid": 0.125, "truncated": 0.125, "abstained": 0.25}


def test_a_row_counts_once_however_many_of_its_rollouts_were_scored():
    first, second = make_examples(2, 1)
    results = [*(result_for(first, "low", rollout=index) for index in range(3)), result_for(second, "high")]
    assert summary_of(results, rollouts=3).tasks["pitch"].accuracy == pytest.approx(0.5)


def test_the_order_of_arrival_changes_nothing():
    results = mostly_right(make_examples(7))
    assert summary_of(results) == summary_of(results[::-1])


def test_a_constant_answer_at_92_percent_is_exposed():
    examples = make_examples(9, 13, labels=("low",) * 12 + ("high",))
    results = [result_for(example, "low") for example in examples]
    scores = summary_of(results).tasks["pitch"]
    constant = scores.baselines["constant"]
    assert scores.accuracy == constant.accuracy == pytest.approx(12 / 13)
    assert (scores.balanced_accuracy, constant.answer, constant.lead.value) == (0.5, "low", 0)
    assert "Nearly one answer throughout: 100% of the answers are low" in warnings_of(results)
    assert "one answer" not in warnings_of([result_for(example, example.target) for example in examples])


def test_two_horses_get_their_own_figures_and_no_interval():
    examples = make_examples(2)
    results = [result_for(example, example.target if "cat-0" in example.group_id else "low") for example in examples]
    summary = summary_of(results, task_info(kind="ordinal", group_unit="horse"))
    scores = summary.tasks["pitch"]
    assert set(scores.intervals.values()) == {None}
    figures = {name: (part.accuracy, part.figures["quadratic_kappa"]) for name, part in scores.per_group.items()}
    assert figures == {"test-cat-0": (1, 1), "test-cat-1": pytest.approx((1 / 3, 0))}
    text = format_summary(summary)
    assert "test-cat-1" in text
    assert "No interval: the rows come from 2 horses" in text


def test_only_the_metrics_without_an_interval_are_said_to_lack_one():
    results = mostly_right(make_examples(1, 90, prefix="large") + make_examples(4))
    scores = summary_of(results, task_info()).tasks["pitch"]
    assert scores.intervals["group_balanced_accuracy"] and not scores.intervals["balanced_accuracy"]
    assert scores.warnings[0].startswith("No interval for balanced accuracy, accuracy, macro F1 or reward: ")


def test_scoring_every_animal_says_what_it_assumes():
    assert "never trained" in warnings_of(mostly_right(make_examples(4)), task_info(split="all"))


def test_macro_accuracy_counts_each_task_once():
    small = [result_for(example, example.target, "small") for example in make_examples(3)]
    large = [result_for(example, "low", "large") for example in make_examples(30)]
    summary = summary_of(small + large, task_info(name="small"), task_info(name="large"))
    assert summary.macro_accuracy == pytest.approx(2 / 3)
    assert summary.macro_accuracy_of_baselines == {"constant": pytest.approx(1 / 3)}
    assert "Macro accuracy over 2 tasks: 66.7% (" in format_summary(summary)


def test_similarity_is_correlated_within_each_source_and_stands_beside_always_c():
    def pair(source, row, letter, score):
        return Example(f"{source}{row}", f"{source}{row}", letter, facet=source, target_value=score)

    rated = [result_for(pair("biosses", row, letter, row), letter) for row, letter in enumerate("ABCDE")]
    classes = [("B", 0.5, "D"), ("C", 2, "C"), ("D", 3.5, "B")]
    inferred = [result_for(pair("mednli", row, *true), given) for row, (*true, given) in enumerate(classes)]
    scores = summary_of(rated + inferred, task_info(kind="similarity", labels=tuple("ABCDE"))).tasks["pitch"]
    assert "pearson" not in scores.figures
    assert {name: part.figures["pearson"] for name, part in scores.per_facet.items()} == pytest.approx(
        {"biosses": 1, "mednli": -1}
    )
    assert scores.per_facet["mednli"].baselines["always_c"]["accuracy"] == pytest.approx(1 / 3)


def test_always_c_earns_what_the_environment_pays_for_near_misses(workspace):
    [task] = load_tasks("OpenMed_MedSTS", {"include_mednli": True}, sample=True)
    one_of_each = {example.target: example for example in task.examples() if example.facet == "mednli"}
    results = [result_for(example, "A", task.info.name) for example in one_of_each.values()]
    summary = finish(save_run(workspace / "run", [task.info], results), [task])
    # Right on a third, a neighbour on the rest, and full marks for length and format.
    assert summary.tasks["medsts"].baselines["always_c"].reward == pytest.approx(0.5 / 3 + 0.25 * 2 / 3 + 0.25)


def test_a_control_above_chance_is_the_models_shortcut_or_else_a_warning_about_the_dataset():
    examples = make_examples(6)

    def summary_with(answer, share):
        answers = BaselineAnswers(tasks={"pitch": {"conditions": {row.id: answer(row) for row in examples}}})
        results = mostly_right(examples, share)
        return summarize(plan_for([task_info()], results), results, answers).tasks["pitch"]

    guessing, skilled = (summary_with(lambda row: row.target, share) for share in (0, 0.9))
    assert guessing.shortcuts == () and guessing.warnings[0].startswith("This dataset has a possible shortcut")
    assert skilled.shortcuts == ("conditions",) and skilled.warnings == ()
    assert skilled.shortcut_sentence.startswith("The recording conditions alone score 100%")
    honest = summary_with(lambda row: "low", 0.9)
    assert (honest.shortcuts, honest.shortcut_sentence, honest.warnings) == ((), None, ())


def test_the_table_marks_synthetic_data_and_disarms_control_characters():
    text = format_summary(summary_of(mostly_right(make_examples(4)), task_info(synthetic=True), model="m\x1b[2J"))
    assert text.startswith("SYNTHETIC")
    assert "\x1b" not in text


def test_a_graded_run_is_finished_without_scikit_learn(workspace):
    script = """
import pathlib, sys
from evals.environments import load_tasks
from tests.evals.saved_runs import *
task = Tones(kind="graded", labels=("CORRECT", "INCORRECT", "NOT_ATTEMPTED"))
folder = save_run(pathlib.Path(sys.argv[1]), [task.info], [result_for(row, "CORRECT") for row in task.examples()])
print(finish(folder, [task]).macro_accuracy, "sklearn" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script, workspace / "run"], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "False"], done.stderr
