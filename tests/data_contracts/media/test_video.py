import io
from fractions import Fraction

import av
import numpy as np
import pytest

from data_contracts.errors import MediaError
from data_contracts.media.video import Video, open_video
from tests.media_files import noise, sound_file
from tests.video_files import number_on, video_file

TIMES = np.arange(40) / 25
OPEN_GOP = {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}


def numbers_at(data, times):
    with open_video(data) as video:
        return [number_on(video.picture_at(time)) for time in times]


def packets_of(data):
    with av.open(io.BytesIO(data)) as file:
        return [(packet.pos, packet.size, packet.pts, packet.is_keyframe) for packet in file.demux() if packet.size]


@pytest.mark.parametrize(
    ("format", "codec", "options"),
    [
        ("mp4", "libx264", {}),
        ("mp4", "libx264", OPEN_GOP),
        ("mov", "libx265", {"x265-params": "log-level=none:pools=none"}),
        ("matroska", "libx264", {}),
        ("mpegts", "libx264", {}),
        ("mpeg", "mpeg2video", {}),
        ("avi", "libx264", OPEN_GOP),
        ("avi", "mpeg4", {}),
    ],
)
def test_frames_between_key_frames_are_the_ones_asked_for(format, codec, options):
    data = video_file(TIMES, format, codec, options=options)
    with av.open(io.BytesIO(data)) as file:
        assert av.video.frame.PictureType.B in {frame.pict_type for frame in file.decode()}
    assert numbers_at(data, TIMES) == list(range(40))
    shuffled = np.random.default_rng(0).permutation(40).tolist()
    assert numbers_at(data, TIMES[shuffled] + 0.039) == shuffled


def test_a_rotated_phone_video_with_a_varying_frame_rate():
    times = np.cumsum([0, *np.random.default_rng(0).choice([10, 19, 20, 21, 40, 300], 59)]) / 600
    # A phone that is held upright stores its frames lying on their left side.
    data = video_file(times, "mov", stored=np.rot90, prepare=lambda stream: stream.set_display_rotation(-90))
    assert numbers_at(data, times) == list(range(60))
    assert numbers_at(data, times[1:] - 0.002) == list(range(59))


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_every_orientation_is_shown_upright(turns, is_mirrored):
    data = video_file(
        TIMES[:14],
        stored=lambda upright: np.rot90(np.fliplr(upright) if is_mirrored else upright, -turns),
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=is_mirrored),
    )
    assert numbers_at(data, [0.52, 0.04]) == [13, 1]


def test_wide_pixels_are_made_square_before_the_picture_is_turned():
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(-90)

    data = video_file(TIMES[:6], stored=lambda upright: np.rot90(upright)[:, ::2], prepare=prepare)
    assert numbers_at(data, [0.2]) == [5]


@pytest.mark.parametrize("format", ["mp4", "matroska", "mpegts"])
def test_times_count_from_the_first_picture(format):
    data = video_file(TIMES + 10, format)
    assert numbers_at(data, [0, 0.6, 1.59]) == [0, 15, 39]


def test_a_trimmed_video_starts_where_it_was_trimmed():
    assert numbers_at(video_file(TIMES - 0.2), [0, 0.04, 1]) == [5, 6, 30]


@pytest.mark.parametrize("format", ["mp4", "matroska"])
def test_times_that_were_rounded_to_a_millisecond_give_their_frame(format):
    times = np.arange(20) / 30
    data = video_file(times, format, rate=30)
    assert numbers_at(data, times.round(3)) == numbers_at(data, times) == list(range(20))


def test_only_the_frames_since_a_key_frame_are_decoded_and_none_twice(monkeypatch):
    decoded, decode_from = [], Video._decode_from
    monkeypatch.setattr(
        Video, "_decode_from", lambda *args: (decoded.append(each[0]) or each for each in decode_from(*args))
    )
    assert numbers_at(video_file(np.arange(250) / 25), [4.88, 4.96, 9.64]) == [122, 124, 241]
    assert [round(25 * time) for time in decoded] == [*range(120, 126), 240, 241, 242]


def test_a_time_past_the_end_is_refused():
    with open_video(video_file(TIMES)) as video:
        with pytest.raises(MediaError, match=r"the frame is at 1.61 s, but the video lasts 1.60 s"):
            video.picture_at(1.61)
        assert number_on(video.picture_at(1.6)) == 39


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sound_file(noise()), "it has no video track"),
        (bytes, "it cannot be decoded as a video"),
        (lambda: video_file(TIMES)[:1500], "it cannot be decoded as a video"),
        (lambda: 2 * video_file(TIMES, "mpegts"), "its times run backwards"),
    ],
)
def test_a_file_that_gives_no_frames_is_refused(make, cause):
    with pytest.raises(MediaError, match=cause):
        numbers_at(make(), [0])


def test_damage_fails_the_frames_up_to_the_next_key_frame():
    data = bytearray(video_file(TIMES, codec="mpeg4"))
    position, size, *_ = [packet for packet in packets_of(data) if packet[3]][1]
    data[position + size // 2 : position + size] = bytes(size - size // 2)
    with open_video(bytes(data)) as video:
        assert number_on(video.picture_at(0.2)) == 5
        for time in (0.48, 0.8):
            with pytest.raises(MediaError, match="it is damaged"):
                video.picture_at(time)
        assert number_on(video.picture_at(1.2)) == 30


def test_no_later_frame_stands_in_for_those_before_the_first_key_frame():
    data = video_file(TIMES, "mpegts", options={"bf": "0"})
    cut = data[: packets_of(data)[0][0]] + data[packets_of(data)[6][0] :]
    with pytest.raises(MediaError, match=r"it is damaged at 0.1 s"):
        numbers_at(cut, [0.1])
    assert numbers_at(cut, [0.4]) == [16]
