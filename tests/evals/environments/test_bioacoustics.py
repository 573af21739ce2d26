import base64
import io

import numpy as np
import pytest
from PIL import Image

from data_contracts.media.audio import Sound, decode_audio, encode_wav
from data_contracts.media.images import decode_image
from data_contracts.media.spectrogram import render_spectrogram
from evals.chat.replies import Reply
from evals.chat.tasks import chat_task
from evals.environments import load_tasks
from evals.environments.bioacoustics import ALIASES, DATASET_OF
from tests.edited_releases import edited
from tests.evals.running import SOUND
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("samples")

CATS, PIGS, HENS = "catmeows_context", "soundwel_valence", "laying_hen_stress_binary"
RATE = 1000


def first_row(task, **args):
    (loaded,) = load_tasks(SOUND, {"task": task, **args}, sample=True)
    return loaded, loaded.examples()[0]


@pytest.fixture
def heard(samples, tmp_path):
    """The samples that a model gets of a clip whose samples count up from 1."""

    def heard(task, length, **args):
        folder = tmp_path / f"{task}-{length}"
        if not folder.exists():
            ramp = {"bytes": encode_wav(Sound(np.arange(1, length + 1, dtype=np.float32) / 32768, RATE)), "path": None}
            edited(samples[DATASET_OF[task]], folder, lambda s, _: [r.update(audio=ramp) for r in s["test"]] and None)
        loaded, example = first_row(task, dataset_name=folder, **args)
        audio = chat_task(loaded).messages(example)[1]["content"][0]["input_audio"]
        sound = decode_audio(base64.b64decode(audio["data"], validate=True))
        assert (audio["format"], sound.rate) == ("wav", RATE)
        return np.rint(sound.samples * 32768).astype(int).tolist()

    return heard


@pytest.mark.parametrize(
    ("modality", "parts"),
    [
        ("audio", ["input_audio", "text"]),
        ("vision", ["image_url", "text"]),
        ("multimodal", ["input_audio", "image_url", "text"]),
        ("text", ["text"]),
    ],
)
def test_each_task_sends_its_media_first_and_the_baselines_get_the_same(modality, parts):
    tasks = load_tasks(SOUND, {"task": "all", "modality": modality}, sample=True)
    assert [task.info.name for task in tasks] == list(DATASET_OF)
    for task in tasks:
        content, inputs = chat_task(task).messages(task.examples()[0])[1]["content"], task.inputs(task.examples()[0])
        assert [part["type"] for part in content] == parts
        assert (inputs.sound is not None, inputs.image is not None) == ("input_audio" in parts, "image_url" in parts)
        assert ("Data:" in content[-1]["text"]) == bool(inputs.fields) == (modality == "text")
        assert "<audio>" not in content[-1]["text"]
        assert all(f"- {label}" in content[-1]["text"] for label in task.info.labels)
        if "image_url" in parts:
            picture = Image.open(io.BytesIO(base64.b64decode(content[-2]["image_url"]["url"].split(",")[1])))
            assert (picture.format, picture.mode, picture.size) == ("JPEG", "RGB", inputs.image.size)


def test_aliases_name_their_tasks_once():
    for alias, name in ALIASES.items():
        assert first_row([alias, name])[0].info.name == name


def test_fields_leave_out_the_label_and_what_would_give_it_away():
    def shown(task):
        return [column.name for column in first_row(task, include_tabular_data=True)[0].shown_columns]

    measures = "Dur F0Mean Fpeak WienEntrMean Harmonicity Q25 Q50 Q75 AMVar AMRate AMExtent DFMin"
    assert shown(PIGS) == shown("soundwel_context") == ["Age Category", "Sex", *measures.split()]
    assert shown("soundwel_age") == shown(PIGS)[1:]
    assert shown("soundwel_call_type")[2:] == ["Dur", "WienEntrMean", "Harmonicity", "AMVar", "AMRate", "AMExtent"]


def test_padding(heard):
    assert heard(PIGS, 3) == [0] * 1794 + [1, 2, 3] + [0] * 1795
    assert len(heard(HENS, 3)) == 3592
    assert heard(PIGS, 3, target_pad_seconds=0) == heard(CATS, 3) == heard("ungulate_valence", 3) == [1, 2, 3]
    assert heard(CATS, 3, target_pad_seconds=0.006) == [0, 1, 2, 3, 0, 0]
    assert len(heard(PIGS, 3, max_audio_seconds=1)) == 1000
    assert len(heard(PIGS, 20_000)) == 20_000


def test_clipping(heard):
    assert heard(CATS, 101, max_audio_seconds=0.004) == [1, 2, 3, 4]
    assert heard(CATS, 101, max_audio_seconds=0.004, audio_clip_strategy="center") == [49, 50, 51, 52]
    windows = heard(CATS, 101, max_audio_seconds=0.01, audio_clip_strategy="even_windows")
    assert windows == [10, 11, 30, 31, 50, 51, 70, 71, 90, 91]
    assert heard(CATS, 101, max_audio_seconds=1e-9) == [1]


