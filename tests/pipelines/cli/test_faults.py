"""After any fault nothing partial is visible, earlier releases verify, and the next build gives the clean id.

OPENFARM_FAULT_POINTS sets how many seeded points each fault is tried at.
"""

import json
import os
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from data_contracts.releases.lock import read_pins
from pipelines.sources.samples.synthesis import call, wav
from tests.pipelines.building import build, cli, goat_dataset, refused
from tests.pipelines.cli.faulty_build import run_apart
from tests.support import free_port, started, wait_for

POINTS = int(os.environ.get("OPENFARM_FAULT_POINTS", "2"))
# Another recipe than the earlier release's, so that every stage has work to do.
CHANGED = ("--set", "spectrogram_width=256")


def faulty_build(fault, point, toml, state):
    return run_apart("build", toml, *CHANGED, "--workers", 1, "--json", state=state, fault=fault, point=point)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A home with an earlier release, and what an undisturbed second build does in a copy of it."""
    folder = tmp_path_factory.mktemp("faults")
    toml = goat_dataset(folder / "data", goats=4, calls=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENFARM_HOME", str(folder / "before/home"))
        patch.setenv("OPENFARM_LOCK", str(folder / "before/openfarm.lock"))
        earlier = build(toml).release_id
    done = faulty_build("count", 0, toml, shutil.copytree(folder / "before", folder / "after"))
    renames = sorted(map(int, re.findall(r"change (\d+) os.rename", done.err)))
    release = json.loads(done.out)["goat_calls"]["release"]
    return SimpleNamespace(toml=toml, before=folder / "before", earlier=earlier, release=release, renames=renames)


@pytest.fixture
def state(clean, workspace):
    return shutil.copytree(clean.before, workspace, dirs_exist_ok=True)


def assert_recovers(clean, state):
    visible = {folder.name for folder in (state / "home/releases/goat_calls").iterdir()}
    assert {clean.earlier} <= visible <= {clean.earlier, clean.release}
    assert read_pins(state / "openfarm.lock")["goat_calls"].release in visible
    assert all(cli("verify", state / "home/releases/goat_calls" / name).status == 0 for name in visible)
    assert build(clean.toml, *CHANGED).release_id == clean.release
    assert read_pins(state / "openfarm.lock")["goat_calls"].release == clean.release


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("seed", ["the release's rename", "the pin's rename", *range(POINTS)])
def test_a_kill_or_a_full_disk_at_any_point(clean, state, fault, seed):
    fixed = {"the release's rename": clean.renames[-2], "the pin's rename": clean.renames[-1]}
    point = fixed.get(seed) or random.Random(f"{fault} {seed}").randint(1, clean.renames[-1])
    done = faulty_build(fault, point, clean.toml, state)
    assert done.status == {"kill": 137, "full": 1}[fault]
    assert fault == "kill" or ("No space left" in done.err and "Traceback" not in done.err)
    assert_recovers(clean, state)


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on file size")
def test_a_shard_that_is_cut_short(clean, state):
    done = faulty_build("short", 60_000, clean.toml, state)
    assert done.status == 1 and "free space" in done.err and "Traceback" not in done.err
    assert_recovers(clean, state)


@pytest.mark.parametrize("seed", range(POINTS))
def test_corrupt_cache_entries(clean, state, seed):
    build(clean.toml, *CHANGED)
    chance = random.Random(seed)
    entries = sorted((state / "home/cache").glob("*/*"))
    contents = [entry.read_bytes() for entry in entries]
    for entry, data in zip(entries, contents, strict=True):
        at = chance.randrange(len(data))
        flipped = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        entry.write_bytes(chance.choice([b"", data[:at], flipped, chance.choice(contents)]))
    assert_recovers(clean, state)


def test_two_builds_at_once_in_one_home(clean, state):
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda _: faulty_build(None, 0, clean.toml, state), range(2)))
    assert [json.loads(done.out)["goat_calls"]["release"] for done in both] == [clean.release] * 2
    assert_recovers(clean, state)


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """A dataset whose media stage lasts long enough to be disturbed, and the id of its local build."""
    folder = tmp_path_factory.mktemp("slow")
    toml = goat_dataset(folder, goats=16, calls=8)
    for clip in (folder / "clips").iterdir():
        clip.write_bytes(wav(call(clip.name, 4, 16_000, 400), 16_000))
    done = run_apart("build", toml, "--workers", 1, "--json", state=folder)
    return toml, json.loads(done.out)["goat_calls"]["release"]


def pool_workers(process):
    return [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]


@pytest.mark.slow
def test_a_killed_pool_worker_and_a_killed_parent(slow, workspace):
    toml, release = slow
    with started("pipelines", "build", toml, "--workers", 2) as process:
        wait_for(lambda: any(workspace.glob("home/cache/*/*")))
        pool_workers(process)[0].kill()
        _, errors = process.communicate()
    assert process.returncode == 1 and "worker process was killed" in errors and "Traceback" not in errors
    assert not (workspace / "openfarm.lock").exists() and not (workspace / "home/releases").exists()

    with started("pipelines", "build", toml, "--workers", 2) as process:
        cached = len(list(workspace.glob("home/cache/*/*")))
        wait_for(lambda: len(list(workspace.glob("home/cache/*/*"))) > cached)
        workers = pool_workers(process)
        process.kill()
        process.communicate(timeout=60)  # returns once no worker holds the pipes
    assert workers and build(toml).release_id == release


@pytest.mark.slow
def test_dask_gives_the_local_id_even_if_a_worker_is_killed(slow, workspace):
    pytest.importorskip("distributed")
    toml, release = slow
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = ("distributed.cli.dask_worker", address, *local, "--nthreads", 1, "--no-nanny")
    with (
        started("distributed.cli.dask_scheduler", *local, "--port", port),
        started(*worker) as removable,
        started("pipelines", "build", toml, "--dask", address, "--json") as process,
    ):
        # The only worker so far, so it is sure to be in the middle of a batch.
        wait_for(lambda: any(workspace.glob("home/cache/*/*")))
        removable.kill()
        assert len(list(workspace.glob("home/cache/*/*"))) < 128
        with started(*worker), started(*worker):
            output, errors = process.communicate()
    assert process.returncode == 0, errors
    assert json.loads(output)["goat_calls"]["release"] == release


def test_a_wrong_dask_address_is_named(workspace):
    pytest.importorskip("distributed")
    assert "No Dask scheduler answers" in refused(goat_dataset(workspace), "--dask", "nonsense://127.0.0.1:9")
