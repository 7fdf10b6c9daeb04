"""Uploading, looking and sending, and what a link does not show."""

import uuid
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone
from pghistory.models import Context

from delivery.advertisers.creatives_page import MAX_REQUEST_BYTES
from portal.access.links import make_link
from portal.models import Creative, Upload
from portal.models.contacts import Role
from tests.helpers.delivering import edit
from tests.helpers.factories import CreativeFactory, PlacementFactory
from tests.helpers.links import visitor
from tests.helpers.monitoring_faults import failing
from tests.helpers.neighbours import bucket
from tests.helpers.pages import form_values, submit, url_of
from tests.helpers.sample_media import SVG, image, lettering, upload, video


def test_an_upload_is_previewed_and_becomes_a_creative_only_when_sent(ours):
    preview = ours.upload(caption="<b>Now</b>", link_url="https://example.com/")
    waiting = preview.context["upload"]
    assert "&lt;b&gt;Now" in preview.text
    assert "<b>" not in preview.text
    assert 'class="ad-qr"' in preview.text
    assert f'src="{ours.preview_of(waiting)}file' in preview.text
    assert ours.file_of(waiting).getvalue() == image()
    assert ours.preview_of(waiting) in ours.page().text
    assert not Creative.objects.exists()

    page = ours.answer(waiting, "send")

    creative = Creative.objects.get(advertiser=ours.advertiser)
    assert (creative.status, creative.submitted_by) == ("submitted", None)
    assert creative.sent_by == f"広報（見本） <{ours.contact.email}>"
    assert (creative.caption, creative.link_url) == ("<b>Now</b>", "https://example.com/")
    assert (creative.width, creative.height) == (64, 36)
    with creative.file.open() as file:
        assert file.read() == image()
    assert "We have “Spring”" in page.text
    assert visitor().get(f"/media/{creative.file}").status_code == 404


def test_the_preview_warns_of_what_a_screen_will_cut_or_hide(ours):
    assert "slot cuts it off" not in ours.upload(video("thirty.mp4")).text
    PlacementFactory(contract__advertiser=ours.advertiser, seconds=15)
    assert "lasts 30 seconds, so a 15-second slot" in ours.upload(video("thirty.mp4")).text
    assert "Transparent parts are black" in ours.upload(lettering("black")).text
    assert ours.sent(content=video("thirty.mp4")).duration_ms == 30_000


def test_a_video_is_served_in_ranges_and_kept_by_no_cache(ours, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0  # As any real video is, it is spooled to disk.
    waiting = ours.waiting(video("h264.mp4"))
    part = ours.file_of(waiting, Range="bytes=10-19")
    assert (part.status_code, part.getvalue()) == (206, video("h264.mp4")[10:20])
    assert (part["Content-Type"], part["X-Content-Type-Options"]) == ("video/mp4", "nosniff")
    assert "no-store" in part["Cache-Control"]
    assert ours.answer(waiting, "send").context["just_sent"].media_type == "video"


@pytest.mark.parametrize("content", [image(), video("vp9.webm")], ids=["image", "video"])
def test_it_works_with_a_bucket(ours, settings, content):
    with bucket(settings):
        waiting = ours.waiting(content)
        assert ours.file_of(waiting).getvalue() == content
        with ours.answer(waiting, "send").context["just_sent"].file.open() as file:
            assert file.read() == content


@pytest.mark.parametrize(
    ("first", "second", "made"),
    [
        ("send", "send", 1),
        ("send", "discard", 1),
        ("discard", "send", 0),
        ("discard", "discard", 0),
    ],
)
def test_only_the_first_answer_counts(ours, first, second, made):
    waiting = ours.waiting()
    ours.answer(waiting, first)
    assert "sent or discarded already" in ours.answer(waiting, second).text
    assert Creative.objects.count() == made
    assert ours.file_of(waiting).status_code == 404


def test_an_answer_that_is_not_the_pages_changes_nothing(ours):
    assert ours.answer(ours.waiting(), "approve").status_code == 400
    assert Upload.objects.get().is_waiting


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        (b"", {}),
        (SVG, {}),
        (b"%PDF-1.7", {}),
        (b"Not a picture", {}),
        (image()[:-40], {}),
        (image(size=(8193, 1)), {}),
        (video("hevc.mov"), {}),
        (video("mpeg4.mp4"), {}),
        (video("sound.mp4"), {}),
        (image(), {"upload": ""}),
        (image(), {"title": " "}),
        (image(), {"title": "x" * 61}),
        (image(), {"title": "a\x00"}),
        (image(), {"caption": "a\x07"}),
        (image(), {"link_url": "javascript:alert(1)"}),
        (image(), {"link_url": "ftp://example.com/"}),
        (image(), {"link_url": "https://example.com/a b"}),
    ],
    ids=lambda value: str(len(value)) if isinstance(value, bytes) else "".join(value),
)
def test_what_staff_are_refused_is_refused_in_the_same_words(
    ours, admin_client, media_root, content, typed
):
    page = ours.upload(content, **typed)
    assert (page.status_code, Upload.objects.count(), media_root.exists()) == (400, 0, False)

    fields = {"advertiser": ours.advertiser.pk, "title": "Spring", "upload": upload(content)}
    staffs = submit(admin_client, url_of(Creative, "add"), **fields | typed)
    assert page.context["form"].errors == staffs.context["adminform"].form.errors


