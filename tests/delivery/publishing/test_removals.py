"""Whatever stops the rest of an item, its removals arrive, and home is loud until they have."""

from datetime import timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.utils import timezone

from delivery import protocol
from delivery.models import Confirmation, OutboxItem, Publication
from delivery.outbox.replay import discard, replay
from delivery.protocol import site_id_for
from delivery.publishing.standing import late_removals
from delivery.receiver.models import AdvertiserRecord, PlacementRecord
from portal import review
from portal.booking import rebooking
from portal.db_errors import classify
from portal.models import Advertiser, Creative, LoopSchool, School, Veto
from portal.models.placements import MOST_SCHOOLS
from portal.sales.placements import pause_advertisers, resume_advertisers
from tests.helpers.delivering import drain, edit, ids_of, items_of, let_time_pass, shown_at
from tests.helpers.factories import CreativeFactory, SchoolFactory, placement_on_loop
from tests.helpers.monitoring_faults import failing
from tests.helpers.pages import messages_of, run_action, url_of
from tests.helpers.partner import HANG_UP, Reply, receive, rejected, rejecting
from tests.helpers.reconciling import ads_of, copy_to_another_school, delivered, reconcile

pytestmark = pytest.mark.django_db(transaction=True)


def schools_of(placement):
    return list(placement.loop.schools.order_by("pk"))


def veto(placement):
    with rebooking():
        Veto.objects.create(placement=placement, school=schools_of(placement)[1], reason="見本")


def revoke(placement):
    review.revoke([placement.creative], by=None, reason="見本")


def cancel(placement):
    with rebooking():
        edit(placement, status="cancelled")


def pause(placement):
    pause_advertisers(Advertiser.objects.filter(pk=placement.contract.advertiser_id))


def add_unknown_school(placement):
    school = SchoolFactory(signage_id=None)
    edit(school, signage_id=site_id_for("never registered"))
    with rebooking():
        placement.loop.schools.add(school)


def get_ahead(lead):
    return lambda _placement: PlacementRecord.objects.update(revision=F("revision") + lead)


def playing_at(placement):
    ads = ads_of(placement).filter(portal_placement__contract__advertiser__status="active")
    return set(ads.values_list("school", flat=True))


def dead_reasons(placement):
    return set(items_of(placement).dead().values_list("reason", flat=True))


