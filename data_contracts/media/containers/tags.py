"""ID3 and APE tags, which taggers put around a sound file of any format."""

from data_contracts.media.containers.repair import Content


def id3_size(data: Content, position: int) -> int:
    """The bytes in the ID3v2 tag at `position`, or 0 if none is there."""
    if data[position : position + 3] != b"ID3":
        return 0
    size = 0
    for byte in data[position + 6 : position + 10]:
        size = size << 7 | byte & 0x7F
    return 10 + size


def end_before_tags(data: Content) -> int:
    end = len(data)
    if end > 128 and data[end - 128 : end - 125] == b"TAG":
        end -= 128
    footer = data[max(0, end - 32) : end]
    if len(footer) == 32 and footer.startswith(b"APETAGEX"):
        has_header = footer[23] >> 7
        end -= int.from_bytes(footer[12:16], "little") + 32 * has_header
    return max(0, end)
