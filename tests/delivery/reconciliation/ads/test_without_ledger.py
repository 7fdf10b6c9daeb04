"""Reconciling with the kimiterrace platform: what can be compared is, and the rest is said."""

from datetime import timedelta

import pytest
from django.utils import timezone

from delivery.models import Finding
from delivery.reconciliation.base import describe
from delivery.reconciliation.resolving import repair_findings
from delivery.reconciliation.runs import reconcile
from tests.helpers.delivering import command, drain, edit
from tests.helpers.factories import UserFactory, placement_on_loop
from tests.helpers.kimiterrace import linked_schools
from tests.helpers.stand_in_rules import Reply


@pytest.fixture
def schools(platform):
    return linked_schools(platform)


@pytest.fixture
def placement(schools):
    placement = placement_on_loop(schools)
    drain()
    return placement


def found():
    assert reconcile("ads").error == ""
    return [(each.kind, describe(each)) for each in Finding.objects.open()]


def test_with_nothing_found_it_is_not_clean_and_says_what_it_left(placement, admin_client):
    status, report = command("reconcile_ads")
    assert (status, report["status"]) == (0, "partial")
    assert report["theirs"] == {"count": None, "total": None}
    assert reconcile("plays").status == "partial"

    page = admin_client.get("/admin/delivery/run/").text
    assert "Not compared, since the receiver has no ledger" in page
    assert 'class="badge badge-good">Clean' not in page
    assert '<path class="failed"' not in page


@pytest.mark.parametrize("lost_both", [False, True])
def test_a_lost_contract_is_not_hidden_by_last_years_and_repair_mends_it(
    platform, schools, placement, lost_both
):
    edit(placement, status="ended")
    renewed = placement_on_loop(schools, contract__advertiser=placement.contract.advertiser)
    drain()
    assert found() == []
    for each in (renewed, placement)[: 1 + lost_both]:
        del platform.contracts[str(each.contract_id)]

    [(kind, words)] = found()
    assert (kind, renewed.contract.code in words) == ("contract_schools", True)
    assert repair_findings(Finding.objects.all(), by=UserFactory()).done
    assert found() == found() == []


def test_a_repair_that_changes_nothing_there_is_not_called_done(platform, placement):
    platform.contracts.clear()
    found()
    [advertiser] = platform.advertisers.values()
    platform.around = lambda body, store: {"applied": {"ads": 3}, "advertiserId": advertiser["id"]}
    result = repair_findings(Finding.objects.all(), by=UserFactory())
    assert (result.done, "still counts too few" in result.skipped[0][1]) == ([], True)


def test_a_school_that_has_gone_and_a_silent_screen_are_found(platform, schools, placement):
    long_ago = (timezone.now() - timedelta(days=70)).isoformat()
    for school, label, watched in zip(schools, ("昇降口", "倉庫"), (True, False), strict=False):
        fields = {"status": "down", "last_seen_at": long_ago, "monitoring_enabled": watched}
        platform.add_monitor(school.signage_id, label=label, **fields)
    platform.add_monitor(schools[1].signage_id)
    platform.remove_school(schools[2].signage_id)

    said = dict(found())

    assert said.keys() == {"school_unlisted", "silent_screens"}
    assert schools[2].name in said["school_unlisted"]
    assert said["silent_screens"].endswith(
        f"{schools[0].name} were silent for a whole school day: 昇降口."
    )


@pytest.mark.parametrize("failing", ["schools", "hierarchy", "metrics"])
def test_a_route_that_fails_fails_the_run(platform, placement, failing):
    def around(route, read):
        return Reply(404, b"Not Found") if route.split("?")[0].endswith(failing) else read()

    platform.around_read = around
    assert (reconcile("ads").status, Finding.objects.count()) == ("failed", 0)
