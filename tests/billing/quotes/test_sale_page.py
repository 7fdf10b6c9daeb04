from datetime import date

import pytest
from django.urls import reverse

from billing.models import Issuer, Quote
from billing.quotes.offer import offer_in
from portal.booking import rebooking
from portal.models import Advertiser, CategoryBan, Contract, Placement, School, Veto
from tests.helpers.billing_factories import BillableAdvertiserFactory
from tests.helpers.concurrency import run_together
from tests.helpers.delivering import drain
from tests.helpers.factories import (
    CategoryFactory,
    ContractFactory,
    CreativeFactory,
    LoopFactory,
    PlacementFactory,
    SchoolFactory,
)
from tests.helpers.pages import messages_of, submit, url_of
from tests.helpers.papers import text_of
from tests.helpers.selling import SALE, day, next_year, post_sale, priced_schools, quoted
from tests.helpers.smtp import pdf_of

pytestmark = pytest.mark.django_db(transaction=True)

ROOM = reverse("admin:billing_quote_room")


@pytest.fixture
def sales(role_client):
    return role_client("sales")


def refusal(page):
    return str(page.context["form"].errors)


def test_one_page_makes_the_advertiser_the_draft_its_holds_and_a_mailed_quote(sales, smtp):
    schools = priced_schools(7)

    quote = quoted(sales, schools, name="見本製菓", contact_name="見本担当", note="初年度")
    drain()

    contract, placement = quote.contract, Placement.objects.get()
    assert (contract.advertiser.code, contract.status) == ("A0001", "draft")
    assert (contract.total_yen, quote.number, quote.total) == (168_000, "QUO-000001", 184_800)
    assert (placement.primary_school, placement.loop, placement.status) == (None, None, "held")
    assert placement.held_until == quote.valid_until == day(14)
    assert {each.school for each in placement.bookings.live()} == set(schools)
    (mail,) = smtp.messages
    assert mail["To"] == "orders-1@example.com"
    printed = text_of(pdf_of(mail))
    for words in (
        "見積書",
        "見本製菓御中",
        "¥184,800",
        "初年度",
        *(each.name for each in schools),
    ):
        assert words in printed


def test_a_loop_costs_its_own_price_or_its_schools_and_no_school_is_sold_twice(sales):
    schools = priced_schools(5)
    priced = LoopFactory(schools=schools[:2], list_price_yen=3000)
    summed = LoopFactory(schools=schools[2:4])

    quote = quoted(sales, [priced, summed, schools[0], schools[4]], priced="monthly", seconds=30)

    assert quote.contract.fees.get().monthly_yen == (3000 + 4000 + 2000) * 2
    assert quote.subtotal == 18_000 * 12
    assert [len(line.schools) for line in offer_in(quote).lines] == [2, 2, 1]


def test_a_typed_price_overrides_the_list_and_is_needed_where_there_is_none(sales):
    schools = SchoolFactory.create_batch(2)
    assert schools[0].name in refusal(post_sale(sales, schools))
    assert quoted(sales, schools, price="￥５００，０００").subtotal == 500_000


def test_a_company_whose_name_is_spelt_with_another_kanji_is_another_company(sales):
    BillableAdvertiserFactory(name="見本斎藤工務店")
    assert (
        quoted(sales, priced_schools(1), name="見本斉藤工務店").advertiser.name == "見本斉藤工務店"
    )


