"""The true length of an MP3, from a count of its frames.

libsndfile guesses the length of a variable-bitrate file that has no Xing header, by up to six times too
much or four times too little, and cannot read past its guess.
"""

from dataclasses import dataclass
from functools import lru_cache

from data_contracts.errors import MediaError
from data_contracts.media.containers.repair import Content, Repair
from data_contracts.media.containers.tags import id3_size
from data_contracts.media.findings import Finding

_MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}


@dataclass(frozen=True)
class Frames:
    offset: int
    """Where the first frame starts, after any tag."""
    header: bytes
    count: int

    @property
    def samples(self) -> int:
        return self.count * (1152 if _is_mpeg1(self.header) else 576)


def repair_mp3(data: Content, stated_samples: int, rate: int) -> Repair | None:
    """A length header to put in front, if the decoder has the length wrong."""
    frames = count_frames(data)
    # The count includes the header's frame and the encoder's delay and padding: up to four frames.
    if abs(frames.samples - stated_samples) <= max(0.1 * rate, 4 * frames.samples / frames.count):
        return None
    first_frame = data[frames.offset : frames.offset + 44]
    finding = Finding.HOLDS_MORE if frames.samples > stated_samples else Finding.HOLDS_LESS
    has_header = b"Xing" in first_frame or b"Info" in first_frame
    return Repair(length_frame(frames), frames.offset, len(data), finding if has_header else None)


def count_frames(data: Content) -> Frames:
    """Count the Layer III frames, passing over tags and damage."""
    position = count = offset = 0
    first = b""
    end = len(data)
    while 0 <= position <= end - 4:
        head = data[position : position + 3]
        size = _frame_size(head)
        if size and position + size > end:
            break
        # Out of step, three bytes may look like a header by chance. Two headers in a row hardly do.
        if size and _frame_size(data[position + size : position + size + 3]):
            if not count:
                offset, first = position, data[position : position + 4]
            while size and position + size <= end:
                count += 1
                position += size
                size = _frame_size(data[position : position + 3])
            continue
        position = position + id3_size(data, position) if head == b"ID3" else data.find(b"\xff", position + 1)
    if not count:
        raise MediaError("it holds no MP3 frames")
    return Frames(offset, first, count)


def length_frame(frames: Frames) -> bytes:
    """A silent Xing frame that states the counted length, to go in front of the first frame."""
    # No checksum, and a bitrate whose frames have room for the tag at every sample rate.
    header = bytes((0xFF, frames.header[1] | 1, 0x90 | (frames.header[2] & 0x0C), frames.header[3]))
    mono = header[3] >> 6 == 3
    side_information = (17 if mono else 32) if _is_mpeg1(header) else (9 if mono else 17)
    tag = b"Xing" + (1).to_bytes(4, "big") + frames.count.to_bytes(4, "big")
    return (header + bytes(side_information) + tag).ljust(_frame_size(header[:3]), b"\0")


def _is_mpeg1(header: bytes) -> bool:
    return header[1] >> 3 & 3 == 3


@lru_cache(maxsize=4096)
def _frame_size(head: bytes) -> int:
    """The bytes in a frame that starts with these three, or 0 if no frame does."""
    if len(head) < 3 or head[0] != 0xFF or head[1] & 0xE6 != 0xE2:
        return 0
    version, rate_index = head[1] >> 3 & 3, head[2] >> 2 & 3
    kbits = (_MPEG1_KBITS if version == 3 else _MPEG2_KBITS)[head[2] >> 4]
    if version not in _RATES or rate_index == 3 or not kbits:
        return 0
    return (144_000 if version == 3 else 72_000) * kbits // _RATES[version][rate_index] + (head[2] >> 1 & 1)
