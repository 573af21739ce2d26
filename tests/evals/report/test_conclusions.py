import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.compare.comparison import compare_runs
from evals.report.boards import make_boards
from evals.report.breakdown import breakdowns
from evals.report.cli import main
from evals.report.conclusions import conclusions
from evals.runner.saved_runs import Run, load_runs
from evals.scores.baseline_answers import BaselineAnswers
from evals.scores.summarize import summarize
from evals.scores.table import format_summary
from evals.tasks.task import Example
from tests.evals.report.reporting import kept, stored_meows, table_of, told_by_the_lab
from tests.evals.saved_runs import Tones, make_examples, mostly_right, plan_for, result_for, task_info

EXAMPLES = make_examples(12, 12)
STRONG, WEAK, GUESS = (mostly_right(EXAMPLES, share, seed) for seed, share in enumerate((0.9, 0.4, 0)))


def board_of(*folders, metric=None):
    (board,) = make_boards(load_runs(folders), metric)
    return board


def concluded(*folders, metric=None):
    """Return each conclusion's answer and reason as one text, by its heading."""
    return {
        heading: f"{answer} {reason}".strip()
        for heading, answer, reason in conclusions(board_of(*folders, metric=metric))
    }


def at_sites(held_out, sites=6):
    """Return a strong model's results at sites of two cats each, with these answers when a site is held out."""
    return [
        result.model_copy(
            update={
                "site": f"farm-{row // 12 % sites}",
                "ladder": {"group": result.prediction, "site": other.prediction},
            }
        )
        for row, (result, other) in enumerate(zip(mostly_right(EXAMPLES, 0.97), held_out, strict=True))
    ]


def test_what_was_shown_and_what_was_not(workspace):
    strong, guessing = (
        concluded(kept(workspace / str(n), r, {"conditions": GUESS})) for n, r in enumerate((STRONG, GUESS))
    )
    assert strong["Shown"] == "It does better than guessing." and "Best model" not in strong
    assert "Shown" not in guessing and guessing["Not shown"].startswith("That it does better than guessing")


def test_a_control_that_beats_the_model_is_named_however_few_the_groups(workspace):
    (run,) = load_runs([kept(workspace / "run", GUESS[:24], {"background": STRONG[:24]})])
    assert main(["run", "-o", "paper.md"]) == 0
    for text in (format_summary(run.summary), (workspace / "paper.md").read_text("utf-8")):
        assert re.search(r"given only the background reaches \d+%, which is no less than the model", text)


def test_the_next_step_follows_from_the_numbers(workspace):
    def step(name, results, controls=None, **info):
        return concluded(kept(workspace / name, results, controls, task_info(**info))).get("Next step", "")

    many = make_examples(60, 12)
    assert re.match(r"Collect data from more cats: about \d+ in all, where there are 12\.", step("wide", WEAK))
    assert step("two", STRONG[:24]) == "Collect data from more cats. These are too few for an interval."
    assert step("precise", mostly_right(many, 0.9)).startswith("Test it at another site")
    assert step("nothing there", mostly_right(many, 0)) == ""
    assert step("fails elsewhere", at_sites(GUESS), {"site": GUESS}, site_unit="farm").startswith(
        "Test it at another farm"
    )
    assert step("holds elsewhere", at_sites(STRONG), {"site": GUESS}, site_unit="farm") == ""
    one_class_each = [result.model_copy(update={"site": result.target}) for result in mostly_right(EXAMPLES, 1)]
    assert (
        step("one class each", one_class_each, {"site": one_class_each}, site_unit="lab")
        == "Have every lab record all 3 classes, in similar numbers. Of the 3, 3 did not."
    )
    lab = concluded(told_by_the_lab(workspace / "lab"))
    assert lab["Next step"].startswith("Have every lab record the classes in the same proportions.")
    assert re.match(
        r"12% balanced accuracy .*, when each lab is new to it\. That is below guessing \(33%\)\. The 75% below may",
        lab["Number to report"],
    )


def test_the_site_rung_has_an_interval_over_sites_and_a_score_for_each(workspace):
    def scores(name, results):
        return board_of(kept(workspace / name, results, info=task_info(site_unit="farm"))).entries[0].scores

    results = at_sites(WEAK)
    task = scores("run", results)
    as_groups = scores(
        "regrouped", [r.model_copy(update={"group_id": r.site, "prediction": r.ladder["site"]}) for r in results]
    )
    assert task.ladder_intervals["site"] == pytest.approx(as_groups.intervals["balanced_accuracy"])
    expected = {
        site: {"score": part.balanced_accuracy, "rows": 24, "classes": 3} for site, part in as_groups.per_group.items()
    }
    assert {site: part.model_dump() for site, part in task.per_site.items()} == expected
    assert scores("two", at_sites(WEAK, sites=2)).ladder_intervals["site"] is None


