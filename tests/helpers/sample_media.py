"""Small files to upload. The videos are a second of plain blue at 64 × 36, made with ffmpeg."""

import io
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from portal.media.storage import store_media
from tests.helpers.factories import CreativeFactory

SVG = b'<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"><script/></svg>'


def image(kind="PNG", *, size=(64, 36), **options):
    content = io.BytesIO()
    Image.linear_gradient("L").resize(size).save(content, kind, **options)
    return content.getvalue()


def video(name):
    return (Path(__file__).parent / "videos" / name).read_bytes()


def upload(content, name="sample.png"):
    return SimpleUploadedFile(name, content, "image/png")


def stored_creative(**fields):
    return CreativeFactory(**store_media(upload(image())), **fields)
