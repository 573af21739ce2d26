from data_contracts.support import library_cache
from data_contracts.support.library_cache import computed_once


def test_a_constant_is_computed_once_and_again_if_its_file_is_damaged(workspace, monkeypatch):
    monkeypatch.setattr(library_cache, "user_cache_path", workspace.joinpath)
    assert computed_once("numpy", "key", lambda: b"first") == computed_once("numpy", "key", lambda: b"new") == b"first"
    (entry,) = workspace.glob("openfarm-bench/numpy-*/*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert computed_once("numpy", "key", lambda: b"new") == b"new"
