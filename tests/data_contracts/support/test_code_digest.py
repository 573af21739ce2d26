import sys

import pytest

from data_contracts.support.code_digest import code_digest

FILES = {"__init__.py": "", "calls.py": "RATE = 1\nWIDTH = 2\n", "deep/pictures.py": "SIDE = 3\n"}


@pytest.fixture
def digest_of(tmp_path_factory, monkeypatch):
    """Install `files` in a new place as the package `barn`, and return the digest of `name`."""

    def digest(files, name="barn"):
        root = tmp_path_factory.mktemp("site")
        for path, text in files.items():
            (root / "barn" / path).parent.mkdir(parents=True, exist_ok=True)
            (root / "barn" / path).write_bytes(text.encode())
        monkeypatch.syspath_prepend(root)
        code_digest.cache_clear()
        try:
            return code_digest(name)
        finally:
            sys.modules.pop("barn", None)

    return digest


def test_the_place_the_line_endings_and_other_files_change_nothing(digest_of):
    on_windows = {path: text.replace("\n", "\r\n") for path, text in FILES.items()}
    assert digest_of(on_windows | {"__pycache__/calls.pyc": "compiled"}) == digest_of(FILES)


def test_an_edit_changes_the_digest_of_its_package_and_not_of_another_module(digest_of):
    edited = FILES | {"deep/pictures.py": "SIDE = 4\n"}
    assert digest_of(edited) != digest_of(FILES)
    assert digest_of(edited, "barn.calls") == digest_of(FILES, "barn.calls")


def test_a_misspelt_name_is_refused():
    with pytest.raises(ModuleNotFoundError, match=r"data_contracts\.medea"):
        code_digest("data_contracts.medea")
