import os
import random
import zipfile
from unittest.mock import Mock

import pytest

from data_contracts.errors import OpenFarmError
from data_contracts.support.files import sha256
from pipelines.core import member, zips
from pipelines.core.cache import Cache
from pipelines.core.member import members_of

FILES = {"empty.wav": b"", "a/even.wav": b"ab" * 5000, "noise.wav": random.Random(0).randbytes(5000)}


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("in_memory", [100, 2**20])
def test_members_are_what_was_packed(tmp_path, monkeypatch, method, in_memory):
    monkeypatch.setattr(zips, "_AT_ONCE_BYTES", in_memory)
    monkeypatch.setattr(member, "SMALL_BYTES", in_memory)
    members = members_of(write_zip(tmp_path / "calls.zip", FILES, method), bool)
    assert {each.inner: (each.sha256, each.read()) for each in members} == {
        name: (sha256(data), data) for name, data in FILES.items()
    }
    with members[1].unpacked(tmp_path) as content:
        assert (content.read_bytes() if in_memory == 100 else content) == FILES["a/even.wav"]


@pytest.mark.parametrize("name", ["a/even.wav", "noise.wav"])
def test_a_changed_byte_in_a_member_is_refused(tmp_path, name):
    path = write_zip(tmp_path / "calls.zip", {name: FILES[name]})
    whole = path.read_bytes()
    for at in range(30 + len(name) + 5, 30 + len(name) + 25):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        with pytest.raises(OpenFarmError, match=r"calls\.zip is not a whole zip"):
            members_of(path, bool)


def test_a_zip_is_inflated_again_only_if_it_changed(tmp_path, monkeypatch):
    inflate, cache = Mock(wraps=zips.inflate), Cache(tmp_path / "cache")
    monkeypatch.setattr(zips, "inflate", inflate)
    path = write_zip(tmp_path / "calls.zip", {"a.wav": b"one"})
    assert members_of(path, bool, cache) == members_of(path, bool, cache) and inflate.call_count == 1

    before = path.stat()
    write_zip(path, {"a.wav": b"two"})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert [each.sha256 for each in members_of(path, bool, cache)] == [sha256("two")]
