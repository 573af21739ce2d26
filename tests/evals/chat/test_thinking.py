"""A model's own marks: around its thinking, and around its answer."""

import pytest

from evals.chat.parsing import read_boxes, read_grade, read_score, read_tagged
from evals.chat.replies import Reply, reply_of
from evals.chat.tasks import chat_task
from evals.environments import load_tasks
from evals.tasks.vocabulary import Vocabulary
from tests.evals.running import MEDSTS, SIMPLEQA

MARKS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<Thought>", "</Thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought_process>", "</thought_process>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|think_start|>", "<|think_end|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<unused94>thought", "<unused95>"),
]
DRAFT = "Perhaps <answer>0</answer>, <score>9</score> or \\boxed{A}."


@pytest.fixture(scope="module")
def questions():
    return load_tasks(SIMPLEQA, {}, sample=True)[0]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_thinking_is_never_the_answer(questions, opening, closing):
    example = questions.examples()[0]
    for thinking in (f"{opening}{DRAFT}{closing}", f"{DRAFT}{closing}", f"{DRAFT} {opening} {closing} so {closing}"):
        assert read_tagged(f"{thinking}<answer>1</answer>").answers == ["1"]
        assert read_score(f"{thinking}<score>2</score>") == 0.2
        assert read_boxes(f"{thinking}\\boxed{{B}}", Vocabulary("AB")) == ["B"]
        assert read_grade(f"{thinking}\nB") == "INCORRECT"
        assert chat_task(questions).mark(example, Reply(f"{thinking}\nTwenty")) == chat_task(questions).mark(
            example, Reply("Twenty")
        )
        assert chat_task(questions).mark(example, Reply(thinking)).prediction == "NOT_ATTEMPTED"
    assert read_tagged(f"{opening}{DRAFT}").answers == []


@pytest.mark.parametrize(
    "text",
    [
        "<explanation>why</explanation><answer>1</answer><reasoning><answer>0</answer></reasoning> Done.",
        "<explanation>why</explanation>[REASONING]<answer>0</answer>[/REASONING]<answer>1</answer>",
        "<explanation><analysis>So.</analysis>why</explanation><answer>1</answer>",
        "[Reasoning] A heading. <explanation>why</explanation><answer>1</answer>",
        "<answer><explanation>why</explanation><answer>1</answer></answer>",
    ],
)
def test_what_stands_beside_the_thinking_is_kept(text):
    tagged = read_tagged(text)
    assert (tagged.answers, tagged.explanation) == (["1"], "why")


def test_a_part_that_holds_thinking_is_no_part_of_the_reply():
    parts = [{"type": "reasoning", "text": DRAFT}, {"type": "text", "text": "Twenty"}]
    assert reply_of([{"content": parts}], False).text == "Twenty"


@pytest.mark.parametrize(
    "form",
    [
        "<|begin_of_box|>%s<|end_of_box|>",
        "$\\boxed{\\text{%s}}$",
        "<b>%s</b>",
        "**%s**",
        '"%s"',
        "%s<|im_end|>",
        "%s</s>",
    ],
)
def test_marks_around_an_answer_are_no_part_of_it(form):
    assert Vocabulary(["calm", "upset"]).match(read_tagged(f"<answer>{form % 'calm'}</answer>").answers) == "calm"
    assert read_grade(form % "B") == "INCORRECT"
    assert read_score(f"<score>{form % 7}</score>") == 0.7


@pytest.mark.parametrize(
    ("answer", "label"),
    [
        ("Negative_Nociceptive: in pain", "Negative_Nociceptive"),
        ("- Neutral_Resting: not in pain", "Neutral_Resting"),
        ("Neutral Resting (not in pain)", "Neutral_Resting"),
        ("in pain", "Negative_Nociceptive"),
        ("- 1: low", "1"),
        ("LOW", "low"),
        ("Negative_Nociceptive: not in pain", None),
        ("Negative_Nociceptive: in pain, perhaps", None),
        ("- 1", None),
    ],
)
def test_the_prompts_own_line_names_its_label(answer, label):
    meanings = {"Negative_Nociceptive": "in pain", "Neutral_Resting": "not in pain", "1": "low", "low": "a hum"}
    assert Vocabulary(meanings, None, meanings).match([answer]) == label


def test_a_box_may_hold_the_prompts_own_line():
    (task,) = load_tasks(MEDSTS, {}, sample=True)
    boxes = ["\\text{C: moderate}", "**C**", "C: moderate. They involve related concepts, but say different things."]
    replies = [Reply(f"\\boxed{{{box}}}") for box in [*boxes, "C: high"]]
    assert [chat_task(task).mark(task.examples()[0], reply).prediction for reply in replies] == ["C", "C", "C", None]
