import io

import numpy as np
import pytest
from librosa import hz_to_mel
from PIL import Image, PngImagePlugin

from data_contracts.errors import MediaError
from data_contracts.media.audio import Sound
from data_contracts.media.images import decode_image, image_fingerprint, storable_image
from data_contracts.media.spectrogram import DEFAULT_SIZE, plot_area, render_spectrogram
from pipelines.sources.samples.synthesis import image_file, picture


def exif(tag, value):
    data = Image.Exif()
    data[tag] = value
    return data


def stored(data):
    return storable_image(data, decode_image(data))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_turned_picture_is_made_upright_once(kind):
    data = image_file(picture(1, (40, 20)), kind, exif=exif(0x0112, 6))
    assert decode_image(data).size == decode_image(stored(data)).size == Image.open(io.BytesIO(stored(data))).size
    assert decode_image(data).size == (20, 40)


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    ramp = Image.fromarray((np.arange(256, dtype=np.uint16) * 257)[None])
    assert np.asarray(decode_image(stored(image_file(ramp, "PNG"))))[0, :, 0].tolist() == list(range(256))


def test_metadata_goes_and_the_pixels_stay():
    note = PngImagePlugin.PngInfo()
    note.add_text("Title", "in pain")
    image = picture(2, (30, 30))
    for data in (
        image_file(image, "JPEG", exif=exif(0x010E, "in pain"), comment=b"in pain") + b"in pain",
        image_file(image, "PNG", pnginfo=note),
    ):
        assert b"in pain" in data and b"in pain" not in stored(data)
        assert image_fingerprint(decode_image(stored(data))) == image_fingerprint(decode_image(data))


@pytest.mark.parametrize("data", [b"", b"text", image_file(picture(3, (99, 99)), "JPEG")[:900]])
def test_what_is_no_picture_is_refused(data):
    with pytest.raises(MediaError):
        decode_image(data)


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_a_tone_is_drawn_at_its_time_and_frequency_whatever_the_rate(rate):
    time = np.arange(2 * rate) / rate
    beep = np.sin(2 * np.pi * 2000 * time) * np.exp(-(((time - 1.5) / 0.02) ** 2))
    image = Image.open(io.BytesIO(render_spectrogram(Sound(beep.astype(np.float32), rate), 8000)))
    assert image.size == (512, 384) and not image.text
    area = np.asarray(image.convert("L").crop(plot_area(DEFAULT_SIZE)))
    rows, columns = np.nonzero(area == area.max())
    assert columns.mean() / area.shape[1] == pytest.approx(0.75, abs=0.01)
    assert 1 - rows.mean() / area.shape[0] == pytest.approx(hz_to_mel(2000) / hz_to_mel(8000), abs=0.01)


@pytest.mark.parametrize("length", [1, 100, 8000 * 120])
def test_silence_of_any_length_can_be_drawn_at_any_size(length):
    data = render_spectrogram(Sound(np.zeros(length, np.float32), 8000), 16_000, (256, 224))
    assert Image.open(io.BytesIO(data)).size == (256, 224)
