import base64
import json
import re
from collections import Counter
from typing import get_args

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_contracts.media.audio import decode_audio, encode_wav
from evals.chat.tasks import CHAT_TASKS
from evals.report import examples as browser
from evals.report.boards import make_boards
from evals.report.cli import main
from evals.report.markdown import write_markdown
from evals.report.page import write_page
from evals.report.spreadsheet import write_csv
from evals.runner.saved_runs import Run
from evals.runs.results import Status
from evals.scores.baseline_answers import BaselineAnswers
from evals.scores.summarize import summarize
from evals.scores.summary import Summary
from evals.scores.table import format_summary
from evals.tasks.label_kinds import GRADES
from evals.tasks.task import Example
from tests.evals.report.reporting import embedded, finished, kept, table_of
from tests.evals.saved_runs import (
    Tones,
    TonesChat,
    make_examples,
    mostly_right,
    plan_for,
    result_for,
    save_run,
    task_info,
    tone,
)


def test_a_run_is_reported_with_its_baselines_when_its_data_is_gone(workspace, data_at_hand, capsys):
    run = finished(workspace / "run", task=Tones())
    assert main(["run"]) == 0
    assert "The release is gone." in capsys.readouterr().err
    assert len(embedded(workspace / "report.html")["replies"]) == 30
    assert {line["model"]: line["accuracy"] for line in table_of(run)}["baseline/features"] == "1.0"


def test_a_run_of_a_baseline_stands_once_in_the_table(workspace):
    task = Tones()
    perfect = [result_for(example, example.target) for example in task.examples()]
    runs = [finished(workspace / "a", task=task), finished(workspace / "b", perfect, task, model="baseline/features")]
    assert [line["role"] for line in table_of(*runs) if line["model"] == "baseline/features"] == ["run"]


def test_a_killed_run_gets_its_baselines_when_reported(workspace, data_at_hand):
    task = Tones()
    run = save_run(workspace / "run", [task.info], mostly_right(task.examples()[:20]), rows={"pitch": 30})
    assert {line["model"] for line in table_of(run)} == {"model-a", "best constant"}
    data_at_hand.append(task)
    assert {(line["complete"], line["scored"]) for line in table_of(run)} == {("False", "20")}
    assert len(table_of(run)) == 6


def test_the_table_has_the_summarys_figures_and_no_formulas(workspace):
    run = finished(workspace / "run", model="=cmd()")
    line = table_of(run)[0]
    scores = json.loads((run / "summary.json").read_bytes())["tasks"]["pitch"]
    assert line["model"] == "'=cmd()"
    assert [float(line[f"macro_f1{end}"]) for end in ("", "_low", "_high")] == pytest.approx(
        [scores["macro_f1"], *scores["intervals"]["macro_f1"]], abs=1e-6
    )


def test_runs_on_other_data_or_rows_are_not_passed_off_as_alike(workspace, data_at_hand):
    finished(workspace / "all")
    finished(workspace / "some", mostly_right(make_examples(3)), model="model-b")
    finished(workspace / "other", task=Tones(training=[], dataset=task_info(release="b" * 64).dataset))
    assert main(["all", "some", "other"]) == 0
    text = (workspace / "report.html").read_text(encoding="utf-8")
    assert (text.count('<table class="leaderboard'), text.count("These runs scored different rows")) == (2, 1)


def test_models_that_were_set_unlike_tasks_are_marked(workspace, data_at_hand):
    folders = [
        finished(workspace / model, model=model, env_args={"modality": modality, "dataset_id": model, "seed": 1})
        for model, modality in (("a", "audio"), ("b", "vision"))
    ]
    assert main(["a", "b"]) == 0
    assert "These runs differ in what they were given, so" in (workspace / "report.html").read_text(encoding="utf-8")
    runs = {row["run"]: row["differing_arguments"] for row in table_of(*folders) if row["role"] == "run"}
    assert runs == {"a": "modality=audio", "b": "modality=vision"}


def test_runs_with_the_same_words_each_show_the_clip_that_they_sent(workspace, monkeypatch):
    class Cut(Tones):
        pass

    class CutChat(TonesChat):
        def messages(self, example):
            clip = base64.b64encode(encode_wav(tone(example, seconds=0.1))).decode()
            return [{"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": clip}}]}]

    monkeypatch.setitem(CHAT_TASKS, Cut, CutChat)
    finished(workspace / "whole")
    finished(workspace / "cut", env_args={"seconds": 0.1})
    monkeypatch.setattr(
        "evals.runner.saved_runs.reload_tasks", lambda plan: [Cut() if plan.settings.env_args else Tones()]
    )
    assert main(["whole", "cut"]) == 0
    data = embedded(workspace / "report.html")
    seconds = {0: set(), 1: set()}
    for prompt, run, *_ in data["replies"]:
        (clip,) = (data["media"][index] for kind, index, _ in data["prompts"][prompt] if kind == "sound")
        seconds[run].add(decode_audio(base64.b64decode(clip.partition(",")[2])).seconds)
    assert min(seconds[0]) >= 0.25 > 0.125 >= max(seconds[1])


