"""Every test runs in a home of its own, with every URL on the loopback address and telemetry off."""

import os
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.support import NOWHERE, ROOT, build_into, write_part_of_soundwel

# Set before any import of huggingface_hub, which reads its variables once.
for name in [name for name in os.environ if name.startswith(("OPENAI_", "PRIME_", "HF_", "DAGSTER_"))]:
    del os.environ[name]
for name in ("OPENFARM_SOURCE_DIR", "OPENFARM_HF_NAMESPACE", "OPENFARM_DATASETS"):
    os.environ.pop(name, None)
os.environ.update(
    OPENFARM_ZENODO_URL=NOWHERE,
    OPENFARM_MENDELEY_URL=NOWHERE,
    OPENAI_BASE_URL=NOWHERE,
    HF_ENDPOINT=NOWHERE,
    HF_HUB_DISABLE_XET="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    DAGSTER_DISABLE_TELEMETRY="1",
    DO_NOT_TRACK="1",
    # pytest-xdist keeps every core busy, so a library's own threads would only spin.
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
)

pytest_plugins = ["tests.servers.hub"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keep the user's Hugging Face token and caches out of reach."""
    folder = tempfile.TemporaryDirectory(prefix="openfarm-hf-", ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    os.environ["HF_HOME"] = folder.name
    # Set by the first process, so that pytest-xdist's workers share the filter banks and schemas.
    if "PYTEST_XDIST_WORKER" not in os.environ:
        os.environ["XDG_CACHE_HOME"] = folder.name


@pytest.fixture(autouse=True)
def small_reports(monkeypatch):
    """Encoding clips for the page would take a third of every run's time."""
    monkeypatch.setattr("evals.report.examples.MAX_ROWS_WITH_MEDIA", 40)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """The working directory, which holds the home (`home`) and the lock file (`openfarm.lock`)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENFARM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("OPENFARM_LOCK", str(tmp_path / "openfarm.lock"))
    return tmp_path


@pytest.fixture(scope="session")
def real_data():
    """`real_data("catmeows/dataset.zip")` is that file under OPENFARM_TEST_DATA, or skips the test."""

    def find(relative):
        folder = os.environ.get("OPENFARM_TEST_DATA")
        if not folder or not (ROOT / folder / relative).exists():
            pytest.skip(f"needs {relative} in the folder named by OPENFARM_TEST_DATA")
        return (ROOT / folder / relative).resolve()

    return find


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all pytest-xdist workers, so that a release is built once."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def sample_releases(shared_folder) -> dict[str, Path]:
    """The folders of the six synthetic releases, by name. Copy one before changing it."""
    return build_into(shared_folder / "samples", "all", "--sample")


@pytest.fixture
def samples(sample_releases, shared_folder, monkeypatch):
    """Like `sample_releases`, and makes their home the current one, so that `--sample` finds them."""
    monkeypatch.setenv("OPENFARM_HOME", str(shared_folder / "samples" / "home"))
    return sample_releases


@pytest.fixture(scope="session")
def real_soundwel(shared_folder, real_data) -> Path:
    """The folder of a release of every sixth real SoundWel call."""
    folder = shared_folder / "soundwel"
    with FileLock(shared_folder / "soundwel.guard"):
        if not folder.exists():
            write_part_of_soundwel(real_data("soundwel/calls-flac.zip").parent, folder / "source", every=6)
    return build_into(folder, "soundwel", "--source-dir", folder / "source", "--allow-unverified")["soundwel"]


@pytest.fixture(scope="session")
def real_catmeows(shared_folder, real_data) -> Path:
    """The folder of the release of the real CatMeows clips. Copy it before changing it."""
    return build_into(shared_folder / "real", "catmeows", "--source-dir", real_data("catmeows"))["catmeows"]


@pytest.fixture(scope="module")
def chromium():
    from tests.browser import CHROMIUM, open_page  # slow to import

    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH, or named by CHROMIUM")
    with open_page() as page:
        yield page.context.browser


@pytest.fixture
def page(chromium):
    """Fails the test on any request beyond the page itself, and on any error in it."""
    with chromium.new_page() as page:
        trouble = []
        page.on("request", lambda r: r.is_navigation_request() or r.url.startswith("data:") or trouble.append(r.url))
        page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        yield page
        assert trouble == []