def test_a_signal_that_is_reversed_at_each_site_is_not_put_down_to_pooling(workspace):
    wrong = [result_for(row, "low" if row.target == "high" else "high") for row in EXAMPLES]
    task = board_of(kept(workspace / "run", at_sites(wrong), info=task_info(site_unit="farm"))).entries[0].scores
    assert task.findings[-1].endswith("The worst of these 6 scores 0% and the best 0%.")


def test_a_run_on_some_of_the_rows_says_so_and_is_told_to_score_the_rest(run, sample_releases):
    done = run(sample_releases["catmeows"], "-m", "baseline/features", "--split", "all", "-n", 12)
    assert "permutation test on all 120 rows" in done.out
    assert concluded(done.folder)["Next step"] == "Score all 120 rows. This run was limited to 12."


def test_a_rung_that_holds_out_whole_classes_is_left_out_and_the_finding_says_why(workspace):
    results = [result.model_copy(update={"site": f"owner of {result.target}"}) for result in at_sites(GUESS)]
    task = board_of(kept(workspace / "run", results, info=task_info(site_unit="owner"))).entries[0].scores
    assert list(task.ladder) == ["group"] and task.per_site is None
    assert task.findings[-1].startswith("No owner was held out, because most classes occur at only one")


def test_a_model_is_called_best_only_if_it_is_clearly_ahead(workspace):
    runs = [kept(workspace / name, own, model=name) for name, own in (("weak", WEAK), ("strong", STRONG))]
    assert concluded(*runs)["Best model"] == "strong. It is clearly ahead of weak."
    matched = kept(workspace / "matched", STRONG, model="matched")
    best = concluded(*runs, matched)["Best model"]
    assert best.startswith("No clear winner. strong has") and "lead over matched is too small to be sure of" in best


def test_each_baseline_has_one_name_and_one_column_of_leads(workspace):
    heard = kept(workspace / "heard", WEAK, model="baseline/features", env_args={"modality": "audio"})
    seen = kept(workspace / "seen", STRONG, {"features": GUESS}, env_args={"modality": "vision"})
    board = board_of(heard, seen)
    names = ["model-a", "baseline/features", "baseline/features (modality=vision)", "best constant"]
    assert sorted(line.name for line in board.lines) == sorted(names)
    for entry in board.entries:
        for line, lead in board.leads(entry):
            assert lead.value == pytest.approx(entry.scores.balanced_accuracy - line.scores.balanced_accuracy)


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "background", "baseline/features", "best constant"]), *[st.integers(0, 2)] * 3),
        min_size=1,
        max_size=4,
    )
)
@settings(max_examples=25)
def test_no_name_has_two_meanings_and_the_leads_agree_with_the_leaderboard(made_up):
    runs, answers = [], (STRONG, WEAK, GUESS)
    for number, (model, of_model, of_baseline, modality) in enumerate(made_up):
        plan = plan_for(
            [task_info()], STRONG, model=model, env_args={"modality": ("audio", "vision", "text")[modality]}
        )
        given_by = {"features": answers[of_baseline], "background": WEAK}
        fitted = BaselineAnswers(tasks={"pitch": {n: {r.id: r.prediction for r in rs} for n, rs in given_by.items()}})
        summary = summarize(plan, answers[of_model], fitted)
        runs.append(Run(Path(f"{number}/run"), plan, answers[of_model], summary, baselines=fitted))
    (board,) = make_boards(runs)
    assert len({line.name for line in board.lines}) == len(board.lines)
    for entry in board.entries:
        for line, lead in board.leads(entry):
            assert lead.value == pytest.approx(entry.scores.balanced_accuracy - line.scores.balanced_accuracy)
    found, best = {heading: answer for heading, answer, _ in conclusions(board)}, board.ranked[0].scores
    assert ("better than guessing" in found.get("Shown", "")) == ("so it is above chance" in best.findings[1])
    assert found["Number to report"].startswith(f"{best.balanced_accuracy:.0%} balanced accuracy")