def test_a_refused_form_keeps_what_was_typed(ours):
    assert form_values(ours.upload(SVG, caption="Open day"))["caption"] == "Open day"


def test_an_oversize_request_is_refused_unread(ours):
    # The test client raises if a body is read past what was really sent.
    page = visitor().post(ours.link, {"title": "Spring"}, CONTENT_LENGTH=MAX_REQUEST_BYTES + 1)
    assert (page.status_code, "The file is too large" in page.text) == (413, True)


def test_storage_that_fails_is_reported_and_uses_up_nothing(ours, media_root, caplog):
    media_root.write_text("not a folder")
    page = ours.upload()
    assert (page.status_code, "could not store" in page.text) == (503, True)
    assert "could not be stored" in caplog.text
    assert "failed_uploads" in failing()
    assert not Upload.objects.exists()


def test_sending_can_be_tried_again_after_storage_failed(ours, media_root):
    waiting = ours.waiting()
    (media_root / "creatives").write_text("not a folder")
    assert ours.answer(waiting, "send").status_code == 503
    (media_root / "creatives").unlink()
    assert ours.answer(waiting, "send").context["just_sent"]
    assert "failed_uploads" not in failing()


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_file_that_was_lost_is_asked_for_again(ours, media_root, is_damaged):
    waiting = ours.waiting()
    default_storage.delete(waiting.file_name)
    if is_damaged:
        (media_root / waiting.file_name).write_bytes(image()[:-40])
    page = ours.answer(waiting, "send")
    assert ("Please upload it again" in page.text, page.context["waiting"]) == (True, [])
    assert not Creative.objects.exists()


def test_anothers_link_opens_neither_an_upload_nor_its_file(ours, theirs):
    waiting, sent = ours.waiting(title="Secret plan"), ours.sent(title="Secret sale")
    pages = [
        theirs.page(),
        visitor().get(theirs.link, {"sent": sent.pk}),
        visitor().get(theirs.preview_of(waiting), follow=True),
        theirs.answer(waiting, "send"),
        theirs.answer(waiting, "discard"),
    ]
    assert not any("Secret" in page.text or ours.advertiser.name in page.text for page in pages)
    assert pages[-1].text == theirs.answer(SimpleNamespace(pk=uuid.uuid4()), "discard").text
    assert theirs.file_of(waiting).status_code == 404
    assert visitor().get(f"/media/{waiting.file_name}").status_code == 404
    assert Upload.objects.get(pk=waiting.pk).is_waiting
    assert Creative.objects.get() == sent


def test_a_posted_advertiser_or_status_is_ignored(ours, theirs):
    creative = ours.sent(advertiser=theirs.advertiser.pk, status="approved")
    assert (creative.advertiser, creative.status) == (ours.advertiser, "submitted")


def test_a_link_for_another_role_opens_nothing(ours):
    edit(ours.contact, gets_invoices=True)
    url = make_link(ours.contact, role=Role.INVOICES, page="creatives/", now=timezone.now())
    assert visitor().get(url).status_code == 404


@pytest.mark.parametrize("lapse", ["role", "time"])
def test_a_link_that_has_lapsed_opens_no_file_and_takes_none(ours, time_machine, lapse):
    waiting = ours.waiting()
    if lapse == "role":
        edit(ours.contact, sends_creatives=False)
    else:
        time_machine.move_to(timezone.now() + timedelta(days=61))
    pages = [ours.file_of(waiting), ours.upload(), ours.answer(waiting, "send")]
    assert {page.status_code for page in pages} == {410}


def test_the_list_shows_what_must_change_and_no_words_meant_for_staff(ours):
    edit(ours.advertiser, note="Staff only")
    for status, sent_by, reason in [
        ("rejected", "Sample", "<i>Too</i> dark"),
        ("rejected", "", "Staff only"),
        ("revoked", "Sample", "Staff only"),
    ]:
        CreativeFactory(
            advertiser=ours.advertiser, status=status, sent_by=sent_by, review_reason=reason
        )
    page = ours.page().text
    assert (page.count("Needs a change"), page.count("No longer shown")) == (2, 1)
    assert "&lt;i&gt;Too&lt;/i&gt; dark" in page
    assert "Staff only" not in page


def test_the_history_of_a_creative_keeps_no_token(ours):
    ours.sent()
    [url] = Context.objects.values_list("metadata__url", flat=True)
    assert url.startswith("/link/[hidden]/creatives/")


def test_the_chosen_language_lasts_from_page_to_page(ours):
    posted = {"title": "春", "upload": upload(image())}
    preview = visitor().post(f"{ours.link}?lang=ja", posted, follow=True)
    page = visitor().post(preview.redirect_chain[-1][0], {"answer": "send"}, follow=True)
    assert (preview["Content-Language"], page["Content-Language"]) == ("ja", "ja")
