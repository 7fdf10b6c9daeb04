import hashlib
import struct
import zlib

import pytest
from PIL import ExifTags, Image

from portal import review
from portal.media import inspection
from portal.media.inspection import UnusableMediaError
from portal.media.storage import asset_path, store_media
from tests.helpers.factories import UserFactory
from tests.helpers.sample_media import (
    SVG,
    animation,
    image,
    lettering,
    stored_creative,
    upload,
    video,
)


def sideways():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif.tobytes()


def png_with(kind, data, *, at=33):
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return image()[:at] + chunk + image()[at:]


HUGE_TEXT = b"XML\0\0" + zlib.compress(bytes(3_000_000))
XMP_TURN = b'<rdf:Description tiff:Orientation="6"/>'
PHONE = {"save_all": True, "append_images": [Image.new("L", (8, 8))], "exif": sideways()}


USABLE = {
    "png": (image(), "png", "image", (64, 36)),
    "jpeg": (image("JPEG"), "jpg", "image", (64, 36)),
    "turned jpeg": (image("JPEG", exif=sideways()), "jpg", "image", (36, 64)),
    "jpeg turned only in xmp": (image("JPEG", xmp=XMP_TURN), "jpg", "image", (64, 36)),
    "phone's jpeg of two pictures": (image("MPO", **PHONE), "jpg", "image", (36, 64)),
    "jpeg with no end mark": (image("JPEG")[:-2], "jpg", "image", (64, 36)),
    "turned png": (image(exif=sideways()), "png", "image", (36, 64)),
    "png turned too late": (png_with(b"eXIf", sideways()[6:], at=-12), "png", "image", (64, 36)),
    "png with bad exif": (png_with(b"eXIf", b"nonsense"), "png", "image", (64, 36)),
    "png with huge metadata": (png_with(b"zTXt", HUGE_TEXT), "png", "image", (64, 36)),
    "webp, whose turn is ignored": (image("WEBP", exif=sideways()), "webp", "image", (64, 36)),
    "turned avif": (image("AVIF", exif=sideways()), "avif", "image", (36, 64)),
    "bmp": (image("BMP"), "bmp", "image", (64, 36)),
    "webp": (image("WEBP"), "webp", "image", (64, 36)),
    "gif": (image("GIF"), "gif", "image", (64, 36)),
    "mp4": (video("h264.mp4"), "mp4", "video", (64, 36)),
    "turned mp4": (video("upright.mp4"), "mp4", "video", (36, 64)),
    "webm": (video("vp9.webm"), "webm", "video", (64, 36)),
    "turned webm": (video("upright.webm"), "webm", "video", (36, 64)),
    "wide pixels": (video("wide_pixels.mp4"), "mp4", "video", (85, 36)),
    "tall pixels": (video("tall_pixels.webm"), "webm", "video", (64, 48)),
    "quicktime": (video("quicktime.mov"), "mp4", "video", (64, 36)),
    "matroska": (video("h264.mkv"), "webm", "video", (64, 36)),
    "recording": (video("live.webm"), "webm", "video", (64, 36)),
    "mp4 with stray bytes": (video("h264.mp4") + b"a camera's note", "mp4", "video", (64, 36)),
    "webm with stray bytes": (video("vp9.webm") + b"a camera's note", "webm", "video", (64, 36)),
}
UNUSABLE = {
    "empty": (b"", "is empty"),
    "svg": (SVG, "SVG"),
    "html": (b"<!DOCTYPE html><p>Sign in</p>", "web page"),
    "pdf": (b"%PDF-1.7\n", "PDF"),
    "heic": (b"\0\0\0\x18ftypheic" + bytes(20), "HEIC"),
    "text": (b"just words", "not an image or a video"),
    "tiff": (image("TIFF"), "TIFF"),
    "slides": (b"PK\x03\x04" + bytes(30), "Office document"),
    "png that needs an unknown chunk": (png_with(b"CgBI", bytes(4), at=8), "damaged"),
    "script behind a signature": (b"GIF89a<script>alert(1)</script>", "damaged|too many pixels"),
    "cut png": (image(size=(640, 360))[:400], "cut short"),
    "cut jpeg": (image("JPEG", size=(640, 360))[:-400], "cut short"),
    "cut mp4": (video("h264.mp4")[:-10], "cut short"),
    "cut webm": (video("vp9.webm")[:-40], "cut short"),
    "cut recording": (video("live.webm")[:-5], "cut short"),
    "cut fragments": (video("fragments.mp4")[:-5], "cut short"),
    "iphone's codec": (video("hevc.mov"), "HEVC"),
    "copy-protected": (video("encrypted.mp4"), "copy-protected"),
    "old codec": (video("mpeg4.mp4"), "Use H.264"),
    "sound": (video("sound.mp4"), "no picture"),
    "too wide": (image(size=(8193, 1)), "8193 × 1"),
}


