"""Decides from its content whether a file can be a creative. Its name is never trusted.

The measure is Chromium, which the screens run: what it shows whole is taken, at the size it gives.
"""

import io
import re
import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from django.core.files import File
from django.utils.translation import gettext as _

from portal.media import structure
from portal.media.transparency import Transparency, is_lost_on_black
from portal.project import signage

if TYPE_CHECKING:
    from PIL.Image import Image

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
    "avif": "image/avif",
    "bmp": "image/bmp",
    "mp4": "video/mp4",
    "webm": "video/webm",
}
# By extension: Pillow's name for the format, and how its files begin.
_IMAGE_FORMATS = {
    "png": ("PNG", rb"\x89PNG\r\n\x1a\n"),
    "jpg": ("JPEG", rb"\xff\xd8\xff"),
    "webp": ("WEBP", rb"RIFF....WEBP"),
    "gif": ("GIF", rb"GIF8[79]a"),
    "avif": ("AVIF", rb"....ftyp(....){0,6}avi[fs]"),
    "bmp": ("BMP", rb"BM.{12}[\x0c-\x7c]\0\0\0"),
}
# Chromium reads QuickTime as MP4 and Matroska as WebM, so they are served as those.
_VIDEO_CONTAINERS = {"MPEG-4": "mp4", "QuickTime": "mp4", "WebM": "webm", "Matroska": "webm"}
# What Chromium decodes without the help of particular hardware.
_VIDEO_CODECS = {"AVC", "VP8", "VP9", "AV1"}
_UPRIGHT, _SIDEWAYS_ORIENTATIONS = 1, {5, 6, 7, 8}
_JPEG_END = b"\xff\xd9"
_FRAMES_JUDGED = 8  # For transparency, spread over an animation.
_LONGEST_MS = 2**31 - 1  # What the column holds. Only a false header says more.


class UnusableMediaError(ValueError):
    """The file cannot be a creative. The message says why, in words for whoever sent it."""


@dataclass(frozen=True, kw_only=True)
class Media:
    extension: str
    byte_size: int
    width: int
    height: int
    # Of a video, or of one round of an animation.
    duration_ms: int | None = None
    transparency: str = Transparency.UNCHECKED

    @property
    def media_type(self) -> str:
        return CONTENT_TYPES[self.extension].partition("/")[0]


def inspect_upload(file: "File[bytes]") -> Media:
    if not file.size:
        raise UnusableMediaError(_("The file is empty."))
    _check_bytes(file.size, limit=most_video_bytes())
    file.seek(0)
    head = file.read(2048)
    file.seek(0)
    if extension := _image_extension(head):
        return _inspect_image(file, extension=extension)
    _refuse_common_mistakes(head)
    try:
        return _inspect_video(file)
    except structure.BrokenFileError as error:
        raise UnusableMediaError(_damaged()) from error


def first_frame(content: bytes) -> "Image":
    """An accepted picture as a screen first shows it: turned as there, in RGBA."""
    from PIL import ExifTags, Image, ImageOps

    if not (extension := _image_extension(content[:2048])):
        raise UnusableMediaError(_damaged())
    picture = _picture_in(content, extension=extension)
    whole = picture.content + (_JPEG_END if extension == "jpg" else b"")  # It may lack its own.
    with Image.open(io.BytesIO(whole), formats=[_IMAGE_FORMATS[extension][0]]) as image:
        frame = image.convert("RGBA")
        orientation = _orientation(image, picture)
    frame.info.clear()
    frame.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(frame)


def _image_extension(head: bytes) -> str | None:
    for extension, (_format, signature) in _IMAGE_FORMATS.items():
        if re.match(signature, head, re.DOTALL):
            return extension
    return None


def _refuse_common_mistakes(head: bytes) -> None:
    mistakes = {
        rb"\A.{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)": _(
            "This is a HEIC photo, which screens cannot show. Export it as JPEG."
        ),
        rb"\A%PDF-": _("This is a PDF. Export the page as PNG or JPEG."),
        rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)": _(
            "This is a ZIP archive or an Office document. Unpack an archive, and export a slide "
            "as PNG or MP4."
        ),
        rb"\A[^\0]*<(!doctype html|html|body)": _("This is a web page, not an image or a video."),
        rb"\A[^\0]*<svg": _("This is an SVG drawing, which can carry scripts. Export it as PNG."),
    }
    for pattern, message in mistakes.items():
        if re.search(pattern, head, re.DOTALL | re.IGNORECASE):
            raise UnusableMediaError(message)


def _inspect_image(file: "File[bytes]", *, extension: str) -> Media:
    from PIL import Image

    _check_bytes(file.size, limit=MAX_IMAGE_BYTES)
    try:
        return _decode_image(file.read(), extension=extension)
    except UnusableMediaError:
        raise
    except Image.DecompressionBombError as error:
        raise UnusableMediaError(_pixel_limits()) from error
    # Pillow's decoders report damage with all of these.
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        IndexError,
        RuntimeError,
        struct.error,
    ) as error:
        raise UnusableMediaError(_damaged()) from error


def _picture_in(content: bytes, *, extension: str) -> structure.Picture:
    walks = {"png": structure.png_picture, "jpg": structure.jpeg_picture}
    return walks[extension](content) if extension in walks else structure.Picture(content)


def _decode_image(content: bytes, *, extension: str) -> Media:
    from PIL import Image

    picture = _picture_in(content, extension=extension)
    with Image.open(io.BytesIO(picture.content), formats=[_IMAGE_FORMATS[extension][0]]) as image:
        width, height = image.size
        _check_pixels(width, height)
        if extension == "jpg" and _lacks_only_its_end_mark(picture.content):
            duration_ms, transparency = None, Transparency.HARMLESS
        else:
            duration_ms, transparency = _play(image)
        if _orientation(image, picture) in _SIDEWAYS_ORIENTATIONS:
            width, height = height, width
    return Media(
        extension=extension,
        byte_size=len(content),
        width=width,
        height=height,
        duration_ms=duration_ms,
        transparency=transparency,
    )


