import json

import pytest

from evals.compare.comparison import compare_runs
from evals.report.boards import make_boards
from evals.report.breakdown import breakdown
from evals.report.cli import main
from evals.report.findings import findings
from evals.runner.saved_runs import load_runs
from evals.tasks.task import Example
from tests.evals.report.reporting import kept, stored_meows, table_of, told_by_the_lab
from tests.evals.saved_runs import Tones, make_examples, mostly_right, result_for, task_info

EXAMPLES = make_examples(12, 12)
STRONG, WEAK, GUESS = (mostly_right(EXAMPLES, share, seed) for seed, share in enumerate((0.9, 0.4, 0)))


def board_of(*folders, metric=None):
    (board,) = make_boards(load_runs(folders), metric)
    return board


def verdicts(*folders, metric=None):
    return [finding.verdict for finding in findings(board_of(*folders, metric=metric))]


@pytest.mark.parametrize(
    ("results", "controls", "expected"),
    [
        (STRONG, {"conditions": GUESS}, ["Yes", "Yes, as far as the controls can tell"]),
        (STRONG, {}, ["Yes", "Better than guessing"]),
        (WEAK, {"background": STRONG}, ["Not all of them", "Above chance, but a shortcut may explain it"]),
        (GUESS, {"conditions": WEAK}, ["No, not clearly", "Not clearly better than guessing"]),
        (STRONG[:24], {}, ["Too few cats to say", "Too few cats to say"]),
    ],
)
def test_one_run_is_set_against_its_baselines_and_chance(workspace, results, controls, expected):
    assert verdicts(kept(workspace / "run", results, controls))[1:] == expected


def test_a_clear_lead_is_real_unless_a_baseline_matches_it(workspace):
    runs = [kept(workspace / name, own, model=name) for name, own in (("weak", WEAK), ("strong", STRONG))]
    assert verdicts(*runs)[:2] == ["strong", "Yes"]
    matched = kept(workspace / "matched", STRONG, {"features": STRONG}, model="matched")
    assert verdicts(runs[0], matched)[:2] == ["matched", "Yes over the next run, but not over all"]
    assert verdicts(runs[1], matched)[:2] == ["A tie of strong and matched", "No, it could be chance"]


def test_a_run_of_the_baseline_does_not_stand_in_for_the_one_on_the_best_runs_inputs(workspace):
    heard = kept(workspace / "heard", WEAK, model="baseline/features", env_args={"modality": "audio"})
    seen = kept(workspace / "seen", STRONG, {"features": STRONG}, env_args={"modality": "vision"})
    lead = findings(board_of(heard, seen))[1]
    assert lead.verdict == "Yes over the next run, but not over all"
    assert "cannot be told apart from baseline/features (modality=vision)." in lead.text


def test_a_lead_that_comes_from_easier_rows_is_not_real(workspace):
    perfect = [result_for(example, example.target) for example in EXAMPLES[:72]]
    whole = kept(workspace / "whole", perfect + GUESS[72:], model="whole")
    part = kept(workspace / "part", mostly_right(EXAMPLES[:72], 0.6), model="part")
    best, lead, _ = findings(board_of(whole, part))
    assert (best.verdict, lead.verdict) == ("part, but on only 72 rows", "No, not on the same rows")
    assert lead.text.startswith("On the 72 rows that both scored, it is ") and "points behind whole" in lead.text


def test_a_model_that_fails_at_a_new_site_is_not_simply_good(workspace):
    results = [
        own.model_copy(update={"site": own.group_id[-1], "ladder": {"group": own.prediction, "site": lost.prediction}})
        for own, lost in zip(STRONG, GUESS, strict=True)
    ]
    run = kept(workspace / "run", results, {"site": GUESS}, task_info(site_unit="farm"))
    assert verdicts(run)[2] == "Yes, but not clearly at a new farm"
    assert verdicts(told_by_the_lab(workspace / "lab"))[2] == "No, the score mostly tells the lab"


def test_an_incomplete_run_has_no_headline_even_when_alone(workspace):
    board = board_of(kept(workspace / "run", STRONG[:60], rows=144))
    (finding,) = findings(board)
    assert finding.verdict == "The run is incomplete" and "%" not in finding.text
    assert [line.name for line in board.lines] == ["best constant", "model-a"]


def test_the_only_complete_run_is_named(workspace):
    runs = kept(workspace / "cut", STRONG[:60], rows=144), kept(workspace / "whole", WEAK, model="whole")
    assert verdicts(*runs)[0] == "whole"


def test_the_metric_changes_the_order_and_the_lead_is_that_of_compare(workspace):
    large = make_examples(1, 300, prefix="large")

    def run(name, on_large, on_small):
        return kept(workspace / name, mostly_right(large, on_large) + on_small, model=name)

    runs = run("on-large", 1, WEAK), run("on-small", 0.3, STRONG)
    assert verdicts(*runs)[0] == "on-large"
    board = board_of(*runs, metric="group_balanced_accuracy")
    assert [finding.verdict for finding in findings(board)][:2] == ["on-small", "Yes"]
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
    best, lead, _ = findings(board_of(*runs, metric="mean_absolute_error"))
    assert (best.verdict, lead.verdict) == ("near", "Yes")
    assert "lower than, and so ahead of, far in mean absolute error" in lead.text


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
    own = breakdown(board, board.entries[0], "sex")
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
    ("settings", "names"),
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
def test_runs_of_one_model_are_named_by_what_differs(workspace, settings, names):
    folders = [
        kept(workspace / name, mostly_right(EXAMPLES[:12], task=own.get("info", task_info()).name), **own)
        for name, own in zip(("model-a", "run-1"), settings, strict=True)
    ]
    assert [row["model"] for row in table_of(*folders) if row["role"] == "run"] == names


def test_a_run_on_far_fewer_rows_says_so_in_the_headline(workspace):
    five = [result_for(example, example.target) for example in EXAMPLES if example.target != "high"][:5]
    few = kept(workspace / "few", five, {"conditions": five}, model="few", env_args={"format_reward_weight": 0})
    whole = kept(workspace / "whole", WEAK, {"conditions": GUESS}, model="whole", env_args={"format_reward_weight": 1})
    board = board_of(few, whole)
    best = findings(board)[0]
    assert (best.verdict, best.tone) == ("few, but on only 5 rows", "caution")
    assert "whole has 144 rows" in best.text and "50.0%, as its rows hold only 2 of the 3 classes" in best.text
    assert board.guess == ("chance", 1 / 3) and board.other_guesses == ["On the rows of few, chance is 50.0%."]
    controls = [line.name for line in board.lines if line.role == "control"]
    assert controls == ["recording conditions (5 rows)", "recording conditions (144 rows)"]
    assert "format_reward_weight" not in str(board.warnings)
    assert "differ in format_reward_weight" in str(board_of(few, whole, metric="reward").warnings)


def test_another_runs_baseline_is_named_by_its_cause_and_counts_against_the_lead(workspace):
    def run(name, results, features, modality, fields, **settings):
        env_args = {"modality": modality, "include_tabular_data": fields}
        controls = {"features": features, "background": GUESS}
        return kept(workspace / name, results, controls, model=name, env_args=env_args, **settings)

    probe = run("probe", WEAK, GUESS, "audio", False)
    board = board_of(probe, run("object", GUESS, STRONG, None, True))
    assert board.differing_arguments == ["include_tabular_data"]
    assert "It is clearly behind baseline/features (include_tabular_data=true)." in findings(board)[1].text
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