@pytest.mark.parametrize("case", USABLE)
def test_a_file_is_known_by_its_content_and_kept_under_its_hash(case, media_root):
    content, extension, media_type, size = USABLE[case]
    media = store_media(upload(content, "misleading.html"))
    assert media["file"] == f"creatives/{hashlib.sha256(content).hexdigest()}.{extension}"
    assert (media["media_type"], (media["width"], media["height"])) == (media_type, size)
    assert (media_root / media["file"]).read_bytes() == content


@pytest.mark.parametrize("case", UNUSABLE)
def test_an_unusable_file_is_refused_with_its_cause_and_not_kept(case, media_root):
    content, cause = UNUSABLE[case]
    with pytest.raises(UnusableMediaError, match=cause):
        store_media(upload(content))
    assert not media_root.exists()


LENGTHS = {
    "still": (image(), None),
    "phone's jpeg of two pictures": (image("MPO", **PHONE), None),
    "mp4": (video("thirty.mp4"), 30_000),
    "fragments": (video("fragments.mp4"), 1000),
    "webm": (video("vp9.webm"), 1000),
    "recording, to its last frame": (video("live.webm"), 900),
    "gif": (animation("GIF", delay=5000), 20_000),
    "gif with no delays": (animation("GIF", delay=0), 400),
    "webp": (animation("WEBP", delay=5000), 20_000),
    "png behind a still": (animation("PNG", delay=5000, default_image=True), 15_000),
}


@pytest.mark.parametrize("case", LENGTHS)
def test_what_moves_has_its_length(case):
    content, duration_ms = LENGTHS[case]
    assert inspection.inspect_upload(upload(content)).duration_ms == duration_ms


TRANSPARENCIES = {
    "opaque": (image(), "harmless"),
    "black": (lettering("black"), "illegible"),
    "navy in a palette": (lettering("navy", colours=4), "illegible"),
    "black gif": (lettering("black", "GIF"), "illegible"),
    "black webp": (lettering("black", "WEBP"), "illegible"),
    "nothing at all": (lettering((0, 0, 0, 0)), "illegible"),
    "white": (lettering("white"), "harmless"),
    "red": (lettering("red"), "harmless"),
    "white with a black outline": (lettering("white", outline=1), "harmless"),
    "black on a white box": (lettering("black", box="white"), "harmless"),
    "video": (video("vp9.webm"), "harmless"),
    "video with alpha": (video("alpha.webm"), "unchecked"),
}


@pytest.mark.parametrize("case", TRANSPARENCIES)
def test_transparency_is_judged_on_black(case):
    content, transparency = TRANSPARENCIES[case]
    assert inspection.inspect_upload(upload(content)).transparency == transparency


def test_an_image_past_the_size_limit_is_refused():
    with pytest.raises(UnusableMediaError, match="20 MB"):
        store_media(upload(image().ljust(inspection.MAX_IMAGE_BYTES + 1)))


def test_the_same_content_is_kept_once(media_root):
    assert store_media(upload(image(), "a.png")) == store_media(upload(image(), "b.png"))
    assert len(list((media_root / "creatives").iterdir())) == 1


def test_a_screen_fetches_an_approved_file_until_it_is_revoked(client, db):
    creative = stored_creative()
    response = client.get(asset_path(creative.file.name))
    assert response.getvalue() == image()
    assert response["Content-Type"] == "image/png"
    assert response["X-Content-Type-Options"] == "nosniff"
    review.revoke([creative], by=None, reason="Wrong price")
    assert client.get(asset_path(creative.file.name)).status_code == 404


def test_only_staff_who_may_view_creatives_see_a_draft(client, db):
    path = asset_path(stored_creative(status="draft").file.name)
    assert client.get(path).status_code == 404
    client.force_login(UserFactory())
    assert client.get(path).status_code == 404
    client.force_login(UserFactory(permissions=["portal.view_creative"]))
    assert client.get(path)["Cache-Control"] == "private, no-store"


@pytest.mark.parametrize(
    ("headers", "status", "part"),
    [
        ({"Range": "bytes=2-5"}, 206, slice(2, 6)),
        ({"Range": "bytes=10-"}, 206, slice(10, None)),
        ({"Range": "bytes=-4"}, 206, slice(-4, None)),
        ({"Range": "bytes=99999-"}, 416, slice(0)),
        ({"Range": "pages=1"}, 200, slice(None)),
        ({"If-None-Match": f'"{hashlib.sha256(image()).hexdigest()}"'}, 304, slice(0)),
    ],
)
def test_a_player_gets_only_the_bytes_it_lacks(client, db, headers, status, part):
    response = client.get(asset_path(stored_creative().file.name), headers=headers)
    assert (response.status_code, response.getvalue()) == (status, image()[part])


@pytest.mark.parametrize("case", [name for name, each in USABLE.items() if each[2] == "image"])
def test_a_report_can_draw_every_accepted_picture_turned_as_on_a_screen(case):
    content, _extension, _media_type, size = USABLE[case]
    assert inspection.first_frame(content).size == size
