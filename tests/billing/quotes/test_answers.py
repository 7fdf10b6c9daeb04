from datetime import timedelta

import pytest
import time_machine
from django.core.files.storage import default_storage
from django.db import IntegrityError
from django.urls import reverse
from django.utils import timezone

from billing.models import Quote
from billing.quotes.issuing import accept
from billing.quotes.mail import mails_of
from portal.booking import rebooking
from portal.models import Contract, Placement
from portal.sales.placements import cancel_expired_holds
from tests.helpers.billing_factories import BillableAdvertiserFactory
from tests.helpers.concurrency import run_together
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import ContractFactory, PlacementFactory
from tests.helpers.links import link_in, visitor
from tests.helpers.pages import messages_of, run_action, url_of
from tests.helpers.papers import text_of
from tests.helpers.selling import SALE, day, next_year, priced_schools, quoted
from tests.helpers.smtp import body_of, pdf_of

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def sales(role_client):
    return role_client("sales")


@pytest.fixture
def schools():
    return priced_schools(2, rotation_seconds=15)


@pytest.fixture
def quote(sales, schools):
    return quoted(sales, schools)


@pytest.fixture
def link(quote, smtp):
    drain()
    return link_in(smtp.messages.pop())


def answer(link, word, **more):
    return visitor().post(link, {"answer": word, **more}, follow=True)


def statuses(quote):
    quote = Quote.objects.get(pk=quote.pk)
    return quote.status, quote.contract.status, quote.contract.placements.get().status


def three_weeks_on():
    return time_machine.travel(timezone.now() + timedelta(weeks=3))


def test_accepting_by_link_activates_confirms_tells_the_author_and_asks_for_the_ad(
    quote, link, smtp
):
    page = answer(link, "accept")
    drain()

    assert "Thank you for your order" in page.text
    assert statuses(quote) == ("accepted", "active", "confirmed")
    assert "orders-1@example.com" in Quote.objects.get().answered_by
    assert sorted(mail["To"] for mail in smtp.messages) == [
        "orders-1@example.com",
        "orders-1@example.com",
        "sales@example.com",
    ]
    assert any("We have your order" in mail["Subject"] for mail in smtp.messages)


def test_accepted_twice_and_at_once_it_is_accepted_once(quote, link, smtp):
    pages = run_together(lambda: answer(link, "accept"), lambda: answer(link, "accept"))
    late = answer(link, "decline")
    drain()

    assert [page.status_code for page in (*pages, late)] == [200, 200, 409]
    assert statuses(quote) == ("accepted", "active", "confirmed")
    assert len(smtp.messages) == 3


@pytest.mark.parametrize("daily_has_run", [False, True])
def test_a_lapsed_quote_cannot_be_accepted_by_anyone(sales, quote, link, daily_has_run):
    with three_weeks_on():
        if daily_has_run:
            cancel_expired_holds(today=timezone.localdate())
        page = answer(link, "accept")
        (why,) = [
            reason for _quote, reason in accept([quote], answered_by="", now=timezone.now()).skipped
        ]

    assert (page.status_code, "was valid until" in page.text) == (409, True)
    assert "It lapsed" in why
    assert statuses(quote)[:2] == ("open", "draft")


def test_declining_frees_the_seconds_and_a_new_quote_holds_them_again(sales, quote, link, smtp):
    answer(link, "decline", reason="予算の都合")
    drain()
    assert statuses(quote) == ("declined", "draft", "cancelled")
    assert "予算の都合" in body_of(smtp.messages[0])

    run_action(sales, "new_quote", [quote], valid_until=day(20))

    new = Quote.objects.first()
    assert statuses(new) == ("open", "draft", "held")
    assert Placement.objects.get().held_until == day(20)


def test_a_new_quote_is_refused_when_the_seconds_have_gone_to_someone_else(sales, quote, schools):
    run_action(sales, "decline", [quote])
    other = quoted(sales, schools[:1])

    page = run_action(sales, "new_quote", [quote])

    assert other.advertiser.name in messages_of(page)[1]
    assert (Quote.objects.count(), statuses(quote)[2]) == (2, "cancelled")


def test_the_old_link_says_that_the_offer_changed_and_leads_to_the_new_quote(
    sales, quote, schools, link
):
    new = quoted(sales, schools[:1], url=f"{SALE}?contract={quote.contract_id}")

    page = answer(link, "accept")

    assert "Our offer has changed" in page.text
    assert f"../{new.pk}/" in page.text
    assert statuses(new) == ("open", "draft", "held")


@pytest.mark.parametrize(
    ("record", "change"),
    [
        ("contract", {"total_yen": 1}),
        ("contract", {"billing_cycle": 12}),
        ("placement", {"seconds": 5}),
    ],
)
def test_a_quote_whose_contract_was_edited_cannot_be_accepted(sales, quote, link, record, change):
    edit({"contract": Contract, "placement": Placement}[record].objects.get(), **change)

    assert "Our offer has changed" in answer(link, "accept").text
    assert "changed after it was issued" in messages_of(run_action(sales, "accept", [quote]))[1]


def test_a_hold_that_was_cut_short_stops_the_acceptance(quote, link):
    edit(Placement.objects.get(), held_until=day(-1))
    assert "no longer kept" in answer(link, "accept").text
    assert statuses(quote)[:2] == ("open", "draft")


def test_a_contract_made_active_by_hand_is_not_undone_by_the_link(sales, quote, link):
    run_action(sales, "activate", [quote.contract])
    assert "already entered your order" in answer(link, "decline").text
    assert statuses(quote) == ("open", "active", "confirmed")


