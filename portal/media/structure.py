"""Walks the parts of a file, where Pillow or MediaInfo would judge it otherwise than a browser.

Pillow refuses a picture over metadata that browsers skip, and reads a turn from places where they
do not look. MediaInfo calls every live recording truncated, gives it no length, and misses a WebM's
turn. Nothing here changes what is stored.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from django.core.files import File

# Twice what 100 MB of small frames has. It bounds the time that a file of empty parts can take.
_MOST_PARTS = 1_000_000


class BrokenFileError(ValueError):
    """A part is missing, or runs past the end of the file."""


@dataclass(frozen=True)
class Picture:
    """What is left to decode once metadata is taken out, and the EXIF that a browser obeys."""

    content: bytes
    exif: bytes = b""


_PNG_PICTURE_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT"}


def png_picture(content: bytes) -> Picture:
    kept, exif, has_begun = [content[:8]], b"", False
    for kind, chunk in islice(_png_chunks(content), _MOST_PARTS):
        has_begun |= kind == b"IDAT"
        if kind in _PNG_PICTURE_CHUNKS:
            kept.append(chunk)
        elif kind == b"eXIf" and not (has_begun or exif):
            exif = chunk[8:-4]
        elif kind[:1].isupper() and not has_begun:  # PNG's mark of a chunk that cannot be skipped.
            raise BrokenFileError
    return Picture(b"".join(kept) + b"\0\0\0\0IEND\xaeB`\x82", exif)


def _png_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 8
    while at + 8 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        if kind == b"IEND":
            return
        yield kind, content[at : at + size + 12]
        at += size + 12


_JPEG_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_JPEG_SCAN, _JPEG_EXIF = 0xDA, 0xE1
# APP1 to APP13, APP15 and comments. APP0 and APP14 say how to read the colours.
_JPEG_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}


def jpeg_picture(content: bytes) -> Picture:
    """This also drops the index of a phone's further pictures, which no browser shows."""
    kept, exif, at = [content[:2]], b"", 2
    for _part in range(_MOST_PARTS):
        marker = _JPEG_MARKER.search(content, at)
        if marker is None:
            break
        kind, at = marker[1][0], marker.end(1) + int.from_bytes(marker[2])
        if kind == _JPEG_SCAN:
            return Picture(b"".join(kept) + content[marker.start() :], exif)
        if kind not in _JPEG_METADATA:
            kept.append(content[marker.start() : at])
        elif kind == _JPEG_EXIF and not exif and content.startswith(b"Exif\0", marker.end()):
            exif = content[marker.end() + 6 : at]
    raise BrokenFileError


def check_mp4(file: "File[bytes]") -> None:
    """Raises unless the index and the frames are whole. Stray bytes after them do no harm."""
    at, needed = 0, []
    for _part in range(_MOST_PARTS):
        file.seek(at)
        head = file.read(16)
        if len(head) < 8:
            break
        size, kind = struct.unpack_from(">I4s", head)
        size = {0: file.size - at, 1: int.from_bytes(head[8:])}.get(size, size)
        is_whole = 8 <= size <= file.size - at
        if kind in {b"moov", b"moof", b"mdat"}:
            if not is_whole:
                raise BrokenFileError
            needed.append(kind)
        if not is_whole:
            break
        at += size
    if not {b"moov", b"mdat"} <= set(needed) or needed[-1] == b"moof":
        raise BrokenFileError


@dataclass(frozen=True, kw_only=True)
class Frames:
    span_ms: int  # From the first to the last.
    have_alpha: bool
    turn: float  # In degrees.


_SEGMENT, _TIMESTAMP_SCALE, _CLUSTER_TIMESTAMP, _ALPHA_MODE = 0x18538067, 0x2AD7B1, 0xE7, 0x53C0
_POSE_ROLL, _BLOCKS = 0x7675, {0xA1, 0xA3}
# Segment, Info, Tracks, TrackEntry, Video, Projection, Cluster and BlockGroup.
_PARENTS = {_SEGMENT, 0x1549A966, 0x1654AE6B, 0xAE, 0xE0, 0x7670, 0x1F43B675, 0xA0}


def webm_frames(file: "File[bytes]") -> Frames:
    numbers = {_TIMESTAMP_SCALE: 1_000_000, _CLUSTER_TIMESTAMP: 0, _ALPHA_MODE: 0}
    times, turn = [], 0.0
    for element, start in islice(_webm_elements(file), _MOST_PARTS):
        if element in numbers:
            numbers[element] = int.from_bytes(start[:8])
        elif element == _POSE_ROLL and len(start) in {4, 8}:
            (turn,) = struct.unpack(">f" if len(start) == 4 else ">d", start)
        elif element in _BLOCKS:
            offset = start[_length_of_number(start) :][:2]  # It follows the track's number.
            times.append(numbers[_CLUSTER_TIMESTAMP] + int.from_bytes(offset, signed=True))
    if not times:
        raise BrokenFileError
    span_ns = (max(times) - min(times)) * numbers[_TIMESTAMP_SCALE]
    return Frames(span_ms=span_ns // 1_000_000, have_alpha=bool(numbers[_ALPHA_MODE]), turn=turn)


def _webm_elements(file: "File[bytes]") -> Iterator[tuple[int, bytes]]:
    """Each element's ID and first bytes, a parent before its children."""
    at, end = 0, file.size
    while at < end:
        file.seek(at)
        head = file.read(32)
        id_length = _length_of_number(head)
        size_length = _length_of_number(head[id_length:])
        head_length, unknown = id_length + size_length, (1 << 7 * size_length) - 1
        element = int.from_bytes(head[:id_length])
        size = int.from_bytes(head[id_length:head_length]) & unknown
        at += head_length
        # A recorder cannot go back to write a parent's size, and marks it as unknown.
        if not (size == unknown and element in _PARENTS):
            if at + size > end:
                raise BrokenFileError
            if element == _SEGMENT:
                end = at + size
        yield element, head[head_length:][:size]
        if element not in _PARENTS:
            at += size


def _length_of_number(start: bytes) -> int:
    """In WebM, one more than its leading zero bits."""
    if not any(start[:1]):
        raise BrokenFileError
    return 9 - start[0].bit_length()
