import pytest

from data_contracts.releases.lock import Pin, editing_pins
from data_contracts.support import settings


@pytest.fixture
def publish(hub):
    """`publish(name, release_folder_or_files)` commits them to `lab/NAME`, pins that commit and returns it."""

    def publish(name, files):
        commit = hub.commit(f"lab/{name}", files)
        with editing_pins(settings.lock_path()) as pins:
            pins[name] = Pin(release=getattr(files, "name", None), repo=f"lab/{name}", commit=commit)
        return commit

    return publish
