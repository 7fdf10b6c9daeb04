from datetime import timedelta
from uuid import uuid4

import pytest
from django.urls import reverse
from django.utils import timezone

from portal.booking import rebooking
from portal.models import School, Veto
from portal.sales.takedowns import listing_takedowns
from tests.helpers import factories
from tests.helpers.pages import choose, form_values, messages_of, run_action, submit, url_of

pytestmark = pytest.mark.django_db


@pytest.fixture
def placement():
    return factories.placement_on_loop()


def save(client, url, **typed):
    """Unlike `submit`, it agrees to nothing."""
    return client.post(url, form_values(client.get(url)) | typed, follow=True)


def coming_down(page):
    return len(page.context["takedown"].ads) if "takedown" in page.context else 0


def test_each_kind_of_edit_says_how_many_ads_come_down_and_saves_nothing(admin_client, placement):
    school, today = placement.primary_school, timezone.localdate()
    edits = [
        (placement, {"status": "cancelled"}, 3),
        (placement, {"creative": ""}, 3),
        (placement, {"loop": ""}, 2),
        (placement, {"ends_on": today - timedelta(1)}, 3),
        (placement, {"starts_on": today + timedelta(1)}, 3),
        (placement.contract, {"status": "ended"}, 3),
        (placement.contract.advertiser, {"status": "paused"}, 3),
        (placement.loop, {"take_out": [placement.loop.schools.last().pk]}, 1),
        (school, {"closed_on": today}, 1),
    ]
    for record, typed, count in edits:
        page = save(admin_client, url_of(record), **typed)
        assert coming_down(page) == count, typed
        assert messages_of(page) == []
    assert school.name in page.text
    assert placement.bookings.live().count() == placement.bookings.count() == 3


def test_edits_that_take_nothing_down_are_saved_at_once(admin_client, placement):
    held = factories.PlacementFactory(status="held")
    for record, typed in [
        (placement, {"seconds": 5}),
        (placement.primary_school, {"signage_id": uuid4()}),
        (held, {"status": "cancelled"}),
    ]:
        assert save(admin_client, url_of(record), **typed).redirect_chain, typed


def test_agreement_covers_only_the_ads_that_were_shown(admin_client, placement):
    url = url_of(placement)
    token = save(admin_client, url, status="cancelled").context["takedown"].token
    with rebooking():
        placement.loop.schools.add(factories.SchoolFactory())

    again = save(admin_client, url, status="cancelled", _takedown_agreed=token)
    assert coming_down(again) == 4

    save(admin_client, url, status="cancelled", _takedown_agreed=again.context["takedown"].token)
    assert not placement.bookings.live().exists()


def test_closing_schools_asks_first_and_skips_the_closed(admin_client, placement):
    schools = [placement.primary_school, factories.SchoolFactory(listed_as_closed=True)]
    page = choose(admin_client, "close", schools)

    asked = admin_client.post(page.wsgi_request.get_full_path(), form_values(page))
    assert "Ads that will come down: 1. Schools affected: 1." in asked.text
    assert f"{placement.contract.advertiser.name} <strong>{placement.code}<" in asked.text
    assert placement.bookings.live().count() == 3

    said = messages_of(run_action(admin_client, "close", schools))
    assert "Done: 1. Skipped: 1." in said
    assert any(each.endswith(f"lose a school at the same price: {placement}") for each in said)
    assert placement.bookings.live().count() == 2
    assert "The school has closed" in admin_client.get(url_of(placement)).text


@pytest.mark.parametrize("action", ["pause", "revoke"])
def test_pausing_and_revoking_ask_first(admin_client, placement, action):
    record = placement.creative if action == "revoke" else placement.contract.advertiser
    page = choose(admin_client, action, [record])

    asked = admin_client.post(page.wsgi_request.path, form_values(page) | {"reason": "見本"})

    assert coming_down(asked) == 3
    assert "Take these ads down" in asked.text
    assert type(record).objects.get(pk=record.pk).status == record.status


def test_a_school_bans_a_category_and_keeps_a_holiday_on_its_page(role_client):
    category = factories.CategoryFactory()
    placement = factories.placement_on_loop(contract__advertiser__category=category)
    school, client = placement.primary_school, role_client("sales")
    ban = {"bans-TOTAL_FORMS": 1, "bans-0-category": category.pk}
    holiday = {"TOTAL_FORMS": 1, "0-starts_on": "2027-07-21", "0-ends_on": "2027-08-31"}

    submit(client, url_of(school), **ban, **{f"closed_periods-{k}": v for k, v in holiday.items()})

    assert placement.bookings.get(school=school).withdrawn_because == "category_banned"
    assert school.closed_periods.count() == 1
    assert category.name in client.get(url_of(school, "history")).text


def test_a_veto_by_a_school_that_the_placement_does_not_reach_is_refused(admin_client, placement):
    typed = {"placement": placement.pk, "school": factories.SchoolFactory().pk, "reason": "見本"}
    assert "nor in its loop" in submit(admin_client, url_of(Veto, "add"), **typed).text
    assert not Veto.objects.exists()


def test_lists_and_pickers_start_on_our_own_schools(admin_client):
    def listed(**query):
        return set(admin_client.get(url_of(School), query).context["cl"].result_list)

    def offered(term):
        field = {"app_label": "portal", "model_name": "placement", "field_name": "primary_school"}
        answer = admin_client.get(reverse("admin:autocomplete"), {**field, "term": term})
        return {School.objects.get(pk=each["id"]) for each in answer.json()["results"]}

    other, looped, primary = factories.SchoolFactory.create_batch(3, signage_id=None)
    assert listed() == offered("") == {other, looped, primary}

    factories.LoopFactory(schools=[looped])
    factories.PlacementFactory(primary_school=primary)
    ours = {looped, primary, factories.SchoolFactory()}
    assert listed() == listed(q="見本") == offered("") == offered("見本") == ours
    assert listed(q=other.code) == offered(other.code) == {other}
    assert listed(scope="all") == {*ours, other}


def test_a_change_lists_only_the_ads_that_it_took_down_itself(placement):
    first, second, _third = placement.loop.schools.all()
    with rebooking():
        Veto.objects.create(placement=placement, school=first, reason="見本")

    with listing_takedowns() as outer, listing_takedowns() as inner, rebooking():
        Veto.objects.create(placement=placement, school=second, reason="見本")

    assert outer == inner == [(placement.code, second.code, second.name)]
