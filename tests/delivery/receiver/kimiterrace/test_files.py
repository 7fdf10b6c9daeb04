"""Copying the portal's files, and serving the copies."""

from datetime import timedelta

import pytest
from django.utils import timezone

from delivery.advertisers.uploads import clear_uploads
from delivery.receiver.kimiterrace import files
from delivery.receiver.models import Ad, Screen
from delivery.reconciliation.runs import reconcile
from portal.backups.files import names_in_records, stored_names
from portal.project.environment import https_origins
from tests.helpers import screens
from tests.helpers.from_portal import file_played, open_findings, playing
from tests.helpers.monitoring_faults import failing
from tests.helpers.sample_media import SVG
from tests.helpers.stand_in_portal import picture, read_error


def test_a_file_is_copied_once_and_outlives_its_link(their_portal, placement, client):
    request = their_portal.request(placement)
    for number, ad in enumerate(request["ads"]):
        ad["assetFetchUrl"] += "&again" * number
    assert their_portal.post(request).status_code == 200
    assert len(their_portal.fetches) == 1
    their_portal.deliver(placement)
    their_portal.expire_links()
    clear_uploads(now=timezone.now())

    assert file_played(client, placement.schools[0]) == placement.file
    [name] = stored_names()
    assert names_in_records() == {name}


def test_a_copy_follows_base_url_and_is_served_only_while_an_ad_has_it(
    their_portal, placement, client, settings
):
    their_portal.deliver(placement)
    settings.BASE_URL = "http://127.0.0.1:9"
    [ad] = playing(client, placement.schools[0])
    assert ad["url"].startswith("http://127.0.0.1:9/")

    failure = screens.failure(placement_id=placement.id, url=ad["url"])
    screens.send(client, Screen.objects.get(school=placement.schools[0]), failures=[failure])
    reconcile("received")
    assert "東高校" in open_findings()["unplayable"]

    placement.file = picture((1, 2, 3))
    their_portal.deliver(placement)
    assert client.get(ad["url"]).status_code == 404
    reconcile("received")
    assert open_findings() == {}


def test_a_file_that_can_never_be_taken_is_rejected(their_portal, placement, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    their_portal.too_large_bytes = 100_001
    ways = {"redirect": "redirect", "too_large": "larger", "too_large_unannounced": "larger"}
    for way, named in (ways | {"well": "SVG"}).items():
        their_portal.files, placement.file = way, SVG if way == "well" else picture()
        assert read_error(their_portal.deliver(placement).response) == (400, "asset_rejected")
        assert named in open_findings()["refused"]
    assert (len(their_portal.fetches), list(stored_names()), Ad.objects.count()) == (4, [], 0)


def test_an_expired_or_slow_link_is_retried_and_calls_a_person_only_if_it_lasts(
    their_portal, placement, monkeypatch, caplog
):
    their_portal.files = "expired"
    item = their_portal.deliver(placement)
    assert (read_error(item.response), open_findings()) == ((502, "asset_unavailable"), {})

    with monkeypatch.context() as patch:
        patch.setattr(files, "MAX_SECONDS", 0.2)
        their_portal.files = "drip"
        their_portal.run()
    assert "0.2 seconds" in open_findings()["held_up"]
    assert "token" not in item.response.text + caplog.text

    their_portal.files = "well"
    their_portal.run()
    assert (item.statuses, open_findings()) == ([502, 502, 200], {})


def test_a_retry_that_never_comes_is_noticed_by_the_daily_run(
    their_portal, placement, time_machine
):
    their_portal.files = "expired"
    their_portal.deliver(placement)
    time_machine.move_to(timezone.now() + timedelta(hours=2))
    reconcile("received")
    assert "HTTP 403" in open_findings()["held_up"]


def test_nothing_is_fetched_from_an_origin_until_it_is_listed(their_portal, placement, settings):
    item = their_portal.enqueue(placement)
    for origins in ([], ["https://127.0.0.1"], [their_portal.origin[:-1]]):
        settings.PARTNER_ASSET_ORIGINS = origins
        their_portal.run()
        assert f"{their_portal.origin}, which is not in PARTNER_ASSET" in open_findings()["held_up"]
    assert their_portal.fetches == []

    settings.PARTNER_ASSET_ORIGINS = [their_portal.origin]
    their_portal.run()
    assert item.statuses == [502, 502, 502, 200]

    placement.fields["assetFetchUrl"] = f"{their_portal.origin}@127.0.0.1:9/a.png"
    assert "127.0.0.1:9, which is not" in their_portal.deliver(placement).response.text


def test_storage_that_fails_is_our_fault_and_is_told(their_portal, placement, media_root):
    media_root.write_text("Not a folder.")
    item = their_portal.deliver(placement)
    assert {"failed_uploads", "open_findings"} <= failing().keys()
    media_root.unlink()
    their_portal.run()
    assert (item.statuses, open_findings()) == ([500, 200], {})


@pytest.mark.parametrize(
    "text", ["http://a.example", "https://a.example/files", "https://*.example"]
)
def test_only_whole_https_origins_can_be_listed(text):
    assert https_origins("https://A.example/, https://b.example:8") == [
        "https://a.example",
        "https://b.example:8",
    ]
    with pytest.raises(ValueError, match="must"):
        https_origins(text)
