"""Each damage is found once, mended, and closed by the next run."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from delivery.models import Confirmation, Finding, OutboxItem
from delivery.outbox.replay import discard, replay
from delivery.publishing.connect import connect_schools
from delivery.receiver.models import AdvertiserRecord, ContractSchool, PlacementRecord
from delivery.reconciliation.base import describe
from delivery.reconciliation.resolving import repair_findings
from tests.helpers.delivering import drain, edit, items_of, let_time_pass, seconds_shown
from tests.helpers.factories import PlacementFactory, SchoolFactory, UserFactory, placement_on_loop
from tests.helpers.partner import receive, rejected, rejecting
from tests.helpers.reconciling import (
    ads_of,
    ask_to_remove,
    confirm_removal,
    copy_to_another_school,
    copy_to_unknown_placement,
    delivered,
    found,
    reconcile,
)


def assert_all_closed():
    drain()
    said = reconcile()
    assert (said["status"], said["ours"]) == ("clean", said["theirs"])
    assert {finding.state for finding in Finding.objects.all()} == {"closed"}


def test_every_kind_of_damage_is_found_once_and_mended(partner, client, owner):
    lost, changed, paused, narrowed, copied, dropped, refused, _sound = (
        delivered() for _ in range(8)
    )
    PlacementFactory(contract=paused.contract)
    PlacementFactory(contract=narrowed.contract)
    unconnected = SchoolFactory(signage_id=None)
    waiting = placement_on_loop([SchoolFactory(), unconnected])
    drain()
    ads_of(lost).first().delete()
    ads_of(changed).update(duration_sec=9, title="別の広告")
    AdvertiserRecord.objects.filter(pk=paused.contract.advertiser_id).update(status="paused")
    ContractSchool.objects.filter(contract=narrowed.contract_id).first().delete()
    copy_to_another_school(copied)
    stranger = copy_to_unknown_placement(changed)
    edit(dropped, seconds=8)
    discard([items_of(dropped).last().pk], by=owner, reason="A sample mistake.")
    edit(refused, seconds=8)
    partner.script = rejecting(lambda item: rejected(item, "policy", retryable=False))
    drain()
    partner.behave()
    damage = [
        ("contract_schools", narrowed.contract_id),
        ("dead_item", refused.pk),
        ("different", changed.pk),
        ("different", paused.contract.advertiser_id),
        ("extra", copied.pk),
        ("extra", stranger.portal_placement_id),
        ("missing", lost.pk),
        ("never_confirmed", dropped.pk),
        ("school_not_connected", waiting.pk),
    ]

    assert found() == found("--repair") == sorted((kind, str(key)) for kind, key in damage)
    assert Finding.objects.filter(owner=owner).count() == len(damage)
    words = {finding.kind: describe(finding) for finding in Finding.objects.all()}
    assert unconnected.name in words["school_not_connected"]
    assert narrowed.contract.code in words["contract_schools"]
    drain()
    assert [kind for kind, _key in found()] == ["extra", "extra", "school_not_connected"]

    client.force_login(owner)
    confirm_removal(client, ask_to_remove(client))
    connect_schools([unconnected])
    assert_all_closed()


def test_one_missing_and_one_extra_show_though_the_totals_agree(client, owner):
    placement = delivered()
    ads_of(placement).first().delete()
    copy_to_another_school(placement)

    said = reconcile("--repair")

    assert said["ours"] == said["theirs"] == {"count": 3, "total": 21}
    assert [finding["kind"] for finding in said["findings"]] == ["extra", "missing"]
    assert "extra ads" in said["warnings"][0]
    client.force_login(owner)
    confirm_removal(client, ask_to_remove(client))
    assert_all_closed()


def test_each_differing_field_is_named_with_both_values():
    placement = delivered()
    ad = ads_of(placement).first()
    ads_of(placement).filter(pk=ad.pk).update(
        media_type="video",
        asset_fetch_url="not an address",
        duration_sec=9,
        display_order=4,
        starts_at=F("starts_at") + timedelta(hours=9),
        ends_at=F("starts_at") + timedelta(days=9),
        title="x",
        caption="y",
        link_url="javascript:1",
    )

    assert found("--repair") == [("different", str(placement.pk))]
    finding = Finding.objects.get()
    assert len(finding.values["fields"]) == 9
    assert f"the length in seconds is “7” here and “9” at {ad.school.name}." in describe(finding)
    assert_all_closed()


def test_a_fault_in_what_was_sent_shows_though_it_was_confirmed(partner):
    def a_day_short(batch):
        for ad in batch["items"][0]["delivery"]["ads"]:
            ad["startsAt"] = "2026-04-02T00:00:00+09:00"
        return receive(batch)

    partner.script = a_day_short
    placement = delivered()

    assert found() == [("different", str(placement.pk))]


def test_a_wrong_record_of_what_was_confirmed_is_not_clean():
    placement = delivered()
    Confirmation.objects.update(ads=2)

    assert found("--repair") == [("different", str(placement.pk))]
    assert_all_closed()


@pytest.mark.parametrize("lead", [1, 2, 50])
def test_a_repair_never_overwrites_a_receiver_that_is_ahead_by_itself(lead):
    placement = delivered()
    PlacementRecord.objects.update(revision=F("revision") + lead)
    ads_of(placement).update(duration_sec=9)

    for _ in range(3):
        assert reconcile("--repair")["repaired"] == 0
        drain()

    assert seconds_shown(placement) == {9}
    replay([OutboxItem.objects.dead().get().pk], by=None)
    assert_all_closed()


def test_a_refused_placement_is_repaired_once_and_not_every_day(partner):
    partner.script = rejecting(lambda item: rejected(item, "policy", retryable=False))
    placement = delivered()

    for _ in range(3):
        said = reconcile("--repair")
        drain()

    assert items_of(placement).count() == 2
    assert "replay its outbox item" in said["warnings"][0]
    partner.behave()
    replay([items_of(placement).last().pk], by=None)
    assert_all_closed()


def test_one_reading_of_the_ledger_before_and_one_after_serve_many_repairs(partner):
    for _ in range(3):
        ads_of(delivered()).delete()
    reconcile()
    answer, asked = partner.other, []
    partner.other = lambda *request: asked.append(request[1]) or answer(*request)

    assert repair_findings(Finding.objects.all(), by=None).count == 3

    assert asked == ["ledger", "ledger"]
    assert_all_closed()


def test_a_finding_stays_open_while_its_repair_is_on_the_way(partner):
    placement = delivered()
    ads_of(placement).delete()
    partner.script = rejecting(lambda item: rejected(item, "busy", retryable=True))

    said = reconcile("--repair")
    assert (said["repaired"], "Not mended yet" in said["warnings"][0]) == (0, True)
    assert found("--repair") == [("missing", str(placement.pk))]
    assert items_of(placement).count() == 2
    partner.behave()
    let_time_pass()
    assert_all_closed()


def test_an_item_in_flight_is_a_finding_only_after_a_day():
    placement = placement_on_loop()
    assert found() == []

    items_of(placement).update(created_at=timezone.now() - timedelta(hours=25))

    assert found() == [("never_confirmed", str(placement.pk))]
    assert_all_closed()


def test_an_ad_that_outlived_its_takedown_takes_a_person(client, owner):
    placement = delivered()
    ad = ads_of(placement).first()
    edit(placement.creative, status="revoked", review_reason="A sample reason.")
    drain()
    ad.save()

    assert found("--repair") == [("extra", str(placement.pk))]
    drain()
    assert ads_of(placement).count() == 1
    client.force_login(owner)
    confirm_removal(client, ask_to_remove(client))
    assert_all_closed()


def test_an_extra_ad_that_stops_deliveries_can_be_removed(client, owner):
    placement = delivered()
    copy_to_another_school(placement)
    edit(placement, seconds=8)
    drain()

    assert [kind for kind, _key in found()] == ["dead_item", "extra"]
    client.force_login(owner)
    confirm_removal(client, ask_to_remove(client))
    assert_all_closed()
    assert seconds_shown(placement) == {8}


def test_only_the_rows_that_a_person_saw_are_removed(client, owner):
    placement = delivered()
    seen = copy_to_another_school(placement)
    reconcile()
    client.force_login(owner)
    page = ask_to_remove(client)
    copy_to_another_school(placement)

    answer = confirm_removal(client, page)
    drain()

    assert [row["ad"].v2_school_id for row in page.context["ads"]] == [seen.school_id]
    assert seen.school.name in page.text
    assert "changed since they were shown" in answer.text
    assert ads_of(placement).count() == 5


@pytest.mark.parametrize("permission", ["view_finding", "repair_finding"])
def test_removing_takes_its_own_permission(client, owner, permission):
    placement = delivered()
    copy_to_another_school(placement)
    reconcile()
    client.force_login(owner)
    page = ask_to_remove(client)
    client.force_login(UserFactory(permissions=["delivery.view_finding", f"delivery.{permission}"]))

    confirm_removal(client, page)
    drain()

    assert ads_of(placement).count() == 4