def _play(image: "Image") -> tuple[int | None, Transparency]:
    """Decode every frame, since a file that was cut short still has a perfect header."""
    frames = getattr(image, "n_frames", 1)
    if frames * image.width * image.height > MAX_ANIMATION_PIXELS:
        raise UnusableMediaError(
            _("The animation has too many frames for its size. Export it as MP4.")
        )
    # An animated PNG may begin with a still for programs that cannot play it.
    shown = range(1 if image.info.get("default_image") else 0, frames)
    judged = shown[:: len(shown) // _FRAMES_JUDGED + 1]
    total_ms, lost = 0, 0
    for frame in shown:
        image.seek(frame)
        image.load()
        delay = image.info.get("duration", 0)
        total_ms += delay if delay > 10 else 100  # As browsers slow down such frames.
        lost += frame in judged and is_lost_on_black(image)
    # One frame is not enough, or every animation that starts empty would count.
    transparency = Transparency.ILLEGIBLE if lost * 2 >= len(judged) else Transparency.HARMLESS
    return (min(round(total_ms), _LONGEST_MS) if len(shown) > 1 else None), transparency


def _lacks_only_its_end_mark(jpeg: bytes) -> bool:
    """Some cameras leave it off. The picture is whole if more data would change no pixel."""
    from PIL import Image

    def pixels(more: bytes) -> bytes:
        with Image.open(io.BytesIO(jpeg + more + _JPEG_END), formats=["JPEG"]) as image:
            return image.tobytes()

    return _JPEG_END not in jpeg and pixels(b"") == pixels(bytes(range(255)))


def _orientation(image: "Image", picture: structure.Picture) -> object:
    """Pillow gives an AVIF's own turn as EXIF. A WebP's EXIF is ignored by browsers."""
    from PIL import ExifTags, Image

    tags = Image.Exif()
    try:
        tags.load(image.info.get("exif", b"") if image.format == "AVIF" else picture.exif)
        return tags.get(ExifTags.Base.Orientation, _UPRIGHT)
    except (SyntaxError, ValueError, struct.error):
        return _UPRIGHT  # A browser shows the picture unturned.


def _inspect_video(file: "File[bytes]") -> Media:
    from pymediainfo import MediaInfo

    info = MediaInfo.parse(file)
    container, video = info.general_tracks[0], next(iter(info.video_tracks), None)
    if info.audio_tracks and not video:
        raise UnusableMediaError(_("The file has sound but no picture."))
    extension = _VIDEO_CONTAINERS.get(container.format)
    if extension is None:
        raise UnusableMediaError(_other_format(info))
    duration_ms, transparency = round(float(container.duration or 0)), Transparency.HARMLESS
    if extension == "webm":
        frames = structure.webm_frames(file)
        duration_ms = duration_ms or frames.span_ms
        transparency = Transparency.UNCHECKED if frames.have_alpha else transparency
        turn = frames.turn
    else:
        structure.check_mp4(file)
        turn = float((video and video.rotation) or 0)
    _check_track(video)
    width, height = _size_as_shown(video, turn=turn)
    _check_pixels(width, height)
    return Media(
        extension=extension,
        byte_size=file.size,
        width=width,
        height=height,
        duration_ms=min(duration_ms, _LONGEST_MS) if duration_ms > 0 else None,
        transparency=transparency,
    )


def _other_format(info: Any) -> str:
    words = {"format": info.general_tracks[0].format}
    if info.video_tracks:
        return _("Screens cannot play %(format)s files. Export it as MP4 with H.264.") % words
    if info.image_tracks:
        return _("%(format)s files cannot be used. Export it as PNG or JPEG.") % words
    return _("The file is not an image or a video of a known kind. Use PNG, JPEG or MP4.")


def _check_track(video: Any) -> None:
    if video is None:
        raise UnusableMediaError(_damaged())
    if video.encryption:
        raise UnusableMediaError(
            _("The video is copy-protected, so screens cannot play it. Export it unprotected.")
        )
    if video.format not in _VIDEO_CODECS:
        raise UnusableMediaError(
            _("The video is encoded as %(codec)s, which not every screen can play. Use H.264.")
            % {"codec": video.format or video.codec_id}
        )
    if not (video.width and video.height):
        raise UnusableMediaError(_damaged())


def _size_as_shown(video: Any, *, turn: float) -> tuple[int, int]:
    """Oblong pixels stretch one side, and never shrink the other. The turn comes after that."""
    aspect = Fraction(video.pixel_aspect_ratio or 1) or Fraction(1)
    # MediaInfo gives three decimals, which would make 4:3 pixels 3839 wide at 4K.
    if abs((simple := aspect.limit_denominator(40)) - aspect) < aspect / 400:
        aspect = simple
    width = int(video.width * max(aspect, 1) + 0.5)
    height = int(video.height / min(aspect, 1) + 0.5)
    return (height, width) if turn % 180 == 90 else (width, height)


def _check_bytes(size: int, *, limit: int) -> None:
    if size > limit:
        raise UnusableMediaError(byte_limits())


def most_video_bytes() -> int:
    return signage.MOST_BYTES if signage.is_kimiterrace() else MAX_VIDEO_BYTES


def byte_limits() -> str:
    limits = {"image": MAX_IMAGE_BYTES // MEGABYTE, "video": most_video_bytes() // MEGABYTE}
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
