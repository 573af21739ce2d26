import pandas
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from data_contracts import open_release
from evals.report.cli import main
from tests.evals.report.reporting import table_of


@pytest.mark.parametrize("columns", ["cat,recording_session", pytest.param("breed", marks=pytest.mark.slow)])
def test_pooled_scores_are_those_of_pandas_and_no_set_spans_two_groups(real_catmeows, run, workspace, columns):
    scored = run(real_catmeows, "-m", "baseline/features", "--split", "all", "--no-fields")
    results = pandas.DataFrame(scored.results)
    results[["id", "prediction"]].to_csv("votes.csv", index=False)
    voted = run(real_catmeows, "--predictions", "votes.csv", "--split", "all", "--no-fields")
    rows = pandas.concat([open_release(real_catmeows).to_pandas(split) for split in ("train_raw", "test_raw")])
    names = columns.replace("cat", "cat_id").split(",")
    results = results.join(rows.set_index("id")[names], on="id").join(pandas.json_normalize(results["scores"]))
    sets = results.groupby(["group_id", "target", *names])
    means, votes = sets[sorted(set(results["target"]))].mean(), sets["prediction"].agg(lambda said: said.mode()[0])
    true = means.index.get_level_values("target")

    pooled = {
        row["model"]: row
        for row in table_of(scored.folder, voted.folder, flags=["--pool", columns])
        if row["role"] == "pooled"
    }
    by_scores, by_vote = pooled["baseline/features"], pooled["votes"]
    assert float(by_scores["balanced_accuracy"]) == pytest.approx(balanced_accuracy_score(true, means.idxmax(axis=1)))
    assert float(by_scores["auc"]) == pytest.approx(roc_auc_score(true, means, multi_class="ovr"))
    assert float(by_vote["balanced_accuracy"]) == pytest.approx(balanced_accuracy_score(true, votes))
    assert (int(by_vote["rows"]), by_vote["groups"], by_vote["auc"]) == (sets.ngroups, "11", "")
    assert float(by_vote["balanced_accuracy_low"]) < float(by_vote["balanced_accuracy"]) and "all controls" in pooled
    assert main([str(scored.folder), "--pool", columns, "-o", "paper.md"]) == 0
    assert "known to belong together" in (workspace / "paper.md").read_text("utf-8")


def test_every_column_that_is_named_is_used_or_refused(sample_releases, run, capsys):
    folder = run(sample_releases["catmeows"], "-m", "baseline/majority").folder
    assert {row["by"] for row in table_of(folder, flags=["--by", "cat", "--by", "breed"])} == {"", "cat_id", "breed"}
    for flags in (["--by", "bread", "--by", "cat"], ["--pool", "cat,bread"]):
        assert main([str(folder), *flags]) == 2 and "no column 'bread'" in capsys.readouterr().err