def test_a_list_price_that_changed_under_the_page_is_not_mailed_unseen(sales):
    assert "now ¥24,000" in refusal(post_sale(sales, priced_schools(1), seen_yen=12_000))


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"name": ""}, "Choose an advertiser"),
        ({"name": "見本ＡＢ"}, "exists already"),
        ({"name": "見本ab"}, "exists already"),
        ({"contact_name": "見本担当", "contact_email": ""}, "mail address too"),
        ({"ends_on": "2020-03-31", "starts_on": "2019-04-01"}, "has passed"),
        ({"ends_on": "2209-03-31"}, "2099"),
        ({"starts_on": "2002-04-01"}, "over ten years"),
        ({"valid_until": "2020-01-01"}, "day that has passed"),
        ({"places": []}, "Tick at least one"),
        ({"places": ["0"]}, "no longer for sale"),
        ({"note": "\U0001f600"}, "cannot print"),
    ],
)
def test_a_slip_is_named_and_leaves_nothing_behind(sales, typed, words):
    BillableAdvertiserFactory(name="見本AB")
    places = typed.pop("places", None)
    keys = priced_schools(1) if places is None else [School(pk=key) for key in places]

    assert words in refusal(post_sale(sales, keys, **typed))
    assert (Advertiser.objects.count(), Contract.objects.count()) == (1, 0)


def test_a_school_that_bans_the_category_is_not_charged_for(sales):
    schools, category = priced_schools(2), CategoryFactory()
    with rebooking():
        CategoryBan.objects.create(school=schools[1], category=category)

    assert f"{schools[1].name}: The school bans" in refusal(
        post_sale(sales, schools, category=category.pk)
    )
    assert not Advertiser.objects.exists()


def test_overselling_says_who_is_in_the_way_with_a_link_and_keeps_the_ticks(sales):
    (school,) = priced_schools(1, rotation_seconds=20)
    taken = PlacementFactory(primary_school=school, seconds=10)

    page = post_sale(sales, [school])

    assert f'href="{url_of(taken)}" target="_blank">{taken.contract.advertiser.name}' in page.text
    assert "A0001" not in refusal(page)
    assert page.context["ticked"] == {str(school.pk)}
    assert not Quote.objects.exists()


def test_of_two_people_offering_the_last_seconds_one_gets_them(role_client):
    schools = priced_schools(1, rotation_seconds=15)
    quoted(role_client("sales"))
    first, second = role_client("sales"), role_client("sales", username="colleague")

    pages = run_together(
        lambda: post_sale(first, schools, name="見本甲"),
        lambda: post_sale(second, schools, name="見本乙"),
    )

    assert sorted(bool(page.redirect_chain) for page in pages) == [False, True]
    assert schools[0].bookings.live().count() == 1
    assert list(Quote.objects.values_list("serial", flat=True)) == [2, 1]


def test_free_seconds_are_those_of_the_fullest_day_and_count_ones_own_as_free(sales):
    (school,) = priced_schools(1, rotation_seconds=60)
    year = next_year()
    week = {
        "starts_on": year["starts_on"].replace(month=6),
        "ends_on": year["starts_on"].replace(month=6, day=7),
    }
    PlacementFactory(primary_school=school, seconds=20, contract=ContractFactory(**week))
    own = quoted(sales, [school]).contract

    def free(**query):
        return sales.get(ROOM, year | {"seconds": 15} | query).json()["places"][str(school.pk)][
            "free"
        ]

    assert (free(), free(contract=own.pk)) == (25, 40)
    assert free(starts_on=year["starts_on"].replace(month=7)) == 45
    assert sales.get(ROOM, year | {"seconds": "x"}).json()["places"] is None


def test_a_known_advertiser_keeps_its_terms_and_its_one_approved_ad(sales, smtp):
    advertiser = BillableAdvertiserFactory()
    ContractFactory(advertiser=advertiser, billing_cycle=3, billing_timing="arrears")
    creative = CreativeFactory(advertiser=advertiser)

    form = sales.get(SALE, {"advertiser": advertiser.pk}).context["form"]
    quote = quoted(sales, advertiser=advertiser.pk)
    drain()

    assert (form.initial["billing_cycle"], form.initial["billing_timing"]) == (3, "arrears")
    assert quote.contract.placements.get().creative == creative
    assert [mail["To"] for mail in smtp.messages] == [advertiser.billing_email]


