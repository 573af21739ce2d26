"""The Markdown, the figure and the CSV, each held against `summary.json`."""

import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from evals.report.boards import make_boards
from evals.report.cli import main
from evals.report.figure import draw
from evals.run import main as evaluate
from evals.runner.saved_runs import load_runs
from tests.evals.report.reporting import MARKUP, kept, stored_meows, table_of, told_by_the_lab
from tests.evals.saved_runs import make_examples, mostly_right, task_info

METRICS = ("balanced_accuracy", "group_balanced_accuracy", "within_site", "accuracy", "macro_f1")
HOSTILE = r"$\frac{a}{$ | *b* _c_ [d](e) `f` <g> &amp;" + "\n# h"


@pytest.fixture
def lab(workspace):
    """A run's summary as it is stored, and in it the scores of each line by name."""
    (run,) = load_runs([told_by_the_lab(workspace / "run")])
    task = json.loads(run.summary.model_dump_json())["tasks"]["pitch"]
    return task, {
        "model-a": task,
        "lab alone": task["baselines"]["site"],
        "best constant": task["baselines"]["constant"],
    }


def printed(value, interval):
    low, high = interval
    return f"{value:.1%} ({'exactly' if low == high else f'{100 * low:.1f} to {100 * high:.1f}'})"


def rendered(path):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(path.read_text(encoding="utf-8"))
    return ElementTree.fromstring(f"<body>{html}</body>")


