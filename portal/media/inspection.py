"""Decides from its content whether a file can be a creative. Its name is never trusted."""

import io
import re
from dataclasses import dataclass

from django.core.files import File
from django.utils.translation import gettext as _

MEGABYTE = 1024 * 1024
MAX_IMAGE_BYTES = 20 * MEGABYTE
MAX_VIDEO_BYTES = 100 * MEGABYTE
MAX_SIDE = 8192
MAX_PIXELS = 36_000_000  # An 8K screen has 33 million.
MAX_ANIMATION_PIXELS = 1_000_000_000  # About 480 frames of full HD.

CONTENT_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "webp": "image/webp",
    "gif": "image/gif",
    "mp4": "video/mp4",
    "webm": "video/webm",
}
_IMAGE_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8[79]a",
}
_VIDEO_CONTAINERS = {"MPEG-4": "mp4", "WebM": "webm"}
# What the browser on a screen can be relied on to play.
_VIDEO_CODECS = {"AVC", "VP8", "VP9", "AV1"}
_SIDEWAYS_ORIENTATIONS = {5, 6, 7, 8}


class UnusableMediaError(ValueError):
    """The file cannot be a creative. The message says why, in words for whoever sent it."""


@dataclass(frozen=True, kw_only=True)
class Media:
    extension: str
    byte_size: int
    width: int
    height: int

    @property
    def media_type(self) -> str:
        return CONTENT_TYPES[self.extension].partition("/")[0]


def inspect_upload(file: "File[bytes]") -> Media:
    if not file.size:
        raise UnusableMediaError(_("The file is empty."))
    _check_bytes(file.size, limit=MAX_VIDEO_BYTES)
    file.seek(0)
    head = file.read(2048)
    file.seek(0)
    for extension, signature in _IMAGE_SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return _inspect_image(file, extension=extension)
    _refuse_common_mistakes(head)
    return _inspect_video(file)


def _refuse_common_mistakes(head: bytes) -> None:
    mistakes = {
        rb"\A.{4}ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])": _(
            "This is a HEIC or AVIF photo, which not every screen can show. Export it as JPEG."
        ),
        rb"\A.{4}ftypqt": _(
            "This is a QuickTime movie, which not every screen can play. Export it as MP4."
        ),
        rb"\A%PDF-": _("This is a PDF. Export the page as PNG or JPEG."),
        rb"\A[^\0]*<(!doctype html|html|body)": _("This is a web page, not an image or a video."),
        rb"\A[^\0]*<svg": _("This is an SVG drawing, which can carry scripts. Export it as PNG."),
    }
    for pattern, message in mistakes.items():
        if re.search(pattern, head, re.DOTALL | re.IGNORECASE):
            raise UnusableMediaError(message)


def _inspect_image(file: "File[bytes]", *, extension: str) -> Media:
    from PIL import Image, UnidentifiedImageError

    _check_bytes(file.size, limit=MAX_IMAGE_BYTES)
    try:
        width, height = _decode_image(file.read())
    except UnusableMediaError:
        raise
    except Image.DecompressionBombError as error:
        raise UnusableMediaError(_pixel_limits()) from error
    # Pillow's decoders report damage with all of these.
    except (
        UnidentifiedImageError,
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        IndexError,
    ) as error:
        raise UnusableMediaError(_damaged()) from error
    return Media(extension=extension, byte_size=file.size, width=width, height=height)


def _decode_image(content: bytes) -> tuple[int, int]:
    """Decode every frame, since a file that was cut short still has a perfect header."""
    from PIL import ExifTags, Image

    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP", "GIF"]) as image:
        width, height = image.size
        _check_pixels(width, height)
        # A camera's JPEG may hold further pictures, which no browser shows.
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        if frames * width * height > MAX_ANIMATION_PIXELS:
            raise UnusableMediaError(
                _("The animation has too many frames for its size. Export it as MP4.")
            )
        for frame in range(frames):
            image.seek(frame)
            image.load()
        sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS
    return (height, width) if sideways else (width, height)


def _inspect_video(file: "File[bytes]") -> Media:
    from pymediainfo import MediaInfo

    info = MediaInfo.parse(file)
    container = info.general_tracks[0]
    if info.audio_tracks and not info.video_tracks:
        raise UnusableMediaError(_("The file has sound but no picture."))
    if container.format not in _VIDEO_CONTAINERS:
        raise UnusableMediaError(
            _("The file is not a PNG, JPEG, WebP or GIF image, nor an MP4 or WebM video.")
        )
    video = next(iter(info.video_tracks), None)
    if container.istruncated or not (video and video.width and video.height):
        raise UnusableMediaError(_damaged())
    if video.format not in _VIDEO_CODECS:
        raise UnusableMediaError(
            _("The video is encoded as %(codec)s, which not every screen can play. Use H.264.")
            % {"codec": video.format}
        )
    _check_pixels(video.width, video.height)
    sideways = float(video.rotation or 0) % 180 == 90
    return Media(
        extension=_VIDEO_CONTAINERS[container.format],
        byte_size=file.size,
        width=video.height if sideways else video.width,
        height=video.width if sideways else video.height,
    )


def _check_bytes(size: int, *, limit: int) -> None:
    if size > limit:
        raise UnusableMediaError(byte_limits())


def byte_limits() -> str:
    limits = {"image": MAX_IMAGE_BYTES // MEGABYTE, "video": MAX_VIDEO_BYTES // MEGABYTE}
    return (
        _("The file is too large: an image may have %(image)d MB and a video %(video)d MB.")
        % limits
    )


def _check_pixels(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        size = _("This one is %(width)d × %(height)d.") % {"width": width, "height": height}
        raise UnusableMediaError(f"{_pixel_limits()} {size}")


def _pixel_limits() -> str:
    return _(
        "The picture has too many pixels: the limit is %(side)d a side and %(millions)d million "
        "in all."
    ) % {"side": MAX_SIDE, "millions": MAX_PIXELS // 1_000_000}


def _damaged() -> str:
    return _("The file is damaged or was cut short. Export or download it again.")