def test_with_nobody_to_mail_the_quote_is_made_and_says_so(sales):
    page = post_sale(sales, priced_schools(1), contact_email="")
    assert "It was not mailed" in messages_of(page)[1]
    assert "Not mailed" in page.text


def test_a_sale_that_starts_soon_is_held_only_until_the_day_before(sales):
    assert quoted(sales, starts_on=day(5)).valid_until == day(4)


def test_a_changed_offer_is_a_new_quote_and_keeps_the_vetoes(sales):
    schools = priced_schools(3)
    loop = LoopFactory(schools=schools[:2])
    old = quoted(sales, [loop, schools[2]])
    kept = Placement.objects.get(loop=loop)
    with rebooking():
        Veto.objects.create(placement=kept, school=schools[0], reason="見本")

    new = quoted(sales, [loop], url=f"{SALE}?contract={old.contract_id}", price=9000)

    old.refresh_from_db()
    assert (old.status, new.contract, new.subtotal) == ("replaced", old.contract, 9000)
    assert offer_in(new).lines[0].schools == [schools[1].name]
    assert not schools[2].bookings.live().exists()


def test_a_draft_that_one_page_cannot_show_is_not_flattened(sales):
    contract = ContractFactory(status="draft", **next_year())
    PlacementFactory(contract=contract, ends_on=date(contract.starts_on.year, 8, 31))
    page = sales.get(SALE, {"contract": contract.pk}, follow=True)
    assert "one page cannot show" in messages_of(page)[0]


def test_without_the_issuer_it_says_so_before_anything_is_typed(sales):
    assert not Issuer.objects.exists()
    assert "company&#x27;s details" in sales.get(SALE).text


def test_its_placement_can_be_edited_without_a_primary_school(sales):
    schools = priced_schools(3)
    placement = quoted(sales, schools[:2]).contract.placements.get()

    submit(sales, url_of(placement), chosen_schools=[schools[0].pk, schools[2].pk])
    emptied = submit(sales, url_of(placement), chosen_schools=[])

    assert {each.school for each in placement.bookings.live()} == {schools[0], schools[2]}
    assert "Give it a school or a loop" in emptied.text


@pytest.mark.parametrize("as_last_time", [True, False])
def test_an_agencys_client_is_sold_through_the_agency_unless_that_is_unticked(sales, as_last_time):
    agency, client = BillableAdvertiserFactory.create_batch(2)
    ContractFactory(advertiser=client, billed_to=agency, commission=20)
    typed = {"advertiser": client.pk, "through_agency": "on" if as_last_time else ""}

    told = sales.get(ROOM, typed).json()
    quote = quoted(sales, price=100_000, **typed)

    assert f"{agency.name} less 20%" in told["agency"]
    assert f"{quote.advertiser.billing_email}, unless you add" in told["recipients"]
    assert (quote.advertiser, quote.subtotal) == (
        (agency, 80_000) if as_last_time else (client, 100_000)
    )


def test_two_schools_of_one_name_count_as_two(sales):
    assert offer_in(quoted(sales, priced_schools(2, name="見本高校"))).school_count == 2


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"starts_on": day(-300)}, "has passed"),
        ({"price": 30}, "far from the list price"),
        ({"name": "（株）見本 工業"}, "株式会社見本工業"),
    ],
)
def test_a_likely_slip_is_asked_about_before_anything_is_mailed(sales, typed, words):
    BillableAdvertiserFactory(name="株式会社見本工業")
    schools = priced_schools(1)

    (doubt,) = post_sale(sales, schools, insist=False, **typed).context["doubts"]

    assert (words in doubt, Quote.objects.count()) == (True, 0)
    assert quoted(sales, schools, **typed)


def test_an_address_typed_with_the_ime_on_is_read(sales):
    quote = quoted(sales, contact_email="ａ＠ｅｘａｍｐｌｅ．ｃｏｍ")
    assert quote.advertiser.addresses == ["a@example.com"]