@st.composite
def any_results(draw, infos):
    results = []
    for info in infos:
        for row in range(draw(st.integers(0, 8))):
            target, answer = draw(st.sampled_from(info.labels)), draw(st.sampled_from(info.labels))
            status = draw(st.sampled_from(["ok"] * 6 + list(get_args(Status))))
            facet = draw(st.sampled_from([None, "ears", "eyes"]))
            example = Example(str(row), draw(st.sampled_from("pqrst")), target, facet=facet, target_value=row)
            results.append(result_for(example, answer if status == "ok" else None, info.name, status=status))
    return results


KINDS = [
    task_info(name=kind, kind=kind, labels=GRADES if kind == "graded" else tuple("ABC"))
    for kind in ("classes", "ordinal", "similarity", "graded")
]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(any_results(KINDS), min_size=1, max_size=2), st.data())
@pytest.mark.filterwarnings("error")
def test_any_runs_of_any_kinds_can_be_shown(workspace, result_lists, choices):
    runs = []
    for index, results in enumerate(result_lists):
        plan = plan_for(KINDS, results)
        summary = summarize(plan, results, BaselineAnswers())
        assert Summary.model_validate_json(summary.model_dump_json()) == summary
        assert "nan" not in format_summary(summary)
        runs.append(Run(workspace / str(index), plan, results, summary))
    write_csv(workspace / "table.csv", make_boards(runs))
    write_markdown(workspace / "paper.md", make_boards(runs))
    assert not re.search(r"\b(nan|None)\b", (workspace / "paper.md").read_text(encoding="utf-8"))
    defined = sorted({name for board in make_boards(runs) for name in board.metrics})
    metric = choices.draw(st.sampled_from([None, *defined]))
    write_page(workspace / "report.html", make_boards(runs, metric))
    assert len(embedded(workspace / "report.html")["replies"]) == sum(map(len, result_lists))
    has_macro = any(run.summary.macro_accuracy is not None for run in runs)
    assert ("<h2>Macro accuracy" in (workspace / "report.html").read_text(encoding="utf-8")) == has_macro


def test_the_media_of_so_many_rows_is_shown_for_every_run(workspace, data_at_hand, monkeypatch):
    monkeypatch.setattr(browser, "MAX_ROWS_WITH_MEDIA", 12)
    data_at_hand.append(Tones())
    results = mostly_right(Tones().examples())
    kept(workspace / "chat", results)
    kept(workspace / "fitted", results, model="baseline/features")
    assert main(["chat", "fitted"]) == 0
    data = embedded(workspace / "report.html")
    shown = Counter((run, *(kind for kind, _, _ in data["prompts"][row])) for row, run, *_ in data["replies"])
    assert shown == {
        (0, "note", "sound", "spectrogram", "prompt", "prompt"): 12,
        (1, "note", "sound", "spectrogram"): 12,
        (0, "note"): 18,
        (1, "note"): 18,
    }


def test_media_and_text_stay_within_their_budgets(workspace, monkeypatch):
    monkeypatch.setattr(browser, "MEDIA_BUDGET", 20_000)
    monkeypatch.setattr(browser, "TEXT_BUDGET", 30_000)
    results = [result_for(row, "low", completion=f"{row.id} {'x' * 5000} the end") for row in Tones().examples()]
    data = embedded(finished(workspace / "run", results) / "report.html")
    assert 10_000 < sum(map(len, data["media"])) <= 20_000
    assert 25_000 < sum(map(len, data["texts"])) <= 32_000
    assert sum("characters left out" in text and text.endswith("the end") for text in data["texts"]) == 30
    assert len(data["replies"]) == 30


@pytest.mark.parametrize(
    ("argv", "status", "words"),
    [
        (["missing"], 1, "missing does not exist"),
        (["."], 1, "holds runs"),
        (["run", "-o", "run/results.jsonl"], 2, "ends in .html or .csv"),
        (["predictions.csv"], 1, "predictions.csv is a file, not a run. If it holds a model's predictions"),
        (["run/predictions.csv"], 1, "--predictions run/predictions.csv"),
        (["vectors.npz"], 1, "--embeddings vectors.npz"),
        (["run", "--metric", "macro-f1"], 2, "There is no metric 'macro-f1'. Did you mean 'macro_f1'?"),
        (["run", "--metric", "within_site"], 1, "within_site is not defined for these runs of pitch. Choose from: bal"),
        (["run", "--by", "cat"], 1, "--by needs the data of model-a"),
        (["run", "--by", "cat", "-o", "figure.svg"], 2, "draws the leaderboard alone"),
    ],
)
def test_mistakes_get_a_message_and_write_nothing(workspace, capsys, argv, status, words):
    before = (finished(workspace / "run") / "results.jsonl").read_bytes()
    for name in ("predictions.csv", "run/predictions.csv", "vectors.npz"):
        (workspace / name).write_text("id,prediction\n", encoding="utf-8")
    assert main(argv) == status
    assert words in capsys.readouterr().err
    assert (workspace / "run" / "results.jsonl").read_bytes() == before
    assert not (workspace / "report.html").exists()


@pytest.mark.parametrize(("named", "below"), [("outputs", "*/*/*"), ("outputs/evals", "*/*")])
def test_a_parent_of_vf_evals_folders_is_told_how_to_name_them(workspace, capsys, named, below):
    (saved := workspace / "outputs/evals/openfarm-dataset--model/1a2b").mkdir(parents=True)
    (saved / "results.jsonl").touch()
    assert main([named]) == 1
    assert f"holds runs. Name those, as in {workspace.resolve() / named / below}." in capsys.readouterr().err
