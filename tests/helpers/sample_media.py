"""Small files to upload. The videos are a second of plain blue at 64 × 36, made with ffmpeg.

thirty.mp4 lasts 30 seconds, and live.webm was written to a pipe, so it has no sizes and no length.
upright.webm is live.webm with a turn written into its track.
"""

import io
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image, ImageDraw

from portal.media.storage import store_media
from tests.helpers.factories import CreativeFactory

SVG = b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"><script/></svg>'


def image(kind="PNG", *, size=(64, 36), **options):
    content = io.BytesIO()
    Image.linear_gradient("L").resize(size).save(content, kind, **options)
    return content.getvalue()


def lettering(ink, kind="PNG", *, box=None, outline=0, colours=None):
    """A word on nothing, or on a box."""
    picture, content = Image.new("RGBA", (320, 180)), io.BytesIO()
    draw = ImageDraw.Draw(picture)
    draw.rectangle((20, 20, 300, 160), fill=box or (0, 0, 0, 0))
    draw.text((60, 60), "Open", ink, font_size=60, stroke_width=outline, stroke_fill="black")
    (picture.quantize(colours) if colours else picture).save(content, kind)
    return content.getvalue()


def animation(kind, *, delay, **options):
    """Of four frames."""
    frames = [Image.new("RGB", (64, 36), each) for each in ("red", "green", "blue", "white")]
    content = io.BytesIO()
    frames[0].save(
        content, kind, save_all=True, append_images=frames[1:], duration=delay, **options
    )
    return content.getvalue()


def video(name):
    return (Path(__file__).parent / "videos" / name).read_bytes()


def upload(content, name="sample.png"):
    return SimpleUploadedFile(name, content, "image/png")


def stored_creative(**fields):
    return CreativeFactory(**store_media(upload(image())), **fields)