def test_a_lead_that_comes_from_easier_rows_is_not_real(workspace):
    perfect = [result_for(example, example.target) for example in EXAMPLES[:72]]
    whole = kept(workspace / "whole", perfect + GUESS[72:], model="whole")
    part = kept(workspace / "part", mostly_right(EXAMPLES[:72], 0.6), model="part")
    best = concluded(whole, part)["Best model"]
    assert (
        best.startswith("No clear winner. part") and "On the rows that both scored, it is clearly behind whole" in best
    )


def test_an_incomplete_run_has_no_headline_even_when_alone(workspace):
    board = board_of(kept(workspace / "run", STRONG[:60], rows=144))
    (conclusion,) = conclusions(board)
    assert conclusion.answer == "The run is incomplete." and "%" not in conclusion.reason
    assert [line.name for line in board.lines] == ["best constant", "model-a"]


def test_the_only_complete_run_is_named(workspace):
    runs = kept(workspace / "cut", STRONG[:60], rows=144), kept(workspace / "whole", WEAK, model="whole")
    assert concluded(*runs)["Best model"] == "whole. No other run can be ranked."


def test_the_metric_changes_the_order_and_the_lead_is_that_of_compare(workspace):
    large = make_examples(1, 300, prefix="large")

    def run(name, on_large, on_small):
        return kept(workspace / name, mostly_right(large, on_large) + on_small, model=name)

    runs = run("on-large", 1, WEAK), run("on-small", 0.3, STRONG)
    assert board_of(*runs).ranked[0].name == "on-large"
    board = board_of(*runs, metric="group_balanced_accuracy")
    assert conclusions(board)[0][1:] == ("on-small.", "It is clearly ahead of on-large.")
    compared = compare_runs(*reversed(runs)).tasks["pitch"].metrics["group_balanced_accuracy"]
    assert board.entries[0].lead_over(board.entries[1], board.metric) == compared.lead
    lead = board.entries[0].lead_over_baseline("constant", board.metric)
    assert lead.value == pytest.approx(compared.first - 1 / 3)
    assert table_of(*runs, flags=["--metric", board.metric])[0]["model"] == "on-small"


def test_the_smallest_error_comes_first(workspace):
    labels = ("0", "1", "2")
    info, examples = task_info(kind="ordinal", labels=labels), make_examples(12, 12, labels=labels)
    runs = [
        kept(workspace / name, mostly_right(examples, share, labels=labels), info=info, model=name)
        for name, share in (("far", 0.1), ("near", 0.9))
    ]
    assert concluded(*runs, metric="mean_absolute_error")["Best model"] == "near. It is clearly ahead of far."


def test_a_task_without_the_metric_keeps_its_own_and_is_named(workspace, capsys):
    runs = [told_by_the_lab(workspace / "lab"), kept(workspace / "plain", STRONG, info=task_info(release="b" * 64))]
    boards = make_boards(load_runs(runs), "within_site")
    assert [board.metric for board in boards] == ["within_site", "balanced_accuracy"]
    assert [board.guess for board in boards] == [None, ("chance", 1 / 3)]
    assert "within_site is not defined for pitch, release bbbbbbbb" in capsys.readouterr().err


def test_a_breakdown_counts_and_scores_the_rows_of_each_value(workspace, data_at_hand):
    sexes = ["female"] * 72 + ["male"] * 48 + [None] * 24
    rows = [Example(e.id, e.group_id, e.target, {"Sex_status": sex}) for e, sex in zip(EXAMPLES, sexes, strict=True)]
    data_at_hand.append(Tones(rows))
    results = STRONG[:72] + GUESS[72:]
    (board,) = make_boards(load_runs([kept(workspace / "run", results)]))
    (own,) = breakdowns(board, board.entries[0], ["sex"])
    assert own.column == "Sex_status"
    sizes = {value: (part.rows, part.groups) for value, part in own.parts.items()}
    assert sizes == {"female": (72, 6), "male": (48, 4), "(no value)": (24, 2)}
    assert own.parts["male"].accuracy == pytest.approx(sum(result.reward for result in results[72:120]) / 48)


