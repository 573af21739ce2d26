"""What all environments on releases share: arguments, sources, samples and what a prompt may hold."""

import json
import shutil
from collections import Counter

import pytest

from data_contracts.catalog import CONTRACTS
from data_contracts.errors import OpenFarmError, UsageError
from data_contracts.releases.earlier import EARLIER_RELEASES
from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.releases.release import open_folder
from evals.chat.replies import Reply
from evals.chat.tasks import chat_task
from evals.environments import ENVIRONMENTS, load_tasks
from evals.environments.bioacoustics import DATASET_OF
from tests.earlier_samples import earlier_files
from tests.edited_releases import edited
from tests.evals.running import DOG, HORSE, MEDSTS, SIMPLEQA, SOUND

pytestmark = pytest.mark.usefixtures("samples")

ENVIRONMENT_OF = {"dog_pain": DOG, "horse_grimace": HORSE}


def load(environment, **args):
    (task,) = load_tasks(environment, args, sample=True)
    return task


def ids(examples):
    return [example.id for example in examples]


def own_args(name):
    """The arguments that choose all of a dataset's tasks in its own environment."""
    return {} if name in ENVIRONMENT_OF else {"task": [task for task in DATASET_OF if DATASET_OF[task] == name]}


@pytest.mark.parametrize(
    ("environment", "args", "message"),
    [
        (DOG, {"max_example": 3}, "Did you mean 'max_examples'"),
        (DOG, {"judge_mode": "extrnal"}, "Did you mean 'external'"),
        (DOG, {"require_explanation": "false"}, "require_explanation: Input should be a valid boolean"),
        (DOG, {"seed": True}, "seed: Input should be a valid integer"),
        (DOG, {"format_reward_weight": float("nan")}, "finite"),
        (DOG, {"user_prompt_override": "{case_txt}"}, "Did you mean 'case_text'"),
        (DOG, {"user_prompt_override": "a { b"}, "literal brace"),
        (DOG, {"user_prompt_override": "{case_text.__class__}"}, "no placeholder"),
        (DOG, {"user_prompt_override": "{case_text:d}"}, "plainly"),
        (DOG, {"train_split": "test"}, "share rows"),
        (DOG, {"train_split": "test_raw"}, "share rows"),
        (DOG, {"judge_base_url": "localhost:8000"}, "http or https URL"),
        (HORSE, {"task": "regin_score"}, "Did you mean 'region_score'"),
        (HORSE, {"cheatsheet_version": "shrt"}, "Did you mean 'short'"),
        (HORSE, {"reward_weights": {"acuracy": 1}}, "Did you mean 'accuracy_reward'"),
        (SOUND, {"task": ["catmeows_contxt"]}, "Did you mean 'catmeows_context'"),
        (SOUND, {"task": []}, "at least one"),
        (SOUND, {"modality": "vison"}, "Did you mean 'vision'"),
        (SOUND, {"balancing_strategy": "even"}, "proportional, balanced"),
        (SOUND, {"audio_clip_strategy": "centre"}, "Did you mean 'center'"),
        (SOUND, {"test_split": "tset"}, "Did you mean 'test'"),
        (SOUND, {"train_split": "trian"}, "Did you mean 'train'"),
        (SOUND, {"train_split": "unidentified"}, "may hold the test animals"),
        (SOUND, {"target_pad_seconds": 1e9}, "less than or equal to 600"),
        (SOUND, {"dataset_id": "a/b", "dataset_name": "c/d"}, "one argument"),
        (MEDSTS, {"mednli_dataset_id": "files"}, "include_mednli"),
        (SIMPLEQA, {"judge": "x"}, "no argument 'judge'"),
        ("openfarm-dataset", {}, "dataset_id: Field required"),
        ("openfarm-dataset", {"dataset_id": "dog_pain", "modality": "audio"}, "Its modalities: text"),
        ("openfarm-bioacoustics", {}, "Did you mean 'openfarm-bioacustics'"),
    ],
)
def test_a_wrong_argument_is_named_with_the_right_one(environment, args, message):
    with pytest.raises(UsageError, match=message):
        load_tasks(environment, args, sample=True)


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_recorded_arguments_load_the_same_prompts(environment):
    given = {"dataset_id": "catmeows"} if environment == "openfarm-dataset" else {}
    recorded = ENVIRONMENTS[environment].arguments.check(given).model_dump(mode="json")
    first, second = load(environment, **given), load(environment, **recorded)
    assert chat_task(first).messages(first.examples()[0]) == chat_task(second).messages(second.examples()[0])


