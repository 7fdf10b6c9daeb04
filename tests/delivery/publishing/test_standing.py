"""A placement stands only as well as the evidence shows, on every page alike."""

from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from delivery.outbox.explain import explain
from delivery.publishing.connect import connect_schools
from delivery.publishing.standing import note_plays
from delivery.receiver.models import Ad, ContractSchool, PlacementSchool, Screen, Site
from portal.booking import rebooking
from portal.models import CategoryBan, Placement, School
from portal.sales.deadlines import showing
from portal.sales.standing import STUCK, Standing, with_standing
from tests.helpers.delivering import drain, edit, items_of, let_time_pass, shown_at
from tests.helpers.factories import (
    CategoryFactory,
    PlacementFactory,
    SchoolFactory,
    placement_on_loop,
)
from tests.helpers.pages import url_of
from tests.helpers.partner import HANG_UP, Reply
from tests.helpers.play_counts import played
from tests.helpers.reconciling import ads_of, delivered, reconcile

pytestmark = pytest.mark.django_db(transaction=True)


def standings(placement):
    """Asking for only some must find the same bookings."""
    read = partial(with_standing, placement.bookings.all(), today=timezone.localdate())
    found = sorted(read().values_list("standing", flat=True))
    for only in ({*found}, STUCK, {Standing.STILL_SHOWN}):
        narrowed = read(only=only).values_list("standing", flat=True)
        assert sorted(narrowed) == [each for each in found if each in only]
    return found


def lose(school):
    for model in (Ad, ContractSchool, PlacementSchool):
        model.objects.filter(school=school.signage_id).delete()
    Site.objects.filter(pk=school.signage_id).delete()


def test_an_ad_is_on_its_way_then_at_the_receiver_then_seen_playing(time_machine):
    placement, today = PlacementFactory(), timezone.localdate()
    assert standings(placement) == ["on_its_way"]
    drain()
    assert standings(placement) == ["at_receiver"]

    played(placement.pk, placement.primary_school.signage_id, today, 5)
    note_plays(today=today)
    assert standings(placement) == ["playing"]

    time_machine.move_to(timezone.now() + timedelta(days=8))
    assert standings(placement) == ["at_receiver"]


def test_a_placement_is_showing_while_any_of_its_schools_shows_it():
    first, second = SchoolFactory(asks_first=True), SchoolFactory()
    placement = placement_on_loop([first, second])
    drain()
    assert standings(placement) == ["at_receiver", "unanswered"]
    assert list(showing(today=timezone.localdate())) == [placement]


def test_neither_a_stopped_placement_nor_one_that_every_school_bans_is_green(admin_client):
    stopped = PlacementFactory()
    lose(stopped.primary_school)
    banned = PlacementFactory(contract__advertiser__category=CategoryFactory())
    with rebooking():
        category = banned.contract.advertiser.category
        CategoryBan.objects.create(school=banned.primary_school, category=category)
    drain()

    page = admin_client.get(url_of(Placement)).text

    assert 'badge-bad">Delivery stopped<' in page
    assert 'badge-warning">At no school<' in page
    assert not showing(today=timezone.localdate()).exists()
    assert "Delivery stopped" in admin_client.get(url_of(stopped.contract)).text


def test_first_steps_and_figures_agree_while_no_school_is_connected(admin_client):
    PlacementFactory(primary_school=SchoolFactory(signage_id=None))
    drain()

    home = admin_client.get("/admin/").context["home"]

    assert "Give the schools their seconds for sale" in [
        s.label for s in home["steps"] if not s.done
    ]
    assert [figure.value for figure in home["figures"][:2]] == ["0", "0"]


def test_an_ad_that_a_reconciliation_finds_missing_is_no_longer_called_there():
    placement = delivered()
    ads_of(placement).first().delete()

    reconcile()
    assert standings(placement) == ["at_receiver", "at_receiver", "missing"]

    reconcile("--repair")
    assert standings(placement) == ["at_receiver"] * 3


def test_connecting_a_lost_school_brings_back_all_its_ads(admin_client):
    school = SchoolFactory()
    placements = PlacementFactory.create_batch(6, primary_school=school)
    drain()
    lose(school)
    edit(placements[0], seconds=8)
    drain()
    assert "Refused as unknown" in admin_client.get(url_of(School)).text
    assert admin_client.get("/admin/").context["home"]["figures"][1].value == "0"

    assert connect_schools([school]).sent_again == 6

    assert "Refused as unknown" not in admin_client.get(url_of(School)).text
    drain()
    assert [shown_at(each) for each in placements] == [{school.signage_id}] * 6
    assert connect_schools([school]).sent_again == 0


def test_a_waiting_item_gives_the_destinations_present_trouble_and_no_replay(partner):
    placement = PlacementFactory()
    said = []
    for answer in (HANG_UP, Reply(401), Reply(503)):
        partner.script = lambda batch, answer=answer: answer
        let_time_pass()
        drain()
        [item] = explain(items_of(placement))
        said.append((item.reason, "replay" in item.next_step.lower()))

    assert said == [("no_connection", False), ("http_401", False), ("http_503", False)]


def test_with_another_receiver_screens_are_said_to_be_managed_there(admin_client, settings):
    settings.SIGNAGE_URL = "http://127.0.0.1:9"
    for url in ("/admin/", url_of(Screen)):
        assert "managed on that host" in admin_client.get(url).text
    assert admin_client.get(url_of(Screen, "add")).status_code == 403


def test_an_ad_that_was_changed_at_the_receiver_is_not_green_until_it_is_mended():
    placement = delivered()
    ads_of(placement).update(title="別の広告")
    reconcile()
    assert standings(placement) == ["different"] * 3
    reconcile("--repair")
    assert standings(placement) == ["at_receiver"] * 3