OBSTACLES = {
    "a stray copy": copy_to_another_school,
    "an unknown school": add_unknown_school,
    "the same revision": get_ahead(1),
    "a later revision": get_ahead(5),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
@pytest.mark.parametrize("removal", [veto, revoke, cancel, pause])
def test_a_removal_arrives_past_any_obstacle(removal, obstacle):
    placement = delivered()
    first, second, third = schools = schools_of(placement)
    OBSTACLES[obstacle](placement)
    drain()

    removal(placement)
    drain()

    assert playing_at(placement) & ids_of(schools) == (
        ids_of([first, third]) if removal is veto else set()
    )
    assert second.signage_id not in playing_at(placement)


def test_a_stray_copy_is_left_to_a_person_and_named_on_home(role_client):
    placement = delivered()
    stray = copy_to_another_school(placement)

    revoke(placement)
    drain()

    assert shown_at(placement) == {stray.school_id}
    assert dead_reasons(placement) == {"incomplete_targets"}
    home = role_client("review").get("/admin/").text
    assert f"This ad is still on screens at {stray.school.name}." in home
    assert "All clear" not in home


def test_the_rest_is_not_sent_with_the_removals_and_goes_once_it_is_mended():
    placement = delivered()
    stray = copy_to_another_school(placement)
    edit(placement, seconds=9)
    veto(placement)
    drain()
    assert set(ads_of(placement).values_list("duration_sec", flat=True)) == {7}
    assert late_removals(today=timezone.localdate()) == []

    ads_of(placement).filter(school=stray.school).delete()
    replay(items_of(placement).dead().values_list("pk", flat=True), by=None)
    drain()

    assert list(ads_of(placement).values_list("duration_sec", flat=True)) == [9, 9]
    assert not OutboxItem.objects.unfinished().exists()


@pytest.mark.parametrize(
    ("status", "reason"), [(413, "http_413"), (500, "http_500"), (0, "no_connection")]
)
def test_a_removal_arrives_when_the_whole_request_is_refused(partner, status, reason):
    placement = delivered()

    def two_ads_at_most(batch):
        sizes = [len(item["delivery"]["ads"]) for item in batch["items"]]
        return (
            (Reply(status) if status else HANG_UP) if max(sizes, default=0) > 2 else receive(batch)
        )

    partner.script = two_ads_at_most
    with rebooking():
        placement.loop.schools.add(*SchoolFactory.create_batch(2))
    veto(placement)
    drain()

    assert len(shown_at(placement)) == 2
    assert items_of(placement).last().reason == reason


def test_a_rest_that_failed_for_the_moment_follows_by_itself(partner):
    placement = delivered()
    refusals = iter([True])
    partner.script = rejecting(
        lambda item: next(refusals, None) and rejected(item, "busy", retryable=True)
    )
    edit(placement, seconds=9)
    veto(placement)
    drain()
    assert list(ads_of(placement).values_list("duration_sec", flat=True)) == [7, 7]

    let_time_pass()
    drain()

    assert list(ads_of(placement).values_list("duration_sec", flat=True)) == [9, 9]
    assert not OutboxItem.objects.unfinished().exists()


def test_an_earlier_end_arrives_though_the_rest_is_stopped():
    placement = delivered()
    add_unknown_school(placement)
    last_day = placement.starts_on + timedelta(days=3)

    edit(placement, ends_on=last_day)
    drain()

    ends = {timezone.localdate(ad.ends_at) for ad in ads_of(placement)}
    assert (ends, dead_reasons(placement)) == ({last_day + timedelta(1)}, {"unknown_school"})


def test_a_revoked_creative_comes_down_though_its_replacement_is_stopped():
    placement = delivered()
    add_unknown_school(placement)

    revoke(placement)
    edit(placement, creative=CreativeFactory(advertiser=placement.contract.advertiser))
    drain()

    assert shown_at(placement) == set()


def go_back_to_backup(placement):
    """Our side as it was before the last edit, which the receiver keeps."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL session_replication_role = replica"
        )
        cursor.execute("UPDATE portal_placement SET seconds = 7")
        Publication.objects.update(revision=1, raised_in=0)
        Confirmation.objects.update(revision=1)
        items_of(placement).filter(revision=2).delete()
        cursor.execute("SET LOCAL session_replication_role = origin; SET CONSTRAINTS ALL DEFERRED")


@pytest.fixture
def restored(transactional_db):
    placement = delivered()
    edit(placement, seconds=9)
    drain()
    with transaction.atomic():
        go_back_to_backup(placement)
    return placement


def test_a_cancellation_after_a_restore_is_not_taken_for_a_duplicate(restored):
    cancel(restored)
    drain()
    assert shown_at(restored) == set()


def test_an_edit_after_a_restore_stops_for_a_person_and_is_not_called_sent(restored):
    edit(restored, seconds=5)
    drain()
    assert dead_reasons(restored) == {"receiver_ahead"}


def test_a_pause_that_the_receiver_ignores_takes_the_ads_down_until_it_is_overruled():
    placement = delivered()
    AdvertiserRecord.objects.update(version=2**52)

    pause(placement)
    drain()
    assert (shown_at(placement), dead_reasons(placement)) == (set(), {"advertiser_ahead"})

    replay([items_of(placement).dead().get().pk], by=None)
    drain()
    assert (AdvertiserRecord.objects.get().status, len(shown_at(placement))) == ("paused", 3)
    resume_advertisers(Advertiser.objects.all())
    drain()
    assert len(playing_at(placement)) == 3


def test_home_says_where_an_ad_still_is_until_its_removal_arrives(partner, role_client):
    placement = delivered()
    reviewer = role_client("review")
    partner.script = lambda batch: HANG_UP

    said = messages_of(run_action(reviewer, "revoke", [Creative.objects.get()], reason="見本"))
    drain()

    assert "being taken down" in " ".join(said)
    names = ", ".join(sorted(school.name for school in schools_of(placement)))
    assert f"This ad is still on screens at {names}." in reviewer.get("/admin/").text
    partner.behave()
    let_time_pass()
    drain()
    assert "still on screens" not in reviewer.get("/admin/").text


def test_a_discarded_takedown_is_still_shown():
    placement = delivered()
    veto(placement)
    discard([items_of(placement).last().pk], by=None, reason="By mistake")
    assert failing()["ads_still_shown"] == 1


def test_an_ad_that_never_arrived_or_ran_out_by_itself_raises_no_alarm(time_machine):
    ran_out = delivered(ends_on=timezone.localdate() + timedelta(days=1))
    never_sent = placement_on_loop()
    time_machine.move_to(timezone.now() + timedelta(days=3))

    cancel(ran_out)
    cancel(never_sent)

    assert "ads_still_shown" not in failing()


def test_a_loop_cannot_grow_past_what_one_item_holds():
    placement = delivered()
    schools = School.objects.bulk_create(
        School(code=f"Z9{number:011}", name="見本", prefecture=13)
        for number in range(MOST_SCHOOLS - 2)
    )

    with pytest.raises(IntegrityError) as raised, rebooking():
        LoopSchool.objects.bulk_create(LoopSchool(loop=placement.loop, school=s) for s in schools)

    assert f"{placement.code} would be at over 5,000 schools" in classify(raised.value).message
    assert MOST_SCHOOLS == protocol.MAX_ADS


def swap(placement):
    edit(placement, creative=CreativeFactory(advertiser=placement.contract.advertiser))


def test_a_creative_that_is_revoked_after_a_stopped_swap_comes_down():
    placement = delivered()
    add_unknown_school(placement)
    swap(placement)
    drain()

    revoke(placement)
    assert failing()["ads_still_shown"] == 1
    drain()

    assert (shown_at(placement), "ads_still_shown" in failing()) == (set(), False)


def test_a_swap_does_not_hide_a_revoked_creative_that_still_plays():
    placement = delivered()
    revoke(placement)
    swap(placement)
    assert failing()["ads_still_shown"] == 1


def test_a_later_start_is_a_takedown_too():
    placement = delivered()
    add_unknown_school(placement)
    first_day = timezone.localdate() + timedelta(days=30)

    edit(placement, starts_on=first_day)
    assert failing()["ads_still_shown"] == 1
    drain()

    assert {timezone.localdate(ad.starts_at) for ad in ads_of(placement)} == {first_day}
    assert "ads_still_shown" not in failing()


def test_a_removal_that_was_undone_meanwhile_is_not_sent(partner):
    placement = delivered()
    veto(placement)

    def slow_failure(batch):
        partner.behave()
        with rebooking():
            Veto.objects.all().delete()
        drain()
        return Reply(504)

    partner.script = slow_failure
    drain()

    assert len(shown_at(placement)) == 3


def test_an_accepted_pause_is_no_alarm_while_only_the_ledger_is_down(partner):
    placement = delivered()
    partner.other = lambda *request: Reply(500)
    pause(placement)
    drain()
    assert (playing_at(placement), "ads_still_shown" in failing()) == (set(), False)


def test_a_takedown_shares_no_request_with_ordinary_changes(partner):
    ordinary, urgent = delivered(), delivered()
    partner.batches.clear()
    edit(ordinary, seconds=9)
    revoke(urgent)
    drain()
    sent = [[item["placement_id"] for item in batch["items"]] for batch in partner.batches]
    assert sent == [[str(urgent.pk)], [str(ordinary.pk)]]


def test_after_an_early_end_home_names_only_the_stray_copy_that_runs_on():
    placement = delivered()
    stray = copy_to_another_school(placement)
    edit(placement, ends_on=timezone.localdate() - timedelta(days=1))
    drain()
    [late] = late_removals(today=timezone.localdate())
    assert late.schools == [stray.school.name]


@pytest.mark.parametrize("removal", [revoke, veto, pause])
def test_an_ad_that_a_reconciliation_finds_back_on_screens_is_shown_again(removal, admin_client):
    placement = delivered()
    ads = list(ads_of(placement))
    removal(placement)
    drain()
    for ad in ads:
        ad.save()
    AdvertiserRecord.objects.update(status="active")

    reconcile()

    assert failing()["ads_still_shown"] == 1
    assert placement.code in admin_client.get("/admin/portal/placement/?on_air=still").text
    assert "still on screens at" in admin_client.get(url_of(placement)).text
