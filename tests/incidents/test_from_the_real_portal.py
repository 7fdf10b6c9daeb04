"""Incidents 1, 2 and 4 as they happened: the kimiterrace portal sends, and Keiji receives."""

# ruff: noqa: F811 - the fixtures are imported.

from functools import partial

from delivery.models import Finding
from delivery.operations.alerts import review_alerts
from delivery.receiver.models import Site
from tests.helpers.concurrency import in_background, run_together, uncommitted, wait_until_blocked
from tests.helpers.delivering import drain
from tests.helpers.from_portal import (  # noqa: F401
    file_played,
    open_findings,
    playing,
    restore_button,
    their_portal,
    their_schools,
)
from tests.helpers.stand_in_portal import Placement, a_contract, new_id, read_error
from tests.helpers.wire import shown_at


def test_1_a_failed_lookup_takes_two_schools_down_but_never_silently(
    their_portal, their_schools, admin_user, admin_client, slack
):
    placement = Placement(their_schools)
    their_portal.deliver(placement)
    their_portal.deliver(placement)
    assert (shown_at(placement.id), open_findings()) == (sorted(their_schools), {})

    their_portal.loop_lookup_fails = True
    assert their_portal.deliver(placement).state == "sent"

    assert [bool(playing(admin_client, each)) for each in their_schools] == [True, False, False]
    assert open_findings()["left_out"].endswith("at: 西高校, 南高校")
    finding = Finding.objects.get(owner=admin_user)
    review_alerts()
    drain()
    assert any("The portal left schools out of an ad" in text for text in slack.texts)

    their_portal.expire_links()
    assert restore_button(admin_client, finding)().startswith("Done: 1. Skipped: 0.")
    assert {file_played(admin_client, each) for each in their_schools} == {placement.file}
    assert open_findings() == {}


def test_2_a_contracts_schools_are_a_union(their_portal, their_schools):
    first = Placement(their_schools[:1])
    second, third = (
        Placement([school], advertiser=first.advertiser, contract=first.contract)
        for school in their_schools[1:]
    )

    def reach():
        metrics = their_portal.metrics(first.advertiser["portalCompanyId"], "2027-04")
        return [contract["target_school_count"] for contract in metrics["contracts"]]

    run_together(partial(their_portal.deliver, first), partial(their_portal.deliver, second))
    assert reach() == [2]
    their_portal.deliver(second)
    assert reach() == [2]
    their_portal.deliver(third)
    assert reach() == [3]


def test_4_three_codes_under_one_word_are_told_apart(their_portal, their_schools, caplog):
    backwards = a_contract(startedAt="2027-04-01", endedAt="2027-03-01")
    twice = their_portal.request(Placement(their_schools[:1] * 2))
    twice["ads"][1]["durationSec"] = 20
    requests = {
        "23503": their_portal.request(Placement([new_id()])),
        "23514": their_portal.request(Placement(their_schools, contract=backwards)),
        "23505": twice,
    }
    for sqlstate, request in requests.items():
        response = their_portal.post(request)
        assert read_error(response) == (409, "conflict")
        detail = response.json()["detail"]
        assert [code for code in requests if f"({code})" in detail] == [sqlstate]
        assert "conflict" not in detail.lower()
        assert any(sqlstate in r.getMessage() for r in caplog.records if r.levelname == "ERROR")
    assert Finding.objects.open().count() == 3


def test_4_a_school_that_vanishes_before_commit_is_a_missing_reference(their_portal):
    site = Site.objects.create(id=new_id(), code="S1", name="見本高校")
    with uncommitted(Site.objects.all().delete):
        item = in_background(lambda: their_portal.deliver(Placement([site.id])))
        wait_until_blocked()  # At COMMIT, where the deferred foreign key is checked.
    assert item.result().response.json()["detail"].startswith("missing_reference (23503)")
