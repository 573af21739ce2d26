"""The findings, over made-up summaries and simulated studies."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import coverage
from evals.runs.results import Permutation
from evals.scores.findings import findings
from evals.scores.intervals import Estimate, groups_needed
from evals.scores.shortcuts import shortcuts_of
from evals.scores.summary import BaselineScores, BeyondControls, SiteScore, TaskSummary
from tests.evals.saved_runs import task_info


@st.composite
def estimates(draw, low=0, high=1):
    ends = sorted(draw(st.lists(st.integers(100 * low, 100 * high), min_size=3, max_size=3, unique=True)))
    return ends[1] / 100, draw(st.sampled_from([(ends[0] / 100, ends[2] / 100), None]))


@st.composite
def summaries(draw):
    def scores():
        value, interval = draw(estimates())
        return {"balanced_accuracy": value, "intervals": {"balanced_accuracy": interval}}

    names = draw(
        st.sampled_from([(), ("conditions", "all_controls"), ("conditions", "background", "site", "all_controls")])
    )
    lead = Estimate(value=0, interval=None)
    fields = {"baselines": {name: BaselineScores(**scores(), answer=None, lead=lead) for name in names}}
    if draw(st.booleans()):
        p_value, refitted = draw(st.sampled_from([0.001, 0.025, 0.026, 0.6])), draw(st.booleans())
        fields["permutation"] = Permutation(
            p_value=p_value, statistic=0.6, metric="auc", permutations=999, rows=90, refitted=refitted
        )
    if names and draw(st.booleans()):
        r, interval = draw(estimates(-1, 1))
        fields["beyond_controls"] = BeyondControls(r=r, interval=interval)
    if "site" in names and draw(st.booleans()):
        value, interval = draw(estimates())
        fields |= {"ladder": {"site": value}, "ladder_intervals": {"site": interval}}
        fields["per_site"] = {name: SiteScore(score=value, rows=9, classes=draw(st.integers(1, 2))) for name in "abc"}
    task = TaskSummary(
        **scores(),
        **fields,
        **task_info(site_unit="farm" if "site" in names else None).model_dump(
            include={"dataset", "split", "group_unit", "site_unit", "facet_name"}
        ),
        **dict.fromkeys(("rows", "scored"), 90),
        headline="balanced_accuracy",
        errors=0,
        groups=9,
        chance=0.5,
        per_class_recall={"low": 0.5, "high": 0.5},
        untested=dict.fromkeys(("permutation", "beyond_controls", "per_site"), "of a reason"),
    )
    needed = groups_needed(task.intervals["balanced_accuracy"], 9, 9)
    return task.model_copy(update={"shortcuts": shortcuts_of(task), "groups_needed": needed})


@settings(max_examples=300)
@given(summaries())
def test_no_two_findings_disagree(task):
    score, chance, *later = found = findings(task)
    assert len(found) == 2 + bool(task.baselines) + bool(task.site_unit)
    interval = task.intervals["balanced_accuracy"]
    is_interval_above = bool(interval and interval[0] > 0.5)
    is_above = task.permutation.p_value <= 0.025 if task.permutation else is_interval_above
    assert (chance.tone == "good") == is_above == ("not shown to be above chance" not in chance.text)
    # Where the test and the interval point different ways, a second sentence says why.
    assert chance.text.count(". ") == (not task.permutation or is_above != is_interval_above)
    better = "it does better than guessing" + " at the farms that it knows" * bool(task.per_site)
    assert (chance.claim == better) == (not is_above or task.balanced_accuracy > 0.5)
    if not is_above:
        assert not task.shortcuts and all(finding.tone != "good" for finding in later)
    for finding in found[1:]:
        assert (finding.tone == "good") == finding.verdict.startswith("Yes")
        assert finding.tone != "good" or "not shown" not in finding.text
        assert len(re.findall(r"\.( |$)", finding.text)) <= 2 and "None" not in finding.text
    if task.baselines:
        says_shortcut = "shortcut" in later[0].text or "no less than the model" in later[0].text
        assert says_shortcut == bool(task.shortcuts) or not is_above
        strongest = max(control.balanced_accuracy for control in task.baselines.values())
        assert says_shortcut or strongest < task.balanced_accuracy or strongest <= 0.5
    assert ("would narrow" in score.text) == bool(interval and interval[1] - interval[0] > 0.1 + 1e-9)
    assert "would narrow" not in score.text or task.groups_needed > task.groups


def test_the_groups_that_are_needed_grow_with_the_square_of_the_error():
    needed = [groups_needed((0.5 - half, 0.5 + half), 100, 100) for half in (0.025, 0.049, 0.099, 0.2)]
    assert needed == [30, 100, 400, 2000]
    assert groups_needed(None, 2, 2) is groups_needed((0.5, 0.5), 9, 9) is None


def test_in_a_small_simulation_the_intervals_hold_only_once_corrected():
    tally = coverage.simulate("20 animals, one label", coverage.NONE, runs=40)
    held = tally.coverage()
    assert held["balanced_accuracy"] >= 0.9 > held["balanced_accuracy, uncorrected"] - 0.05
    assert held["balanced_accuracy"] > held["balanced_accuracy, uncorrected"]
    assert max(tally.rates()[claim] for claim in (coverage.ABOVE_CHANCE, coverage.ADDS)) <= 0.1


@pytest.mark.parametrize(("scenario", "is_shortcut"), [(coverage.CALL, False), (coverage.CONFOUND, True)])
def test_a_model_adds_to_the_controls_unless_it_knows_only_what_they_measure(scenario, is_shortcut):
    rates = coverage.simulate("40 animals, both labels", scenario, runs=5).rates()
    assert (rates[coverage.ABOVE_CHANCE], rates[coverage.SHORTCUT]) == (1, is_shortcut)
    assert rates[coverage.ADDS] <= 0.2 if is_shortcut else rates[coverage.ADDS] == 1