@pytest.mark.parametrize("name", CONTRACTS)
def test_no_value_that_is_not_prompt_safe_is_in_any_request(name, samples, tmp_path):
    """Two releases that differ in every such value, labels included, give the same requests."""
    contract = CONTRACTS[name]
    labels = {task.label_column for task in contract.tasks}
    hidden = [column for column in contract.columns if column.role in ("audit", "group", "label")]

    def scramble(splits, manifest):
        for row in splits["test"]:
            for column in hidden:
                other = next(
                    (r[column.name] for r in splits["train"] if r[column.name] not in (None, row[column.name])), 7
                )
                is_text = column.type == "string" and column.name not in labels
                row[column.name] = "SECRET" if is_text else row[column.name] and other

    other = edited(samples[name], tmp_path / "other", scramble)
    everything = {"modality": "multimodal", "include_tabular_data": True} if contract.medium == "audio" else {}
    own = {"include_extended_surgery_fields": True} if name == "dog_pain" else own_args(name) | everything
    environments = {"openfarm-dataset": {"task": "all"}}
    if name in (*ENVIRONMENT_OF, *DATASET_OF.values()):
        environments[ENVIRONMENT_OF.get(name, SOUND)] = own
    for environment, args in environments.items():
        both = [load_tasks(environment, args | {"dataset_id": folder}) for folder in (samples[name], other)]
        for first, second in zip(*both, strict=True):
            assert [chat_task(first).prompt_text(row) for row in first.examples()] == [
                chat_task(second).prompt_text(row) for row in second.examples()
            ]
            assert chat_task(first).messages(first.examples()[0]) == chat_task(second).messages(second.examples()[0])
            assert first.examples()[0].id not in json.dumps(chat_task(first).messages(first.examples()[0]))


def test_the_releases_own_contract_decides_what_is_shown(samples, tmp_path):
    def hide_breed(splits, manifest):
        contract = manifest.contract
        columns = [c.model_copy(update={"role": "audit"}) if c.name == "breed" else c for c in contract.columns]
        question = contract.main_task.model_copy(update={"question": "Why {the} meow?"})
        return {"contract": contract.model_copy(update={"columns": tuple(columns), "tasks": (question,)})}

    folder = edited(samples["catmeows"], tmp_path / "cats", hide_breed)
    task = load(SOUND, task="catmeows_context", modality="text", dataset_name=folder)
    text = chat_task(task).prompt_text(task.examples()[0])
    assert "Why {the} meow?" in text
    assert "- sex_status:" in text
    assert "breed" not in text


def test_every_seed_shuffles_and_a_cap_keeps_the_first_rows():
    stored = sorted(ids(load(DOG).examples()))
    by_seed = [ids(load(DOG, seed=seed).examples()) for seed in (0, 1, 42)]
    assert all(sorted(order) == stored != order for order in by_seed)
    assert by_seed[0] != by_seed[1] != by_seed[2] == ids(load(DOG).examples())
    capped = load(DOG, max_examples=5)
    assert ids(capped.examples()) == by_seed[2][:5]
    assert (len(capped.training_examples()), len(capped.training_examples(capped=False))) == (5, 68)
    assert len(load(DOG, max_examples=0).examples()) == 18


def test_splits():
    task = load(DOG, train_split="train_raw", test_split="test_raw")
    assert (len(task.training_examples()), len(task.examples())) == (441, 116)
    assert load(DOG, train_split=None, test_split="train").training_examples() == []
    assert "names the test side" not in str(task.info.dataset.warnings)
    assert "names the test side" in load(DOG, train_split="test_raw", test_split="validation").info.dataset.warnings[-1]


