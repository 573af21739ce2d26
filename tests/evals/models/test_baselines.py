from dataclasses import replace

import numpy as np
import pytest

from data_contracts.errors import MediaError, OpenFarmError, UsageError
from data_contracts.media.audio import Sound, pad
from data_contracts.media.images import decode_image
from data_contracts.media.mfcc import band_power, cepstrum
from evals.models.baselines.classifiers import logistic_regression
from evals.models.baselines.features import FeatureSet
from evals.models.baselines.model import named_baseline
from evals.scores.baseline_answers import fit_baselines
from evals.tasks.input import Input
from evals.tasks.task import Example
from evals.validation.cross_validation import predict_held_out
from tests.evals.saved_runs import LABELS, Tones, heard, make_examples, mostly_right, picture, plan_for, tone


def accuracy(labels, examples):
    return np.mean([label == example.target for label, example in zip(labels, examples, strict=True)])


def predict(model, task, examples):
    # Arguments of its own, so that no other task's answers are taken from the cache.
    baseline = named_baseline(model.removeprefix("baseline/"), {"task": repr(task.inputs(examples[0]))})
    labels = predict_held_out(baseline, task, examples).labels["group"]
    return [labels[example.id] for example in examples]


def baselines_of(task, **settings):
    results = mostly_right(task.examples(), labels=task.info.labels)
    return fit_baselines(plan_for([task.info], results, **settings), results, [task]).tasks.get("pitch")


def test_mfcc_follows_librosas_recipe():
    from librosa.filters import mel
    from scipy.fft import dct
    from scipy.signal import get_window

    # Put together from librosa's filters, as its own transform compiles for half a minute.
    samples = np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 256), 512)[::256] * get_window("hann", 512)
    power = mel(sr=16000, n_fft=512, n_mels=40) @ np.abs(np.fft.rfft(frames)).T ** 2
    expected = dct(10 * np.log10(power), axis=0, norm="ortho")[:20]
    assert cepstrum(band_power(Sound(samples, 16000))) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "given",
    [
        lambda example: heard(pad(tone(example), 1)),
        lambda example: Input(image=decode_image(picture(example))),
        lambda example: Input(fields={"hz": LABELS.index(example.target), "gap": None, "bad": float("nan")}),
        lambda example: Input(fields={"hz": {"low": None, "middle": 1.0, "high": 2.0}[example.target]}),
        lambda example: Input(fields={"note": f"a {example.target} call", "neutered": True}),
        lambda example: Input(text=f"It sounds {example.target.upper()}."),
    ],
    ids=["sound", "picture", "numbers", "gaps", "categories", "text"],
)
def test_features_learn_from_each_kind_of_input(given):
    task = Tones(given=given)
    assert accuracy(predict("baseline/features", task, task.examples()), task.examples()) == 1


@pytest.mark.parametrize("inputs", [Input(), heard(Sound(np.zeros(3, np.float32), 44100)), Input(text="?")])
def test_features_give_one_answer_where_there_is_nothing_to_learn(inputs):
    task = Tones(given=lambda _: inputs)
    assert len(set(predict("baseline/features", task, task.examples()))) == 1


def test_majority_comes_from_the_training_rows():
    task = Tones(examples=make_examples(2, labels=("low",)), training=make_examples(3, labels=("high", "high", "low")))
    assert predict("baseline/majority", task, task.examples()) == ["high"] * 12


def test_refusals_name_the_next_step():
    task = Tones(training=[])
    with pytest.raises(OpenFarmError, match=r"no training rows.*-m"):
        predict("baseline/majority", task, task.examples())
    with pytest.raises(UsageError, match="Did you mean 'baseline/features'"):
        predict("baseline/feature", task, task.examples())


def test_out_of_fold_answers_never_come_from_the_rows_own_group():
    # The name of the cat gives its label away, to a fit that has seen that cat.
    examples = [Example(f"{cat}-{row}", f"cat{cat}", LABELS[cat % 3]) for cat in range(15) for row in range(4)]
    given = lambda example: Input(fields={"cat": example.group_id})  # noqa: E731
    leaky = Tones(examples, training=examples, given=given)
    assert accuracy(predict("baseline/features", leaky, examples), examples) == 1
    task = Tones(examples, training=[], given=given, split="all")
    answers = predict("baseline/features", task, examples)
    assert accuracy(answers, examples) < 0.5
    assert predict("baseline/features", task, examples[9:2:-1]) == answers[9:2:-1]


def test_the_conditions_model_finds_a_shortcut_and_is_blind_to_content():
    honest = Tones(examples=make_examples(10))
    assert accuracy(baselines_of(honest)["conditions"].values(), honest.examples()) < 0.55
    shortcut = Tones(given=lambda e: heard(pad(tone(replace(e, target="low"), 0.1 * len(e.target)), 1)))
    assert accuracy(baselines_of(shortcut)["conditions"].values(), shortcut.examples()) > 0.9


def test_labels_may_look_like_numbers():
    scores = ("0", "1", "2")
    examples, training = make_examples(2, labels=scores), make_examples(6, prefix="train", labels=scores)
    task = Tones(
        examples, training, lambda e: heard(tone(replace(e, target="low"), 0.1 * 2 ** int(e.target))), labels=scores
    )
    assert accuracy(baselines_of(task)["conditions"].values(), examples) == 1


def test_text_has_no_recording_conditions():
    task = Tones(given=lambda example: Input(text=example.target))
    task.medium = "table"
    assert list(baselines_of(task)) == ["features"]


def test_a_second_model_on_the_same_rows_reuses_the_fit_and_other_arguments_do_not(capsys):
    def unreadable(_example):
        raise MediaError("it cannot be decoded")

    first = baselines_of(Tones())
    assert list(first) == ["features", "conditions", "background", "all_controls"]
    assert baselines_of(Tones(given=unreadable), model="model-b") == first
    assert baselines_of(Tones(given=unreadable), env_args={"modality": "vision"}) is None
    assert "could not be fitted: it cannot be decoded" in capsys.readouterr().err


def test_a_field_of_tiny_numbers_is_learnt_from():
    rows = [FeatureSet({"field watts": 2.5e-10 * (1 + number % 2)}) for number in range(8)]
    assert [label for label, _ in logistic_regression(rows, ["calm", "upset"] * 4, rows[:2])] == ["calm", "upset"]