def test_a_breakdown_by_the_groups_is_the_summarys(workspace, capsys):
    run = stored_meows(workspace)
    stored = json.loads((run / "summary.json").read_bytes())["tasks"]["catmeows_context"]["per_group"]
    parts = {row["value"]: row for row in table_of(run, flags=["--by", "owner"]) if row["role"] == "part"}
    assert {name: (int(row["rows"]), float(row["accuracy"])) for name, row in parts.items()} == {
        name: (part["rows"], part["accuracy"]) for name, part in stored.items()
    }
    assert main(["run", "--by", "bread"]) == 2
    assert "no column 'bread'. Did you mean 'breed'?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ([{}, {}], ["model-a (folder model-a)", "model-a (run-1)"]),
        ([{}, {"temperature": 0.5}], ["model-a (default temperature)", "model-a (temperature=0.5)"]),
        (
            [{"env_args": {"prompt": None}}, {"env_args": {"prompt": "Listen closely to this. " * 3}}],
            ["model-a (default prompt)", "model-a (custom prompt)"],
        ),
        ([{}, {"info": task_info(name="loudness")}], ["model-a", "model-a"]),
    ],
)
def test_runs_of_one_model_are_named_by_what_differs(workspace, changes, names):
    folders = [
        kept(workspace / name, mostly_right(EXAMPLES[:12], task=own.get("info", task_info()).name), **own)
        for name, own in zip(("model-a", "run-1"), changes, strict=True)
    ]
    assert [row["model"] for row in table_of(*folders) if row["role"] == "run"] == names


def test_a_run_on_far_fewer_rows_says_so_in_the_headline(workspace):
    five = [result_for(example, example.target) for example in EXAMPLES if example.target != "high"][:5]
    few = kept(workspace / "few", five, {"conditions": five}, model="few", env_args={"format_reward_weight": 0})
    whole = kept(workspace / "whole", WEAK, {"conditions": GUESS}, model="whole", env_args={"format_reward_weight": 1})
    board = board_of(few, whole)
    best = conclusions(board)[0]
    assert best.answer.startswith("No clear winner. few") and "different rows, and this one 5." in best.reason
    assert board.guess == ("chance", 1 / 3) and board.other_guesses == ["On the rows of few, chance is 50.0%."]
    controls = [line.name for line in board.lines if line.role == "control"]
    assert controls == ["recording conditions (5 rows)", "recording conditions (144 rows)"]
    assert "format_reward_weight" not in str(board.warnings)
    assert "differ in format_reward_weight" in str(board_of(few, whole, metric="reward").warnings)


def test_another_runs_baseline_is_named_by_its_cause_and_counts_against_the_lead(workspace):
    def run(name, results, features, modality, fields, **changes):
        env_args = {"modality": modality, "include_tabular_data": fields}
        controls = {"features": features, "background": GUESS}
        return kept(workspace / name, results, controls, model=name, env_args=env_args, **changes)

    probe = run("probe", WEAK, GUESS, "audio", False)
    board = board_of(probe, run("object", GUESS, STRONG, None, True))
    assert board.differing_arguments == ["include_tabular_data"]
    assert "“baseline/features (include_tabular_data=true)” does better" in conclusions(board)[0].reason
    lead = board.entries[0].lead_over_baseline("features", board.metric, board.entries[1])
    assert lead.value == pytest.approx(
        board.entries[0].scores.balanced_accuracy - board.lines[0].scores.balanced_accuracy
    )
    assert not board_of(probe, run("file", GUESS, STRONG, None, True, embeddings="e.npz")).differing_arguments


def test_a_default_does_not_differ_from_what_it_stands_for(run, sample_releases):
    named = {"modality": "vision", "audio_clip_strategy": "start"}
    horses = sample_releases["horse_grimace"]
    folders = [run(horses, "-m", "baseline/majority", **arguments).folder for arguments in ({}, named)]
    (board,) = make_boards(load_runs(folders))
    assert not board.differing_arguments and not compare_runs(*folders).differing_settings
    methods = {line.baseline: line.method for line in board.lines if line.baseline}
    assert methods["features"] == "a simple classifier of the picture and the fields"
    assert methods["conditions"] == "given only each picture's width and height"


def test_compare_says_when_one_vote_for_each_group_gives_another_verdict(workspace):
    large = make_examples(4, 300, prefix="large")
    first = kept(workspace / "first", mostly_right(large, 0.5) + STRONG, model="first")
    second = kept(workspace / "second", mostly_right(large, 0.55, seed=1) + GUESS, model="second")
    (note,) = compare_runs(first, second).tasks["pitch"].notes
    assert note.startswith("With one vote for each group the verdict differs") and "unlikely to be chance" in note
    assert not compare_runs(first, first).tasks["pitch"].notes