def test_a_balanced_sample_gives_the_remainder_to_the_first_labels_and_fills_no_gap():
    def counts(task, budget):
        args = {"max_examples_per_task": budget, "balancing_strategy": "balanced", "test_split": "test_raw"}
        return Counter(example.target for example in load("openfarm-dataset", dataset_id=task, **args).examples())

    assert counts("catmeows", 8) == {"brushing": 3, "isolation_unfamiliar_environment": 3, "waiting_for_food": 2}
    assert counts("dog_pain", 40) == {"Negative_Nociceptive": 20, "Neutral_Resting": 9}


@pytest.mark.parametrize(
    ("name", "splits"),
    [("soundwel", ["train_raw", "test_raw"]), ("ungulate", ["train_raw", "test_raw", "pig_family_heldout"])],
)
def test_all_is_every_identified_animal_and_leaves_nothing_to_train_on(name, splits, samples):
    task = load(SOUND, task=f"{name}_valence", test_split="all")
    assert sorted(ids(task.examples())) == sorted(
        r.id for split in splits for r in open_folder(samples[name]).rows(split)
    )
    assert task.training_examples(capped=False) == []


def test_a_row_without_a_label_is_left_out_and_an_unknown_label_is_refused(samples, tmp_path):
    def relabelled(label):
        folder = tmp_path / str(label)
        return edited(samples["dog_pain"], folder, lambda splits, _: splits["test"][0].update(aww_category=label))

    assert len(load(DOG, dataset_id=relabelled(None)).examples()) == 17
    with pytest.raises(OpenFarmError, match="has the label 'Unknown'"):
        load(DOG, dataset_id=relabelled("Unknown")).examples()


def test_a_missing_pin_is_an_error_and_never_a_fallback(workspace, hub):
    with editing_pins(workspace / "openfarm.lock") as pins:
        pins["catmeows"] = Pin(release="0" * 64)
    with pytest.raises(OpenFarmError, match="pins no release of dog_pain"):
        load_tasks(DOG, {})
    with pytest.raises(OpenFarmError, match="is not in"):
        load_tasks(SOUND, {"task": "catmeows_context"})
    assert not hub.requests


def test_a_hub_revision_is_resolved_to_its_commit(samples, hub, tmp_path):
    first = hub.commit("lab/dogs", samples["dog_pain"])
    second = hub.commit(
        "lab/dogs", edited(samples["dog_pain"], tmp_path / "next", lambda s, _: s["test"].pop() and None)
    )
    for revision, commit, rows in [(None, second, 17), (first, first, 18)]:
        task = load(DOG, dataset_id="lab/dogs", dataset_revision=revision)
        assert (task.info.dataset.id, task.info.dataset.revision, len(task.examples())) == ("lab/dogs", commit, rows)


@pytest.mark.parametrize("name", EARLIER_RELEASES)
def test_with_no_lock_file_the_earlier_release_is_read_with_a_warning(name, samples, hub):
    earlier = EARLIER_RELEASES[name]
    hub.commit(earlier.repo, earlier_files(samples[name]), as_commit=earlier.commit)
    args = own_args(name) | ({} if name in ENVIRONMENT_OF else {"modality": "multimodal"}) | {"test_split": "all"}
    for task in load_tasks(ENVIRONMENT_OF.get(name, SOUND), args):
        example = task.examples()[0]
        assert (task.info.dataset.id, task.info.dataset.revision) == (earlier.repo, earlier.commit)
        assert task.info.dataset.warnings
        assert len(set(ids(task.examples()))) == len(task.examples())
        assert chat_task(task).messages(example)[-1]["content"]
        mark = chat_task(task).mark(example, Reply(f"<answer>{example.target}</answer>"))
        assert mark.reward_parts["accuracy_reward"] == 1


@pytest.mark.parametrize(
    ("name", "parts"),
    [("catmeows", ["input_audio", "text"]), ("horse_grimace", ["image_url", "text"]), ("dog_pain", ["text"])],
)
def test_any_release_is_asked_in_its_own_medium_from_its_contract(name, parts, samples, tmp_path):
    task = load("openfarm-dataset", dataset_id=shutil.copytree(samples[name], tmp_path / "mine"))
    question = CONTRACTS[name].main_task
    content = chat_task(task).messages(task.examples()[0])[-1]["content"]
    assert [part["type"] for part in content] == parts
    assert question.question in content[-1]["text"]
    assert all(f"- {label}: {meaning}" in content[-1]["text"] for label, meaning in question.meanings.items())