def test_staff_record_the_answer_and_it_names_them(sales, quote):
    run_action(sales, "accept", [quote])
    assert statuses(quote) == ("accepted", "active", "confirmed")
    assert Quote.objects.get().answered_by == "sales"


def test_no_link_opens_another_partys_quote(sales, quote, link):
    other = quoted(sales)
    theirs = link.replace(str(quote.pk), str(other.pk))

    answers = [visitor().get(theirs), visitor().get(f"{theirs}pdf/"), answer(theirs, "accept")]

    assert [each.status_code for each in answers] == [404, 404, 404]
    assert statuses(other)[0] == "open"


def test_an_agencys_quote_goes_to_the_agency_net_of_its_commission(sales, quote, smtp):
    agency = BillableAdvertiserFactory()
    terms = {"status": "draft", "billed_to": agency, "commission": 20, **next_year()}
    contract = ContractFactory(advertiser=BillableAdvertiserFactory(), monthly_yen=10_000, **terms)
    PlacementFactory(contract=contract, status="held")

    run_action(sales, "send_quote", [contract])
    drain()

    mail = smtp.messages[-1]
    assert (mail["To"], contract.quotes.get().subtotal) == (agency.billing_email, 96_000)
    assert all(words in text_of(pdf_of(mail)) for words in (contract.advertiser.name, "-¥24,000"))


def test_a_contract_with_no_end_is_quoted_by_the_month(sales, quote):
    contract = ContractFactory(status="draft", starts_on=day(40), monthly_yen=10_000)
    PlacementFactory(contract=contract, status="held")
    run_action(sales, "send_quote", [contract])
    assert contract.quotes.get().total == 11_000


def test_a_quote_and_its_pdf_never_change(sales, quote, link):
    first = visitor().get(f"{link}pdf/").content
    with rebooking():
        edit(quote.advertiser, name="見本改名")

    assert sales.get(reverse("admin:billing_quote_pdf", args=[quote.pk])).content == first
    with pytest.raises(IntegrityError):
        Quote.objects.update(subtotal=1)
    default_storage.delete(quote.pdf.file.name)
    assert visitor().get(f"{link}pdf/").status_code == 503


def test_mailing_twice_queues_once_and_a_stuck_mail_is_replayed(sales, quote, smtp):
    assert "already waiting" in messages_of(run_action(sales, "mail_it", [quote]))[1]
    smtp.refused["orders-1@example.com"] = "550 No such user"
    drain()
    assert "Mail stuck" in sales.get(url_of(Quote)).text

    smtp.refused.clear()
    run_action(sales, "mail_it", [quote])
    drain()

    assert (len(mails_of([quote])[quote.pk]), len(smtp.messages)) == (1, 1)


def test_a_quote_that_was_replaced_before_its_mail_left_is_not_mailed(sales, quote, schools, smtp):
    new = quoted(sales, schools, url=f"{SALE}?contract={quote.contract_id}", price=1000)
    drain()
    assert [new.number in mail["Subject"] for mail in smtp.messages] == [True]


def test_declining_frees_a_hold_that_was_confirmed_early(sales, quote):
    run_action(sales, "confirm_hold", [Placement.objects.get()])
    run_action(sales, "decline", [quote])
    assert statuses(quote) == ("declined", "draft", "cancelled")


def test_a_changed_offer_is_declined_by_staff_only_and_is_never_called_ordered(sales, quote, link):
    edit(quote.contract, total_yen=1)
    assert answer(link, "decline").status_code == 409
    run_action(sales, "activate", [quote.contract])

    assert "Our offer has changed" in visitor().get(link).text
    run_action(sales, "decline", [quote])
    assert statuses(quote) == ("open", "active", "confirmed")


def test_mailing_gives_back_no_role_that_staff_took_away(sales, quote, link):
    quote.advertiser.contacts.update(places_orders=False)
    assert "no contact for orders" in messages_of(run_action(sales, "mail_it", [quote]))[1]
    assert visitor().get(link).status_code == 410


def test_its_author_is_warned_of_an_acceptance_after_the_first_day(sales, smtp):
    quoted(sales, starts_on=day(-3))
    drain()
    answer(link_in(smtp.messages.pop()), "accept")
    drain()
    (told,) = (mail for mail in smtp.messages if mail["To"] == "sales@example.com")
    assert "first day that has passed" in body_of(told)


def test_the_link_works_for_as_long_as_the_quote(sales, smtp):
    quoted(sales, valid_until=day(100))
    drain()
    with time_machine.travel(timezone.now() + timedelta(days=100)):
        assert "Accept and order" in visitor().get(link_in(smtp.messages[0])).text


def test_a_veto_stops_a_quote_that_names_the_school_and_home_says_so(sales, quote, schools, link):
    with rebooking():
        Placement.objects.get().vetoes.create(school=schools[0], reason="見本")

    assert "Our offer has changed" in answer(link, "accept").text
    (task,) = sales.get("/admin/").context["home"]["tasks"]
    assert list(sales.get(task.url).context["cl"].result_list) == [quote]


def test_a_mistaken_decline_is_put_right_without_another_mail_or_an_earlier_day(sales, smtp):
    quote = quoted(sales, valid_until=day(50))
    drain()
    run_action(sales, "decline", [quote])

    page = run_action(sales, "new_quote", [quote], mail="")
    drain()

    new = Quote.objects.first()
    assert (new.valid_until, len(smtp.messages)) == (day(50), 1)
    assert new.number in messages_of(page)[1]
