"""A renewal keeps following what it was copied from."""

from datetime import date, timedelta
from importlib import import_module

import pytest
from django.db import connection, transaction
from django.utils import timezone

from portal.models import Contract, Placement, Swap, Veto
from portal.sales.placements import cancel_expired_holds
from portal.sales.swaps import plan_swap
from tests.helpers.delivering import edit
from tests.helpers.factories import (
    ContractFactory,
    CreativeFactory,
    PlacementFactory,
    placement_on_loop,
)
from tests.helpers.pages import (
    choose,
    confirm,
    form_values,
    messages_of,
    run_action,
    submit,
    url_of,
)

pytestmark = pytest.mark.django_db(transaction=True)

TODAY = timezone.localdate()
LAST_DAY = date(TODAY.year + 2, 3, 31)
LATER = LAST_DAY - timedelta(days=30)


@pytest.fixture
def running():
    return placement_on_loop(contract=ContractFactory(ends_on=LAST_DAY))


def renewed(client, placement):
    submit(client, url_of(placement.contract, "renew"))
    return Placement.objects.get(renews=placement)


def planned(placement, **fields):
    creative = CreativeFactory(advertiser=placement.contract.advertiser, **fields)
    plan_swap(Placement.objects.filter(pk=placement.pk), creative=creative, day=LATER, by=None)
    return creative


def lapse(placement):
    edit(placement, held_until=TODAY - timedelta(days=1))
    cancel_expired_holds(today=TODAY)


def test_a_veto_reaches_the_renewal_and_lifting_it_does_too(admin_client, running):
    copy, school = renewed(admin_client, running), running.primary_school

    page = submit(
        admin_client, url_of(Veto, "add"), placement=running.pk, school=school.pk, reason="見本"
    )
    assert copy.code in messages_of(page)[0]
    assert not copy.bookings.live().filter(school=school).exists()

    admin_client.post(url_of(running.vetoes.get(), "delete"), {"post": "yes"})
    assert copy.bookings.live().filter(school=school).exists()


@pytest.mark.parametrize("also", [True, False])
def test_a_swap_is_offered_for_the_renewal(admin_client, running, also):
    copy, new = (
        renewed(admin_client, running),
        CreativeFactory(advertiser=running.contract.advertiser),
    )

    asked = choose(admin_client, "swap_creative", [running])
    assert copy.code in asked.context["form"]["in_renewals"].label
    confirm(admin_client, asked, creative=new.pk, **{} if also else {"in_renewals": ""})

    copy.refresh_from_db()
    assert (copy.creative == new) is also
    assert ("does not carry this ad on" in admin_client.get(url_of(running)).text) is not also


def test_a_creative_changed_in_the_form_warns_of_the_renewal(admin_client, running):
    copy, new = (
        renewed(admin_client, running),
        CreativeFactory(advertiser=running.contract.advertiser),
    )
    page = submit(admin_client, url_of(running), creative=new.pk)
    assert f"old creative: {copy.code}" in messages_of(page)[0]


def test_a_rejected_swap_is_not_carried_on_and_the_approved_ad_is_named(admin_client, running):
    edit(planned(running, status="submitted"), status="rejected", review_reason="見本")

    assert running.creative.title in admin_client.get(url_of(running.contract, "renew")).text
    copy = renewed(admin_client, running)

    assert (copy.creative, copy.swaps.count()) == (running.creative, 0)


def test_a_swap_that_is_still_in_review_goes_with_the_renewal(admin_client, running):
    creative = planned(running, status="submitted")
    copy = renewed(admin_client, running)
    assert (copy.creative, copy.swaps.get().creative) == (running.creative, creative)

    run_action(admin_client, "cancel_swaps", [running])
    assert not Swap.objects.exists()


def test_a_contract_and_its_renewal_cannot_be_made_to_overlap(admin_client, running):
    renewal = renewed(admin_client, running).contract

    longer = submit(admin_client, url_of(running.contract), ends_on=LAST_DAY + timedelta(days=30))
    earlier = submit(admin_client, url_of(renewal), starts_on=LATER, **{"fees-0-starts_on": LATER})

    assert all("would be billed twice" in page.text for page in (longer, earlier))
    assert Contract.objects.get(pk=running.contract_id).ends_on == LAST_DAY