def texts_of(svg):
    return [node.text for node in ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_the_csv_has_the_summarys_numbers_exactly(workspace, lab):
    task, lines = lab
    rows = {row["model"]: row for row in table_of(workspace / "run")}
    rows["lab alone"] = rows.pop("site")
    assert rows.keys() == lines.keys()
    for name, scores in lines.items():
        for metric in METRICS:
            own = [float(rows[name][metric + end]) for end in ("", "_low", "_high")]
            assert own == [scores[metric], *scores["intervals"][metric]]
    row = rows["model-a"]
    assert (float(row["chance"]), row["shortcuts"]) == (task["chance"], "; ".join(task["shortcuts"]))
    assert {rung: float(row[f"ladder_{rung}"]) for rung in ("rows", "group", "site")} == task["ladder"]
    assert (row["findings"], float(row["permutation_p_value"])) == (
        " ".join(task["findings"]),
        task["permutation"]["p_value"],
    )
    assert float(row["lead_over_site"]) == task["baselines"]["site"]["lead"]["value"]
    assert float(row["sensitivity[low]_high"]) == task["per_class"]["low"]["intervals"]["sensitivity"][1]
    assert float(row["confusion[low][high]"]) == task["confusion"]["low"]["high"]
    assert float(row["site_score[lab-1]"]) == task["per_site"]["lab-1"]["score"]


def test_the_markdown_has_the_summarys_numbers_and_guesses_nothing(workspace, lab):
    task, lines = lab
    assert main(["run", "-o", "paper.md"]) == 0
    page = rendered(workspace / "paper.md")
    results, ladder, tests, leads, classes, sites = (
        [[cell.text for cell in row] for row in body] for body in page.iter("tbody")
    )
    assert {name.partition(" (")[0]: cells for name, *cells in results} == {
        name: [printed(scores[metric], scores["intervals"][metric]) for metric in METRICS]
        for name, scores in lines.items()
    }
    assert ladder[0][1:] == [printed(value, task["ladder_intervals"][rung]) for rung, value in task["ladder"].items()]
    assert tests[0][1] == f"{task['permutation']['p_value']:.3f}" and leads[0][1].startswith("+0.0")
    low = task["per_class"]["low"]
    shares = [printed(low[name], interval) for name, interval in low["intervals"].items()]
    assert classes[0] == ["low", *shares, *(f"{rows:g}" for rows in task["confusion"]["low"].values())]
    assert {row[0]: row[-1] for row in sites} == {
        name: f"{site['score']:.1%}" for name, site in task["per_site"].items()
    }
    text = "".join(page.itertext())
    assert all(
        words in text for words in (*task["findings"], "999 permutations", "144 rows from 12 cats", "Chance is 33.3%")
    )
    assert f"release {'a' * 64}" in text
    assert not any(words in text for words in ("folds", "What is held out", "Data:", "revision"))


def test_the_figure_draws_and_prints_the_summarys_numbers(workspace, lab):
    task, lines = lab
    axes, ladder = draw(make_boards(load_runs([workspace / "run"]), "group_balanced_accuracy")).axes
    assert [mark.get_xdata()[0] for mark in ladder.lines if mark.get_marker() == "o"] == list(task["ladder"].values())
    names = {label.get_position()[1]: label.get_text().partition(" (")[0] for label in axes.get_yticklabels()}
    *marks, chance = axes.lines
    drawn = {}
    for mark in marks:
        drawn.setdefault(names[mark.get_ydata()[0]], []).extend(mark.get_xdata())
    metric = "group_balanced_accuracy"
    assert drawn == {name: [*scores["intervals"][metric], scores[metric]] for name, scores in lines.items()}
    assert set(chance.get_xdata()) == {task["chance"]}

    assert main(["run", "-o", "figure.svg"]) == main(["run", "-o", "figure.PDF"]) == 0
    values = {printed(own["balanced_accuracy"], own["intervals"]["balanced_accuracy"]) for own in lines.values()}
    assert values | {"chance 33.3%", "lab alone (control)"} <= set(texts_of(workspace / "figure.svg"))
    pdf = (workspace / "figure.PDF").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_users_text_stays_text(workspace, capsys):
    info = task_info(name=MARKUP, synthetic=True)
    kept(workspace / "run", mostly_right(make_examples(5), task=MARKUP), info=info, model=HOSTILE)
    assert main(["run", "-o", "paper.md"]) == main(["run", "-o", "figure.svg"]) == 0
    page = rendered(workspace / "paper.md")
    own_tags = {"body", "h2", "h3", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert {node.tag for node in page.iter()} == own_tags
    assert (page.find("h2").text, page.find(".//td").text) == (MARKUP, HOSTILE.replace("\n", " "))
    assert page.find(".//strong").text.startswith("SYNTHETIC")
    drawn = " ".join(texts_of(workspace / "figure.svg"))
    assert HOSTILE.replace("\n", " ") in drawn and "SYNTHETIC: </script>" in drawn

    kept(workspace / "cat", mostly_right(make_examples(5)), model="猫")
    assert main(["cat", "-o", "figure.pdf"]) == 0
    assert "lacks some of the letters" in capsys.readouterr().err


def test_the_methods_say_how_a_chat_model_was_asked(workspace):
    kept(workspace / "run", mostly_right(make_examples(5)), temperature=0, sampling_args={"top_p": 0.9}, constrain=True)
    assert main(["run", "-o", "paper.md"]) == 0
    asked = "temperature 0; top_p 0.9; replies constrained to the allowed answers; 1 reply for each row"
    assert f"model-a is a chat model ({asked})." in (workspace / "paper.md").read_text(encoding="utf-8")


def test_brackets_are_explained_only_where_there_are_some(workspace):
    for name, groups in (("few", 2), ("many", 5)):
        assert main([str(kept(workspace / name, mostly_right(make_examples(groups)))), "-o", "paper.md"]) == 0
        assert ("In brackets" in (workspace / "paper.md").read_text(encoding="utf-8")) == (name == "many")


def test_a_run_of_format_1_is_written_up(workspace):
    stored = json.loads((stored_meows(workspace) / "summary.json").read_bytes())["tasks"]["catmeows_context"]
    assert main(["run", "-o", "paper.md"]) == main(["run", "-o", "figure.svg"]) == 0
    score, text = f"{stored['balanced_accuracy']:.1%}", (workspace / "paper.md").read_text(encoding="utf-8")
    assert f"| synthetic-model (incomplete: 8 of 9 scored) | {score}" in text
    assert "SYNTHETIC dataset" in text and "Ludovico" not in text
    assert texts_of(workspace / "figure.svg").count(score) >= 1


def test_the_methods_of_a_real_run_give_its_release_folds_and_citation(workspace, real_catmeows):
    assert evaluate([str(real_catmeows), "-m", "baseline/majority", "-a", '{"test_split": "all"}', "-o", "run"]) == 0
    assert main(["run", "-o", "paper.md"]) == 0
    *_, methods, cited = (node.text for node in rendered(workspace / "paper.md").iter("p"))
    facts = (f"release {real_catmeows.name}", "440 rows from 11 owners", "Whole households", "5 folds", "jackknife")
    assert all(fact in methods for fact in facts)
    assert "baseline/features is a class-weighted logistic regression" in methods
    assert "20 MFCCs of the sound, and on the fields (duration_sec" in methods
    assert main(["run", "-o", "figure.svg"]) == 0
    caption = " ".join(texts_of(workspace / "figure.svg"))
    assert "of the whole dataset" in caption and "picture" not in caption
    assert re.search(r"scikit-learn \d", methods)
    assert "Ludovico" in cited and cited.count("10.5281/zenodo.4008297") == 1


def test_runs_on_several_datasets_give_a_table_of_models_by_datasets(workspace):
    for name, model, release, share in (("a", "one", "a", 1), ("b", "one", "b", 0), ("c", "two", "b", 1)):
        kept(workspace / name, mostly_right(make_examples(5), share), info=task_info(release=release * 64), model=model)
    assert main(["a", "b", "c", "-o", "paper.md"]) == 0
    rows = [[cell.text.split()[0] for cell in row] for row in rendered(workspace / "paper.md").find(".//tbody")]
    assert [row[:2] for row in rows] == [["one", "100.0%"], ["two", "-"]] and rows[1][2] == "100.0%" != rows[0][2]
