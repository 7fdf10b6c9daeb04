import hashlib

import pytest
from PIL import ExifTags, Image

from portal import review
from portal.media import inspection
from portal.media.inspection import UnusableMediaError
from portal.media.storage import asset_path, store_media
from tests.helpers.factories import UserFactory
from tests.helpers.sample_media import SVG, image, stored_creative, upload, video


def turned_photo():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return image("JPEG", exif=exif)


USABLE = {
    "png": (image(), "png", "image", (64, 36)),
    "jpeg": (image("JPEG"), "jpg", "image", (64, 36)),
    "turned jpeg": (turned_photo(), "jpg", "image", (36, 64)),
    "webp": (image("WEBP"), "webp", "image", (64, 36)),
    "gif": (image("GIF"), "gif", "image", (64, 36)),
    "mp4": (video("h264.mp4"), "mp4", "video", (64, 36)),
    "turned mp4": (video("upright.mp4"), "mp4", "video", (36, 64)),
    "webm": (video("vp9.webm"), "webm", "video", (64, 36)),
}
UNUSABLE = {
    "empty": (b"", "is empty"),
    "svg": (SVG, "SVG"),
    "html": (b"<!DOCTYPE html><p>Sign in</p>", "web page"),
    "pdf": (b"%PDF-1.7\n", "PDF"),
    "heic": (b"\0\0\0\x18ftypheic" + bytes(20), "HEIC"),
    "text": (b"just words", "not a PNG"),
    "bmp": (image("BMP"), "not a PNG"),
    "script behind a signature": (b"GIF89a<script>alert(1)</script>", "damaged|too many pixels"),
    "cut png": (image(size=(640, 360))[:400], "cut short"),
    "cut jpeg": (image("JPEG", size=(640, 360))[:-400], "cut short"),
    "cut mp4": (video("h264.mp4")[:-10], "cut short"),
    "cut webm": (video("vp9.webm")[:-40], "cut short"),
    "quicktime": (video("quicktime.mov"), "QuickTime"),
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
