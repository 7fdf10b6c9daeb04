from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from billing.models import Quote
from delivery.models import OutboxItem
from delivery.outbox.destinations import paused
from portal.booking import rebooking
from portal.models import Contract
from tests.helpers.billing_factories import billable_contract
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import (
    AdvertiserFactory,
    ContractFactory,
    PlacementFactory,
    SchoolFactory,
    placement_on_loop,
)
from tests.helpers.pages import form_values, messages_of, run_action, submit, url_of
from tests.helpers.papers import text_of
from tests.helpers.partner import Reply
from tests.helpers.play_counts import played
from tests.helpers.selling import SALE, day, next_year, post_sale, quoted

pytestmark = pytest.mark.django_db(transaction=True)

FIRST = next_year()["starts_on"]
LAST = date(FIRST.year, 3, 31)
THIS_YEAR = {"starts_on": FIRST.replace(year=FIRST.year - 1), "ends_on": LAST}
PAGE = reverse("admin:billing_quote_renewals", query={"first": str(LAST), "last": str(LAST)})


@pytest.fixture
def sales(role_client):
    return role_client("sales")


def running(*, school=None, total_yen=None, **fields):
    contract = billable_contract(**THIS_YEAR | fields)
    PlacementFactory(contract=contract, primary_school=school or SchoolFactory(), seconds=15)
    if total_yen:
        with rebooking():
            contract.fees.all().delete()
            edit(contract, total_yen=total_yen)
    return contract


def agree_to(client, preview):
    return client.post(PAGE, form_values(preview) | {"seen": preview.context["seen"]}, follow=True)


def offer(client, **typed):
    return agree_to(client, submit(client, PAGE, **{"with_report": ""} | typed))


def totals(client):
    return {str(answer): (count, yen) for answer, count, yen in client.get(PAGE).context["totals"]}


def test_all_are_offered_at_the_new_price_and_held_until_the_chosen_day(sales, smtp):
    monthly, yearly = running(), running(total_yen=500_000)

    offer(sales, percent="５％", valid_until=day(60))
    drain()

    assert Contract.objects.get(renews=monthly).fees.get().monthly_yen == 31_500
    renewal = Contract.objects.get(renews=yearly)
    assert (renewal.total_yen, renewal.status, renewal.starts_on) == (525_000, "draft", FIRST)
    assert renewal.placements.get().held_until == renewal.quotes.get().valid_until == day(60)
    mailed = {mail["To"] for mail in smtp.messages}
    assert mailed == {each.advertiser.billing_email for each in (monthly, yearly)}


def test_half_a_year_can_be_offered_for_a_whole_one_in_proportion(sales):
    half = running(starts_on=THIS_YEAR["starts_on"].replace(month=10), total_yen=250_000)
    offer(sales, ends_on=next_year()["ends_on"])
    assert Contract.objects.get(renews=half).total_yen == 500_000


def test_one_that_cannot_be_renewed_is_named_and_stops_no_other(sales):
    full = SchoolFactory(rotation_seconds=15)
    blocked, unbooked, fine = running(school=full), billable_contract(**THIS_YEAR), running()
    newcomer = PlacementFactory(contract=ContractFactory(**next_year()), primary_school=full)

    said = " ".join(messages_of(offer(sales)))

    assert "Done: 1. Skipped: 2." in said
    assert all(each.code in said for each in (blocked, unbooked, newcomer))
    assert [each.renews for each in Contract.objects.exclude(renews=None)] == [fine]


def test_offered_twice_each_has_one_renewal(sales):
    running()
    previews = [submit(sales, PAGE), submit(sales, PAGE)]
    _first, second = (agree_to(sales, each) for each in previews)

    assert "already been renewed" in second.text
    assert Quote.objects.count() == 1


def test_a_price_that_changed_after_the_preview_is_shown_again(sales):
    contract = running(total_yen=500_000)
    preview = submit(sales, PAGE)
    edit(contract, total_yen=600_000)

    assert "has changed since" in agree_to(sales, preview).text
    assert not Quote.objects.exists()


def test_only_the_ticked_are_offered_and_one_that_left_is_not_ticked_unasked(sales):
    stays, paused = running(), running()
    edit(paused.advertiser, status="paused")
    offer(sales)
    assert Quote.objects.get().contract.renews == stays
    assert "Tick at least one" in submit(sales, PAGE).text


def test_the_preview_warns_of_schools_whose_agreement_ends_first(sales):
    school = SchoolFactory(agreement_ends_on=LAST)
    running(school=school)
    preview = submit(sales, PAGE)
    assert preview.context["stopping"] == [school.name]
    assert "booked at no school" in messages_of(agree_to(sales, preview))[1]