def test_activating_after_the_holds_lapsed_says_so_and_offers_to_book_again(admin_client, running):
    copy = renewed(admin_client, running)
    lapse(copy)

    by_form = submit(admin_client, url_of(copy.contract), status="active")
    by_button = run_action(admin_client, "activate", [copy.contract])
    assert "so nothing is booked" in by_form.text
    assert [each.label for each in by_form.context["next_step"].buttons] == ["Book again"]
    assert "Book them again first" in messages_of(by_button)[1]

    run_action(admin_client, "book_again", [copy.contract])
    run_action(admin_client, "activate", [copy.contract])

    assert Placement.objects.on_air().contains(copy)


def test_an_active_contract_whose_holds_lapse_is_put_before_sales(role_client):
    held = PlacementFactory(status="held")
    lapse(held)
    tasks = role_client("sales").get("/admin/").context["home"]["tasks"]
    assert [(task.label, task.count) for task in tasks] == [
        ("Active contracts with nothing booked", 1)
    ]


def test_ending_early_shows_the_swap_that_it_cancels_before_and_after(admin_client, running):
    creative, end = planned(running), url_of(running.contract, "end")
    preview = submit(admin_client, end, last_day=LATER - timedelta(days=1))
    assert creative.title in preview.text

    admin_client.post(end, form_values(preview) | {"seen": preview.context["ending"].fingerprint})

    for record in (running, running.contract):
        entries = admin_client.get(url_of(record, "history")).context["entries"]
        (removal,) = (each for each in entries if each.what == "Removed planned swap")
        assert creative.title in [change.before for change in removal.changes]


def test_correcting_a_contracts_advertiser_says_how_and_that_works(admin_client, running):
    right = CreativeFactory()
    contract = url_of(running.contract)
    assert (
        "first empty the creative"
        in submit(admin_client, contract, advertiser=right.advertiser_id).text
    )

    submit(admin_client, url_of(running), creative="")
    submit(admin_client, contract, advertiser=right.advertiser_id)
    submit(admin_client, url_of(running), creative=right.pk)

    assert Placement.objects.on_air().get().creative == right


def test_the_upgrade_ties_earlier_renewals_to_their_originals_where_only_one_fits(
    admin_client, running
):
    PlacementFactory.create_batch(
        2, contract=running.contract, primary_school=running.primary_school
    )
    copy = renewed(admin_client, running)
    Placement.objects.update(renews=None)

    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(import_module("portal.migrations.0008_link_renewed_placements").LINK)

    assert list(Placement.objects.exclude(renews=None).values_list("pk", "renews")) == [
        (copy.pk, running.pk)
    ]


def test_a_cancelled_swap_does_not_live_on_in_the_renewal(admin_client, running):
    planned(running)
    copy = renewed(admin_client, running)

    assert copy.code in messages_of(run_action(admin_client, "cancel_swaps", [running]))[1]
    assert Placement.objects.get(pk=copy.pk).creative == running.creative


def test_an_ad_chosen_for_the_renewal_is_not_swapped_unasked(admin_client, running):
    chosen, new = CreativeFactory.create_batch(2, advertiser=running.contract.advertiser)
    copy = renewed(admin_client, running)
    edit(copy, creative=chosen)
    run_action(admin_client, "swap_creative", [running], creative=new.pk)
    assert Placement.objects.get(pk=copy.pk).creative == chosen


def test_a_lapsed_extra_is_not_what_a_running_contract_waits_for(admin_client, running):
    lapse(PlacementFactory(contract=running.contract, status="held"))
    assert admin_client.get(url_of(running.contract)).context["next_step"] is None


def test_correcting_the_advertiser_names_the_renewal_that_keeps_the_old_one(admin_client, running):
    renewal = renewed(admin_client, running).contract
    edit(running, creative=None)
    page = submit(
        admin_client, url_of(running.contract), advertiser=CreativeFactory().advertiser_id
    )
    assert renewal.code in messages_of(page)[0]
