import pytest
from django.core.files.storage import FileSystemStorage
from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal import review
from portal.models import Creative
from tests.helpers.factories import (
    AdvertiserFactory,
    CreativeFactory,
    PlacementFactory,
    UserFactory,
)
from tests.helpers.pages import (
    choose,
    confirm,
    form_values,
    messages_of,
    run_action,
    submit,
    url_of,
)
from tests.helpers.sample_media import SVG, image, stored_creative, upload, video

pytestmark = pytest.mark.django_db
ADD = url_of(Creative, "add")


def sign_in(client, *abilities):
    user = UserFactory(permissions=[f"portal.{ability}_creative" for ability in abilities])
    client.force_login(user)
    return user


def add(client, content, **typed):
    fields = {"advertiser": AdvertiserFactory().pk, "title": "Spring", "upload": upload(content)}
    return submit(client, ADD, **fields | typed)


def buttons(client, creative):
    return [name for name, _label in client.get(url_of(creative)).context["review_steps"]]


def test_an_upload_becomes_a_draft_with_a_preview(client, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0  # As any real video is, it is spooled to disk.
    user = sign_in(client, "add", "change")
    add(client, video("h264.mp4"))
    creative = Creative.objects.get()
    assert (creative.status, creative.media_type, creative.created_by) == ("draft", "video", user)
    assert (
        f'<video class="screen" src="/media/{creative.file}"' in client.get(url_of(creative)).text
    )
    said = messages_of(submit(client, url_of(creative), title="改題"))
    assert "“改題” is a draft. To have it reviewed, press “Submit for review”." in said


def test_a_refused_file_is_explained_and_what_was_typed_stays(client):
    sign_in(client, "add")
    page = add(client, SVG)
    assert "This is an SVG drawing" in page.text
    assert form_values(page)["title"] == "Spring"
    assert not Creative.objects.exists()


def test_a_creative_needs_a_file(client):
    sign_in(client, "add")
    assert "Choose an image or a video." in add(client, b"", upload="").text


def test_a_refused_form_keeps_its_file(client):
    sign_in(client, "add")
    page = add(client, image(), link_url="javascript:alert(1)")
    assert not Creative.objects.exists()
    client.post(ADD, form_values(page) | {"link_url": "https://example.com/"})
    with Creative.objects.get().file.open() as file:
        assert file.read() == image()


def test_storage_that_fails_is_reported_and_logged(client, media_root, caplog):
    media_root.write_text("not a folder")
    sign_in(client, "add")
    assert "could not be stored" in add(client, image()).text
    assert "could not be stored" in caplog.text
    assert not Creative.objects.exists()


class WatchedStorage(FileSystemStorage):
    in_transaction = []

    def save(self, *args, **kwargs):
        self.in_transaction.append(connection.in_atomic_block)
        return super().save(*args, **kwargs)


@pytest.mark.django_db(transaction=True)
def test_storage_is_written_outside_the_transaction(client, settings):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": f"{__name__}.WatchedStorage"}}
    sign_in(client, "add")
    add(client, image())
    assert Creative.objects.exists()
    assert WatchedStorage.in_transaction == [False]


def test_someone_who_may_not_upload_stores_nothing(client, media_root):
    sign_in(client, "view")
    for url in (ADD, url_of(CreativeFactory(status="draft"))):
        assert client.post(url, {"upload": upload(image())}).status_code == 403
    assert not media_root.exists()


def test_each_step_records_who_took_it(client):
    creative = CreativeFactory(status="draft")
    author = sign_in(client, "change")
    run_action(client, "submit", [creative])
    reviewer = sign_in(client, "view", "review")
    run_action(client, "approve", [creative])
    creative.refresh_from_db()
    assert creative.status == "approved"
    assert (creative.submitted_by, creative.reviewed_by) == (author, reviewer)


@pytest.mark.parametrize(
    ("action", "before", "after"),
    [("reject", "submitted", "rejected"), ("revoke", "approved", "revoked")],
)
def test_a_refusal_needs_a_reason_and_shows_it(client, action, before, after):
    creative = CreativeFactory(status=before)
    sign_in(client, "view", "review")
    page = run_action(client, action, [creative], reason=" ")
    assert Creative.objects.get().status == before
    confirm(client, page, reason="<b>Wrong</b> price")
    assert Creative.objects.get().status == after
    assert "&lt;b&gt;Wrong&lt;/b&gt; price" in client.get(url_of(creative)).text


@pytest.mark.parametrize("action", ["approve", "reject", "revoke"])
def test_a_verdict_needs_the_review_permission(client, action):
    creative = CreativeFactory(status="approved" if action == "revoke" else "submitted")
    sign_in(client, "view", "review")
    page = choose(client, action, [creative])
    sign_in(client, "add", "change", "delete")
    confirm(client, page, reason="Because")
    assert Creative.objects.get().status == creative.status


def test_the_page_offers_what_the_status_and_the_user_allow(client):
    draft, approved = CreativeFactory(status="draft"), CreativeFactory()
    sign_in(client, "change")
    assert (buttons(client, draft), buttons(client, approved)) == (["submit"], [])
    sign_in(client, "view", "review")
    assert buttons(client, draft) == ["reject"]
    assert buttons(client, CreativeFactory(status="submitted")) == ["approve", "reject"]
    assert buttons(client, approved) == ["revoke"]


def test_revoking_first_says_how_many_placements_it_takes_down(client):
    creative = PlacementFactory().creative
    sign_in(client, "view", "review")
    assert "Current placements: 1" in choose(client, "revoke", [creative]).text


def test_approval_skips_what_was_edited_after_it_was_shown(client):
    kept, edited = CreativeFactory.create_batch(2, status="submitted")
    sign_in(client, "view", "review")
    page = choose(client, "approve", [kept, edited])
    Creative.objects.filter(pk=edited.pk).update(caption="Something else")
    report = messages_of(confirm(client, page))
    assert list(Creative.objects.filter(status="approved")) == [kept]
    assert report[0] == "Done: 1. Skipped: 1."
    assert "edited after you were shown it" in report[1]


def test_a_revoked_creative_cannot_be_approved_again(client):
    creative = CreativeFactory(status="revoked", review_reason="Wrong price")
    sign_in(client, "view", "review")
    assert "which is final" in messages_of(run_action(client, "approve", [creative]))[1]
    assert Creative.objects.get().status == "revoked"


def test_only_a_real_edit_makes_a_rejected_creative_a_draft_again(client):
    creative = stored_creative(status="rejected", review_reason="Too dark")
    sign_in(client, "change")
    submit(client, url_of(creative))
    assert Creative.objects.get().status == "rejected"
    submit(client, url_of(creative), upload=upload(image("JPEG")))
    creative.refresh_from_db()
    assert (creative.status, creative.review_reason) == ("draft", "")
    assert creative.file.name.endswith(".jpg")


def test_a_form_opened_before_approval_changes_nothing_after_it(client):
    creative = CreativeFactory(status="submitted")
    sign_in(client, "change")
    typed = form_values(client.get(url_of(creative))) | {"title": "Late"}
    review.approve([creative], by=None)
    assert "has been approved" in client.post(url_of(creative), typed).text
    assert Creative.objects.values_list("status", "title").get() == ("approved", creative.title)


def test_what_was_once_approved_cannot_be_deleted(client):
    approved, draft = CreativeFactory(), CreativeFactory(status="draft")
    sign_in(client, "view", "delete")
    for creative in (approved, draft):
        client.post(url_of(creative, "delete"), {"post": "yes"})
    assert list(Creative.objects.all()) == [approved]


def test_queries_do_not_grow_with_the_creatives_listed_or_approved(client):
    sign_in(client, "view", "review")
    counts = []
    for number in (1, 1, 8):  # The first fills caches.
        creatives = CreativeFactory.create_batch(number, status="submitted")
        with CaptureQueriesContext(connection) as queries:
            run_action(client, "approve", creatives)
        counts.append(len(queries))
    assert counts[1] == counts[2]
