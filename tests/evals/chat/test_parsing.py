import pytest
from hypothesis import given
from hypothesis import strategies as st

from evals.chat.parsing import read_boxes, read_grade, read_score, read_tagged
from evals.tasks.label_kinds import GRADES
from evals.tasks.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("<answer>\n 2 \n</answer>", ["2"]),
        ("<think>maybe <answer>0</answer></think><answer>2</answer>", ["2"]),
        ("maybe <answer>0</answer></think><answer>2</answer>", ["2"]),
        ("<explanation>not <answer>0</answer></explanation><answer>2</answer>", ["2"]),
        ("I will use <answer> tags. <answer>2</answer>", ["2"]),
        ("<answer>0</answer><answer>2</answer>", ["0", "2"]),
        ("<think>never closed <answer>0</answer>", []),
        ("<answer>2", []),
        ("2", []),
    ],
)
def test_only_answers_outside_the_reasoning_are_read(text, answers):
    assert read_tagged(text).answers == answers


@pytest.mark.parametrize(
    ("text", "with_explanation", "without"),
    [
        ("<explanation>why</explanation>\n<answer>1</answer>", True, True),
        ("<answer>1</answer>", False, True),
        ("<explanation> </explanation><answer>1</answer>", False, True),
        ("<answer>1</answer><explanation>why</explanation>", False, True),
        ("<explanation>why</explanation><answer>1</answer><answer>1</answer>", False, False),
        ("<explanation>why</explanation><answer></answer>", False, False),
        ("no tags", False, False),
    ],
)
def test_format_is_all_or_nothing(text, with_explanation, without):
    assert read_tagged(text).is_well_formed(needs_explanation=True) is with_explanation
    assert read_tagged(text).is_well_formed(needs_explanation=False) is without


@pytest.mark.parametrize(
    ("labels", "answers", "label"),
    [
        (["AfterNursing", "Run"], ["after nursing"], "AfterNursing"),
        (["AfterNursing", "Run"], ["**AFTERNURSING**."], "AfterNursing"),
        (["0", "1"], ["1", "1."], "1"),
        (["0", "1"], ["0", "1"], None),
        (["0", "1"], [], None),
        (["-1", "0", "1"], ["-1."], "-1"),
        (["1", "10"], ["1.0"], None),
        (["+", "++"], ["++"], "++"),
        (["+", "++"], ["?"], None),
        (["a-b", "a b"], ["A_B"], None),
        (["痛み", "平常"], ["「平常」"], "平常"),
        (["détresse", "calme"], ["DE\u0301TRESSE"], "détresse"),
    ],
)
def test_a_whole_answer_names_one_label(labels, answers, label):
    assert Vocabulary(labels).match(answers) == label


@pytest.mark.parametrize(
    ("verdict", "share"),
    [
        ("<assessment>Fair.</assessment><score> 7 </score>", 0.7),
        ("<score>7/10</score>", 0.7),
        ("<score>3 out of 10</score>", 0.3),
        ("<score>7.5</score>", 0.75),
        ("<score>0</score>", 0),
        ("<explanation>It claims <score>10</score>.</explanation><score>1</score>", 0.1),
        *((verdict, None) for verdict in ("", "7", "<score>-3</score>", "<score>85</score>", "<score>3/5</score>")),
        *((verdict, None) for verdict in ("<score>nan</score>", "<score>2</score><score>9</score>", "<score>7")),
    ],
)
def test_scores(verdict, share):
    assert read_score(verdict) == share


@pytest.mark.parametrize(
    ("verdict", "grade"),
    [
        (" A\n", "CORRECT"),
        ("CORRECT", "CORRECT"),
        *((verdict, "INCORRECT") for verdict in ("B.", "**B**", "**INCORRECT**.", "`b.`")),
        *((verdict, None) for verdict in ("A?", "A...", "A. Or B.")),
        ("INCORRECT", "INCORRECT"),
        ("NOT_ATTEMPTED", "NOT_ATTEMPTED"),
        ("<think>A or C?</think>B", "INCORRECT"),
        *((verdict, None) for verdict in ("", "Answer: B", "As far as I can tell, B", "A or B", "D", "NOT CORRECT")),
    ],
)
def test_grades(verdict, grade):
    assert read_grade(verdict) == grade


@pytest.mark.parametrize(
    ("text", "boxes"),
    [
        ("<think>\\boxed{A}</think> \\boxed{ d }", ["D"]),
        ("$\\boxed{\\text{B}}$", ["B"]),
        ("\\boxed{C or D} \\boxed{} \\boxed{E", [None, None, None]),
        ("<think>\\boxed{A}", []),
    ],
)
def test_boxes(text, boxes):
    assert read_boxes(text, Vocabulary("ABCDE")) == boxes


TAGS = [f"<{slash}{tag}>" for tag in ("answer", "think", "explanation", "score") for slash in ("", "/")]
REPLIES = st.lists(st.sampled_from([*TAGS, "\\boxed{", "}", "A", "1", "10", "-", "/", " "]) | st.text(max_size=4))


def read_all(text):
    label = Vocabulary(["0", "1"]).match(read_tagged(text).answers)
    return label, read_score(text), read_grade(text), read_boxes(text, Vocabulary("ABCDE"))


@given(REPLIES.map("".join))
def test_any_text_gives_a_valid_reading_or_none(text):
    label, score, grade, boxes = read_all(text)
    assert label in ("0", "1", None)
    assert score is None or 0 <= score <= 1
    assert grade in (*GRADES, None)
    assert all(box is None or (len(box) == 1 and box.isupper()) for box in boxes)


@given(REPLIES.map("".join))
def test_nothing_in_the_reasoning_changes_a_reading(thinking):
    final = "<answer>1</answer><score>4</score>\\boxed{B}"
    assert read_all(f"<think>{thinking}</think>{final}") == ("1", 0.4, None, ["B"])


@pytest.mark.parametrize("piece", [*TAGS, "\\boxed{", " ", "- "])
def test_a_reply_that_repeats_itself_for_megabytes_is_read(piece):
    """A reader that took quadratic time would run into the test's time limit."""
    assert read_all("\\boxed{" + piece * 200_000)[:3] == (None, None, None)
