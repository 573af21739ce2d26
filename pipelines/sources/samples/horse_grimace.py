"""Imitates the horse crops, with copies, recurring names, turned, grey and dark pictures, and other files."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from PIL import Image

from pipelines.sources.samples.synthesis import image_file, picture, random_for, scaled, write_zip

# Crops with the scores 0, 1 and 2 in each region, repeats included.
_TRAIN = {"A": (1646, 156, 123), "B": (388, 390, 357), "C": (451, 315, 105)}
_TEST = {"A": (345, 45, 62), "B": (89, 98, 114), "C": (54, 78, 31)}
_REPEATS = 1035


def write(folder: Path, scale: float = 0.04) -> None:
    """Write the zip that Mendeley Data's "Download All" gives."""
    files = ((f"Automatic Pain Assessment in Horses/{path}", data) for path, data in members(scale))
    write_zip(folder / "t8rtzcgwxm-3.zip", files)


def members(scale: float) -> Iterator[tuple[str, bytes]]:
    crops = list(_crops(_TRAIN, ("M1", "M5", "M1", "M2", "M3", "M5", "M4"), scale))
    repeats = {index * len(crops) // _REPEATS for index in range(0, _REPEATS, max(1, round(1 / scale)))}
    crops += _crops(_TEST, ("M6", "M7", "M6"), scale)
    # A repeat has the bytes of the last crop with its horse, region and score.
    last: dict[str, bytes] = {}
    numbers: Counter[str] = Counter()
    owed = 0
    for index, prefix in enumerate(crops):
        owed += index in repeats
        if owed and prefix in last and prefix[:2] not in ("M6", "M7"):
            owed -= 1
        else:
            last[prefix] = _crop(index)
        batch, number = divmod(numbers[prefix], 100)
        numbers[prefix] += 1
        yield f"batch {batch}/{prefix} ({number + 1}).{'JPG' if index % 9 == 0 else 'jpg'}", last[prefix]
    for index in range(scaled(120, scale)):
        for part in ("Boca", "Foto", "Olho", "Orelha"):
            yield f"faces/{index}/{part}.jpg.jpg", image_file(picture((part, index), (32, 32)), "JPEG")
    for name in ("desktop.ini", "Thumbs.db", "notes.txt"):
        yield name, b"synthetic"


def _crops(counts: dict[str, tuple[int, int, int]], horses: tuple[str, ...], scale: float) -> Iterator[str]:
    for region, by_score in counts.items():
        for score, count in enumerate(by_score):
            for horse, _ in zip(cycle(horses), range(scaled(count, scale)), strict=False):
                yield f"{horse}_{region}{score}"


def _crop(index: int) -> bytes:
    width, height = map(int, random_for("crop", index).randint(100, 150, 2))
    image = picture(index, (width, height), brightness=0.12 if index % 11 == 0 else 0.5)
    if index % 17 == 0:
        exif = Image.Exif()
        exif[0x0112] = 6
        return image_file(image, "JPEG", exif=exif)
    return image_file(image.convert("L") if index % 13 == 0 else image, "JPEG")
