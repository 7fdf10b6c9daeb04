from datetime import date

import pytest
from django.db import connection

from delivery.models import OutboxItem
from delivery.operations.daily import Day
from delivery.operations.daily_steps import measure_creatives
from portal.media.storage import store_media
from portal.models import Creative
from tests.helpers.factories import CreativeFactory, PlacementFactory
from tests.helpers.pages import url_of
from tests.helpers.sample_media import image, lettering, upload, video

pytestmark = pytest.mark.django_db
DAY = Day(today=date(2026, 5, 1))
UNKNOWN = {"is_measured": False, "duration_ms": None, "transparency": "unchecked"}


def unmeasured(content, **fields):
    return CreativeFactory(**store_media(upload(content)) | UNKNOWN | fields)


def test_an_approved_video_gets_its_length_and_size_once_and_is_not_sent_again():
    creative = unmeasured(video("wide_pixels.mp4"), width=64)
    PlacementFactory(creative=creative, contract__advertiser=creative.advertiser)
    connection.check_constraints()
    items = list(OutboxItem.objects.values())
    assert [measure_creatives(DAY).count for _run in range(2)] == [1, 0]
    connection.check_constraints()
    now = Creative.objects.values_list("width", "duration_ms", "file", "status").get()
    assert now == (85, 1000, creative.file.name, "approved")
    assert list(OutboxItem.objects.values()) == items


def test_what_is_unknown_is_not_shown_as_fine(admin_client):
    creative = unmeasured(video("thirty.mp4"))
    placement = PlacementFactory(creative=creative, contract__advertiser=creative.advertiser)
    assert "have not been checked yet" in admin_client.get(url_of(creative)).text
    assert "A 7-second slot may cut it" in admin_client.get(url_of(placement)).text


def test_a_lost_or_illegible_file_needs_a_person_and_stops_no_other():
    unmeasured(image())
    unmeasured(lettering("black"), title="Dark")
    lost = CreativeFactory(title="Lost", **UNKNOWN)
    CreativeFactory(status="revoked", review_reason="Over", **UNKNOWN)
    done = measure_creatives(DAY)
    assert (done.count, done.status) == (2, "attention")
    assert "Skipped Lost: Its file is missing" in done.detail
    assert "black background: Dark." in done.detail
    assert not Creative.objects.get(pk=lost.pk).is_measured
