import io
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from data_contracts.errors import MediaError
from data_contracts.media.images import decode_image, storable_image
from pipelines.sources.samples.synthesis import image_file, picture
from tests.media_files import png, png_chunk, scene, tiff

SCENE = scene()
COLOUR = np.dstack([scene(seed) for seed in range(3)])
SECRET = b"uncropped original"


def stored(data):
    return storable_image(data, decode_image(data))


def shown(data):
    return np.asarray(Image.open(io.BytesIO(stored(data))).convert("RGB")) / 255


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize(
    ("kind", "low", "span", "pattern"),
    [
        ("u2", 0, 4095, SCENE),
        ("u2", 29_000, 900, SCENE),
        ("i2", -500, 900, SCENE),
        ("i4", -(10**6), 10**8, SCENE),
        ("u4", 0, 4 * 10**9, SCENE),
        ("f4", 301, 11, SCENE),
        ("f4", 0, 1, SCENE),
        ("f8", 301, 11, SCENE),
        ("u2", 0, 4095, COLOUR),
    ],
)
def test_a_deep_tiff_keeps_its_scene(kind, low, span, pattern, order, deflate):
    data = tiff((low + span * pattern).astype(kind), order, deflate)
    assert np.abs(shown(data) - np.atleast_3d(pattern)).max() < 0.005


@pytest.mark.parametrize("compression", [None, "lzw", "zstd"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("kind", ["u2", "f4", "f8"])
def test_deep_colour_keeps_its_scene_in_any_layout(kind, planes, compression):
    samples, file = (4095 * COLOUR).astype(kind), io.BytesIO()
    samples = np.moveaxis(samples, -1, 0) if planes == "separate" else samples
    tifffile.imwrite(file, samples, photometric="rgb", planarconfig=planes, compression=compression)
    assert np.abs(shown(file.getvalue()) - COLOUR).max() < 0.005


def test_transparent_and_no_data_pixels_are_black():
    values = np.r_[1000 + 900 * SCENE, np.full_like(SCENE, 1950)].astype("u2")
    file, plain = io.BytesIO(), png(values)
    tifffile.imwrite(file, values, extratags=[(42113, "s", 0, "1950", True)])
    for data in (file.getvalue(), plain[:33] + png_chunk(b"tRNS", struct.pack(">H", 1950)) + plain[33:]):
        assert np.abs(shown(data)[..., 0] - np.r_[SCENE, 0 * SCENE]).max() < 0.005


@pytest.mark.parametrize("pattern", [SCENE, COLOUR])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_twelve_bits_in_a_png_keep_their_scene(pattern, has_alpha):
    samples = np.dstack([4095 * pattern, *[np.full_like(SCENE, 65535)] * has_alpha]).astype("u2")
    assert np.abs(shown(png(samples)) - np.atleast_3d(pattern)).max() < 0.005


@pytest.mark.parametrize("fill", [np.nan, -np.inf, -9999, -3e38, 0])
def test_pixels_without_a_value_are_black_and_leave_the_scale_alone(fill):
    values = np.r_[301 + 11 * SCENE, np.full_like(SCENE, fill)].astype("f")
    assert np.abs(shown(tiff(values))[..., 0] - np.r_[SCENE, 0 * SCENE]).max() < 0.005


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (tiff(np.full((4, 4), np.nan, "f")), "none of its pixels"),
        (tiff(COLOUR.astype("f"), tags={262: 1}), "several bands"),
        (tiff(SCENE)[:-60], "cannot be decoded"),
        (tiff(SCENE.astype("u1"), tags={254: 1}), "only a preview"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_that_would_come_out_wrong_is_refused(data, cause):
    with pytest.raises(MediaError, match=cause):
        decode_image(data)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "deep"), [("PNG", False), ("WEBP", False), ("TIFF", False), ("PNG", True), ("TIFF", True)]
)
def test_every_orientation_is_applied_once(orientation, format, deep):
    exif = Image.Exif()
    exif[0x0112] = orientation
    grey = np.rint(255 * SCENE).astype("u1")
    data = image_file(Image.fromarray(grey.astype("u2") * 16 if deep else grey), format, exif=exif, lossless=True)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(image_file(Image.fromarray(grey), "PNG", exif=exif))))
    assert np.array_equal(np.rint(shown(data)[..., 0] * 255), expected)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("turn", [(3, 1, b"\6"), (2, 2, b"6"), (1, 1, b"\6")])
def test_a_mistyped_exif_entry_does_not_lose_the_picture(format, turn):
    entries = struct.pack("<HHHI4sHHI4s", 2, 0x0112, *turn, 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0\10\0\0\0" + entries + bytes(4)
    assert shown(image_file(picture(1, (40, 20)), format, dpi=(72, 72), exif=exif)).shape == (40, 20, 3)


@pytest.mark.parametrize("chunk", [png_chunk(b"eXIf", b"nonsense"), png_chunk(b"tEXt", b"a\0b")[:-1] + b"?"])
def test_damaged_metadata_does_not_lose_the_picture(chunk):
    data = image_file(picture(1, (40, 20)), "PNG")
    assert np.array_equal(shown(data[:33] + chunk + data[33:]), shown(data))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_is_stored_without_previews_wherever_they_are(progressive):
    data = image_file(picture(1, (40, 40)), "JPEG", progressive=progressive, restart_marker_blocks=2)
    preview = image_file(picture(2, (8, 8)), "JPEG", comment=SECRET)
    last_scan = data.rindex(b"\xff\xda")
    for changed in (
        data[:2] + segment(0xE0, data[6:18] + b"\2\3" + SECRET) + data[20:],
        data[:20] + segment(0xE0, b"JFXX\0\x10" + preview) + data[20:],
        data[:20] + segment(0xEE, SECRET) + SECRET + b"\xff" + data[20:],
        data[:last_scan] + segment(0xED, preview) + data[last_scan:],
        data[:-2] + segment(0xFE, SECRET) + data[-2:],
        data + preview,
    ):
        assert stored(changed) == data


def test_a_png_is_stored_without_what_a_crop_left_behind():
    pixels = (255 * COLOUR).astype("u1")
    cropped = png(pixels[:10])
    assert stored(cropped + png_chunk(b"IDAT", SECRET) + cropped[-12:]) == cropped
    assert stored(cropped[:33] + png_chunk(b"PLTE", SECRET) + cropped[33:]).count(SECRET) == 0
    assert stored(png(pixels, height=10)) == stored(tiff(pixels[:10]))


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "MPO", "PNG"])
def test_only_the_first_picture_of_a_file_is_stored(format):
    first, second = picture(1, (40, 40)), picture(2, (40, 40))
    options = {"comment": SECRET, "xmp": SECRET, "description": SECRET.decode()}
    data = image_file(first, format, save_all=True, append_images=[second], **options)
    assert SECRET not in stored(data) and getattr(Image.open(io.BytesIO(stored(data))), "n_frames", 1) == 1
    assert np.abs(shown(data) - np.asarray(first) / 255).mean() < 0.06


def test_a_preview_in_front_of_a_tiff_is_passed_over():
    main = picture(1, (40, 40))
    main.encoderinfo = {"tiffinfo": {254: 0}}
    data = image_file(picture(2, (8, 8)), "TIFF", save_all=True, append_images=[main], tiffinfo={254: 1})
    assert decode_image(data).tobytes() == main.tobytes()