def test_hens_are_cut_to_five_windows_unless_told_otherwise(heard):
    default = heard(HENS, 30_001)
    assert (len(default), default[::3000]) == (15_000, [1501, 7501, 13501, 19501, 25501])
    assert heard(HENS, 30_001, audio_clip_strategy="start") == list(range(1, 15_001))
    assert len(heard(HENS, 30_001, max_audio_seconds=0)) == 30_001


@pytest.mark.parametrize(
    ("task", "args", "is_stored"),
    [
        (PIGS, {}, True),
        (HENS, {}, True),
        (CATS, {"max_audio_seconds": 100, "target_pad_seconds": 0.001}, True),
        (PIGS, {"target_pad_seconds": 3.592}, False),
        (CATS, {"max_audio_seconds": 0.1}, False),
    ],
)
def test_the_stored_spectrogram_is_used_unless_the_user_changed_the_sound(task, args, is_stored):
    loaded, example = first_row(task, modality="multimodal", **args)
    inputs = loaded.inputs(example)
    drawn = render_spectrogram(Sound(inputs.sound, inputs.sample_rate_hz), loaded.contract.max_frequency_hz)
    assert inputs.image == decode_image(example.row.media("spectrogram") if is_stored else drawn)
    assert first_row(task, modality="vision", **args)[0].inputs(example).image == inputs.image


@pytest.mark.parametrize(
    ("task", "answer", "label"),
    [
        (PIGS, "pos", "Positive"),
        ("ungulate_valence", "NEG", "Negative"),
        (PIGS, "Positive or Negative", None),
        (PIGS, "not positive", None),
        (PIGS, "UNINTELLIGIBLE", None),
        ("soundwel_context", "after nursing", "AfterNursing"),
        (CATS, "unfamiliar environment", "isolation_unfamiliar_environment"),
        (CATS, "food", "waiting_for_food"),
        (HENS, "not stress response", "not_stress_response"),
        (HENS, "no stress response", None),
        (HENS, "label: not_stress_response", None),
    ],
)
def test_answers(task, answer, label):
    loaded, example = first_row(task)
    score = chat_task(loaded).mark(example, Reply(f"<answer>{answer}</answer>"))
    assert (score.prediction, score.status) == (label, "ok" if label else "invalid")


def test_an_abstention_is_told_from_a_wrong_answer():
    task, example = first_row(CATS, use_escape_hatch=True, modality="vision", format_reward_weight=0.25)
    assert "UNINTELLIGIBLE only if the spectrogram is missing" in chat_task(task).prompt_text(example)
    assert "UNINTELLIGIBLE" not in chat_task(first_row(CATS)[0]).prompt_text(example)
    score = chat_task(task).mark(example, Reply("<answer>unintelligible</answer>"))
    assert (score.status, score.prediction, task.reward(score.reward_parts)) == ("abstained", None, 0.25)


def test_placeholders():
    template = "{modality_instruction}|{question}|{tabular_data}|{escape_hatch_note}|{format_instructions}"
    task, example = first_row(CATS, user_prompt_override=template, require_explanation=True)
    given, question, table, note, instructions = chat_task(task).user_text(example).split("|")
    assert (given, question, table, note) == (
        "Attached is a recording of a domestic cat.",
        task.spec.question,
        "",
        "",
    )
    assert "- brushing" in instructions
    assert "<explanation>" in instructions


def test_the_hens_text_modality_comes_with_a_warning():
    assert "nothing to go on" in first_row(HENS, modality="text")[0].info.dataset.warnings[-1]
    assert "nothing to go on" not in first_row(HENS)[0].info.dataset.warnings[-1]


def test_a_pictures_size_does_not_tell_whether_its_clip_was_cut():
    small = ROOT / "tests/fixtures/format_1/release"
    for seconds in (0.1, 100):
        for name, args, size in ((CATS, {"dataset_name": small}, (256, 224)), (PIGS, {}, (512, 384))):
            task, example = first_row(name, modality="vision", max_audio_seconds=seconds, **args)
            assert task.inputs(example).image.size == size


@pytest.mark.parametrize(
    ("dataset", "answer", "label"),
    [
        ("catmeows", "isolation", "isolation_unfamiliar_environment"),
        ("ungulate", "pos", "Positive"),
        ("horse_grimace", "obvious", "2"),
        ("dog_pain", "Negative_Nociceptive: in pain", "Negative_Nociceptive"),
    ],
)
def test_a_task_is_scored_alike_under_its_datasets_name(dataset, answer, label):
    (task,) = load_tasks("openfarm-dataset", {"dataset_id": dataset}, sample=True)
    assert chat_task(task).mark(task.examples()[0], Reply(f"<answer>{answer}</answer>")).prediction == label
