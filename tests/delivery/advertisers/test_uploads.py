"""The limit, the races, and clearing away."""

from datetime import timedelta

import pytest
from django.core.files.storage import FileSystemStorage
from django.db import connection
from django.utils import timezone

from delivery.advertisers.uploads import MOST_UPLOADS
from delivery.operations.daily import Day, run_daily
from delivery.operations.daily_steps import clear_uploads
from portal.db.locks import selling
from portal.models import Advertiser, Creative, Upload
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.sample_media import SVG


def use_up(visit, count):
    for _ in range(count):
        Upload.objects.create(
            advertiser=visit.advertiser, byte_size=1, width=1, height=1, is_waiting=False
        )


def stored(media_root):
    return {f"uploads/{path.name}" for path in (media_root / "uploads").iterdir()}


def clear():
    return clear_uploads(Day(today=timezone.localdate()))


def test_the_limit_is_each_advertisers_own_and_lifts_after_a_week(ours, theirs, time_machine):
    use_up(ours, MOST_UPLOADS - 1)
    assert ours.upload(SVG).status_code == 400
    ours.answer(ours.waiting(), "discard")

    refused = ours.upload()
    assert (refused.status_code, "The limit of 20 uploads" in refused.text) == (429, True)
    assert 'type="file"' not in ours.page().text
    assert theirs.upload().status_code == 200

    time_machine.move_to(refused.context["full_until"] - timedelta(minutes=1))
    clear()
    assert ours.upload().status_code == 429
    time_machine.move_to(refused.context["full_until"])
    assert ours.upload().status_code == 200


@pytest.mark.django_db(transaction=True)
def test_uploads_at_once_share_the_last_place(ours, media_root):
    use_up(ours, MOST_UPLOADS - 1)
    with uncommitted(lambda: list(Advertiser.objects.select_for_update())):
        uploads = [in_background(ours.upload) for _ in range(3)]
        wait_until_blocked(3)
    assert sorted(each.result().status_code for each in uploads) == [200, 429, 429]
    assert (Upload.objects.count(), len(stored(media_root))) == (MOST_UPLOADS, 1)


@pytest.mark.django_db(transaction=True)
def test_a_double_click_on_send_makes_one_creative(ours):
    waiting = ours.waiting()
    with selling():
        clicks = [in_background(lambda: ours.answer(waiting, "send")) for _ in range(2)]
        wait_until_blocked(2)
    assert sorted("Thank you" in click.result().text for click in clicks) == [False, True]
    assert Creative.objects.count() == 1


class WatchedStorage(FileSystemStorage):
    calls = []

    def path(self, name):
        """Every call to this storage comes through here."""
        self.calls.append((connection.in_atomic_block, Upload.objects.exists()))
        return super().path(name)


@pytest.mark.django_db(transaction=True)
def test_storage_is_called_after_the_row_is_written_and_in_no_transaction(ours, settings):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": f"{__name__}.WatchedStorage"}}
    ours.sent()
    clear()
    assert set(WatchedStorage.calls) == {(False, True)}


def test_clearing_leaves_only_what_still_waits(ours, media_root, time_machine):
    ours.waiting()
    time_machine.move_to(timezone.now() + timedelta(days=7))
    fresh, creative = ours.waiting(), ours.sent()
    ours.answer(ours.waiting(), "discard")
    being_written = f"{fresh.file_name}.0123.partial"
    for name in (being_written, "uploads/stray.png"):
        (media_root / name).touch()

    assert clear().detail == "Old uploads deleted: 1. Files deleted: 4."

    assert stored(media_root) == {fresh.file_name, being_written}
    assert (media_root / creative.file.name).exists()
    assert Upload.objects.count() == 3
    assert clear().count == 0


@pytest.mark.django_db(transaction=True)
def test_the_daily_run_reports_storage_that_cannot_be_listed(media_root, settings):
    settings.DAILY_STEPS = {"clear_uploads": settings.DAILY_STEPS["clear_uploads"]}
    assert run_daily(Day(today=timezone.localdate()))[0].status == "ok"
    media_root.write_text("not a folder")
    assert run_daily(Day(today=timezone.localdate()))[0].status == "failed"
