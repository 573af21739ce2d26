import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from data_contracts.catalog import CONTRACTS
from data_contracts.contract import Contract
from data_contracts.errors import OpenFarmError
from data_contracts.releases.lock import Pin, editing_pins, read_pins
from data_contracts.releases.manifest import parse_manifest

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


def shown(dataset, task):
    contract = CONTRACTS[dataset]
    return [column.name for column in contract.shown_columns(next(t for t in contract.tasks if t.name == task))]


def test_tasks_show_only_their_permitted_fields():
    assert shown("soundwel", "soundwel_call_type") == [
        *("Age Category", "Sex", "Dur", "WienEntrMean", "Harmonicity", "AMVar", "AMRate", "AMExtent")
    ]
    assert shown("soundwel", "soundwel_age") == shown("soundwel", "soundwel_valence")[1:]
    assert shown("laying_hen", "laying_hen_stress_binary") == ["duration_sec", "sample_rate_hz", "channels"]
    assert shown("dog_pain", "dog_pain") == [
        *("species", "breed", "sex", "neuter_status", "primary_diagnosis", "medical_history", "situation")
    ]


def test_a_task_cannot_take_its_label_from_an_audit_only_column():
    fields = CONTRACTS["catmeows"].model_dump()
    fields["tasks"][0]["label_column"] = "cat_id"
    with pytest.raises(ValidationError, match="cat_id"):
        Contract.model_validate(fields)


def test_edits_of_the_lock_file_at_the_same_time_all_arrive(tmp_path):
    def pin(index):
        with editing_pins(tmp_path / "lock") as pins:
            pins[f"dataset_{index}"] = Pin(release="a" * 64)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pin, [3, 1, 2, 0]))
    assert list(read_pins(tmp_path / "lock")) == [f"dataset_{index}" for index in range(4)]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("<<<<<<< HEAD\n{}", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"format_version": 2, "datasets": {}}', "Upgrade"),
        ('{"format_version": 1, "datasets": {"cats": {"repo": "a/b", "commit": "main"}}}', "cats.commit"),
        ('{"format_version": 1, "datasets": {"cats": {"release": "../../x"}}}', "cats.release"),
    ],
    ids=["conflict", "nesting", "newer", "branch", "path"],
)
def test_a_bad_lock_file_is_named(tmp_path, text, advice):
    (tmp_path / "bad.lock").write_text(text, encoding="utf-8")
    with pytest.raises(OpenFarmError, match=rf"bad\.lock.*{advice}"):
        read_pins(tmp_path / "bad.lock")


@given(
    content=st.binary(max_size=40)
    | JSON.map(lambda pin: json.dumps({"format_version": 1, "datasets": {"a": pin}}).encode())
)
def test_any_lock_file_gives_pins_or_our_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.lock"
    path.write_bytes(content)
    try:
        assert all(pin.release or pin.commit for pin in read_pins(path).values())
    except OpenFarmError as error:
        assert "fuzzed.lock" in str(error)


@given(data=st.data())
def test_any_change_to_a_manifest_gives_a_manifest_or_our_error(sample_releases, data):
    fields = node = json.loads((sample_releases["catmeows"] / "manifest.json").read_bytes())
    key = data.draw(st.sampled_from(sorted(node)))
    while isinstance(node[key], dict | list) and node[key] and data.draw(st.booleans()):
        node = node[key]
        key = data.draw(st.sampled_from(sorted(node) if isinstance(node, dict) else range(len(node))))
    node[key] = data.draw(JSON)
    try:
        assert parse_manifest(json.dumps(fields).encode(), "fuzzed").contract.tasks
    except OpenFarmError as error:
        assert "fuzzed" in str(error)


def test_a_manifest_cannot_name_a_file_outside_its_release(sample_releases):
    text = (sample_releases["catmeows"] / "manifest.json").read_text(encoding="utf-8")
    with pytest.raises(OpenFarmError, match="damaged"):
        parse_manifest(text.replace("data/test-", "../test-").encode(), "manifest")