def test_the_page_shows_who_agreed_declined_or_is_silent_with_the_yen(sales):
    for _each in range(4):
        running()
    offer(sales, percent=10)
    running()
    quotes = list(Quote.objects.all())
    run_action(sales, "accept", quotes[:2])
    run_action(sales, "decline", quotes[2:3], reason="予算の都合")

    assert totals(sales) == {
        "not_offered": (1, 360_000),
        "unanswered": (1, 396_000),
        "agreed": (2, 792_000),
        "declined": (1, 396_000),
    }
    assert "予算の都合" in sales.get(PAGE).text


def test_the_page_takes_the_same_queries_for_any_number(sales, django_assert_num_queries):
    running()
    offer(sales)
    with CaptureQueriesContext(connection) as few:
        sales.get(PAGE)
    count = len(few)
    for _each in range(3):
        running()
    offer(sales)
    running()

    with django_assert_num_queries(count):
        sales.get(PAGE)


def test_each_offer_carries_the_report_of_its_own_contract_where_one_was_measured(sales, smtp):
    measured, _unmeasured = running(starts_on=day(-40)), running()
    placement = measured.placements.get()
    drain()
    played(placement.pk, placement.primary_school.signage_id, day(0), 1234)

    offer(sales, with_report="on")
    drain()

    first, second = (
        [text_of(each.get_content()) for each in mail.iter_attachments()] for mail in smtp.messages
    )
    assert (len(first), len(second)) == (2, 1)
    assert all(words in first[1] for words in (measured.code, "1,234"))


def test_a_receiver_that_fails_delays_the_offer_and_pauses_no_mail(sales, smtp, partner):
    running(starts_on=day(-40))
    drain()
    partner.other = lambda *request: Reply(503)

    offer(sales, with_report="on")
    drain()

    item = OutboxItem.objects.get(kind="quote_mail")
    assert (item.state, item.reason, smtp.messages) == ("failed", "report_unread", [])
    assert not paused().filter(name="mail").exists()


def test_a_renewal_that_begins_soon_cannot_be_accepted_after_it_has(sales):
    running()
    offer(sales, valid_until=FIRST.replace(month=5))
    assert Quote.objects.get().valid_until == LAST


@pytest.mark.parametrize(
    "extra",
    [
        {"status": "held"},
        {"status": "ended"},
        {"starts_on": LAST.replace(day=1)},
        {"ends_on": LAST.replace(day=24)},
    ],
)
def test_placements_that_need_a_choice_are_not_renewed_unseen(sales, extra):
    PlacementFactory(contract=running(), **extra)
    assert "where you choose which go on" in messages_of(offer(sales))[1]
    assert not Quote.objects.exists()


def test_an_advertiser_that_has_bought_next_year_already_is_not_ticked(sales):
    ContractFactory(advertiser=running().advertiser, **next_year())
    assert [is_ticked for _row, is_ticked in sales.get(PAGE).context["waiting"]] == [False]


def test_changing_a_renewals_offer_does_not_bring_a_vetoed_ad_back(sales):
    placement = placement_on_loop(contract=billable_contract(**THIS_YEAR))
    refusing, other, _third = placement.loop.schools.all()
    with rebooking():
        placement.vetoes.create(school=refusing, reason="見本")
    offer(sales)
    url = f"{SALE}?contract={Quote.objects.get().contract_id}"

    assert "vetoed" in post_sale(sales, [refusing, other], url=url, price=1).text
    loose = quoted(sales, [other], url=url, price=1).contract.placements.get(loop=None)
    assert loose.renews == placement


def test_a_renewal_that_its_only_school_has_vetoed_cannot_be_made_active(sales):
    placement = running().placements.get()
    offer(sales)
    with rebooking():
        placement.vetoes.create(school=placement.primary_school, reason="見本")
    assert (
        "booked at no school"
        in messages_of(run_action(sales, "activate", [Quote.objects.get().contract]))[1]
    )


def test_a_declined_renewal_gives_way_to_one_more_month_and_must_then_start_later(sales):
    contract = running()
    offer(sales)
    quote = Quote.objects.get()
    run_action(sales, "decline", [quote])

    assert submit(sales, url_of(contract), ends_on=FIRST.replace(day=30)).redirect_chain

    assert "It overlaps" in messages_of(run_action(sales, "new_quote", [quote]))[1]
    run_action(sales, "book_again", [quote.contract])
    assert "would be billed twice" in submit(sales, url_of(quote.contract), status="active").text


def test_the_report_of_a_contract_that_became_anothers_is_not_attached(sales, smtp):
    contract = running(starts_on=day(-40))
    placement = contract.placements.get()
    drain()
    played(placement.pk, placement.primary_school.signage_id, day(0), 1234)
    offer(sales, with_report="on")
    edit(contract, billed_to=AdvertiserFactory())

    drain()

    assert len(list(smtp.messages[0].iter_attachments())) == 1
