"""Shows progress bars on stderr, if that is a terminal."""

from typing import NoReturn

from tqdm import tqdm


def progress_bar(description: str, total: int, unit: str = "file") -> "tqdm[NoReturn]":
    return tqdm(desc=description, total=total, unit=unit, unit_scale=unit == "B", leave=False, disable=None)
