"""What becomes of a finding about a request that was not stored."""

from datetime import timedelta

from django.db.models import F

from delivery.models import Finding
from delivery.receiver.kimiterrace import refusals
from delivery.receiver.kimiterrace.receiving import next_arrival
from delivery.receiver.kimiterrace.wire import Code, NotStoredError
from delivery.receiver.models import Refusal
from delivery.reconciliation.resolving import accept
from tests.helpers.from_portal import open_findings
from tests.helpers.stand_in_portal import new_id


def test_a_request_that_comes_up_short_does_not_end_a_refusal(their_portal, placement):
    placement.schools.append(new_id())
    their_portal.deliver(placement)
    their_portal.loop_lookup_fails = True
    for _time in range(2):
        their_portal.deliver(placement)
        assert open_findings()["refused"].endswith("leaves out these schools: 西高校, 南高校")

    their_portal.loop_lookup_fails = False
    placement.schools.pop()
    their_portal.deliver(placement)
    assert open_findings() == {}


def test_a_pause_that_does_not_get_through_is_told_at_once(their_portal, placement):
    their_portal.deliver(placement)
    placement.advertiser["status"], their_portal.files = "paused", "expired"
    their_portal.deliver(placement)
    assert "the ad is still on screens" in open_findings()["held_up"]


def test_a_slow_failure_that_was_overtaken_makes_no_repeat_of_the_next(their_portal, placement):
    slow, arrival = their_portal.request(placement), next_arrival()
    their_portal.deliver(placement)
    refusals.note(slow, NotStoredError(Code.ASSET_UNAVAILABLE, "slow"), arrival=arrival)
    their_portal.files = "expired"
    their_portal.deliver(placement)
    assert open_findings() == {}


def test_keys_that_were_not_set_are_told_until_a_retry_is_stored(their_portal, placement, settings):
    keys, settings.PARTNER_API_KEYS = settings.PARTNER_API_KEYS, []
    their_portal.deliver(placement)
    assert "PARTNER_API_KEYS is not set" in open_findings()["held_up"]
    settings.PARTNER_API_KEYS = keys
    their_portal.run()
    assert open_findings() == {}


def test_a_missing_key_reopens_the_finding_that_was_accepted(their_portal, placement, admin_user):
    for _time in range(2):
        their_portal.call("POST", "delivery", json=their_portal.request(placement), headers={})
        assert list(open_findings()) == ["wrong_key"]
        accept(Finding.objects.all(), by=admin_user, reason="見本")
        Refusal.objects.update(refused_at=F("refused_at") - timedelta(minutes=2))
