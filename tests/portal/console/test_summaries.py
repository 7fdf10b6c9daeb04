"""What a record's page answers first, what pickers offer, and what Home draws."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from billing.invoicing.calendar import add_months, last_day, next_year_end
from portal.models import Contact, School
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import (
    AdvertiserFactory,
    ConsentFactory,
    ContractFactory,
    CreativeFactory,
    PlacementFactory,
    SchoolFactory,
    placement_on_loop,
)
from tests.helpers.pages import choose, run_action, submit, url_of
from tests.helpers.selling import quoted

pytestmark = pytest.mark.django_db(transaction=True)

TODAY = timezone.localdate()


def step_of(client, record):
    step = client.get(url_of(record)).context["next_step"]
    return step and [str(button.label) for button in step.buttons]


def summary_of(client, record):
    return client.get(url_of(record)).text.partition("<h1>")[2].partition('id="edit"')[0]


def test_each_page_opens_on_the_advertiser_the_ad_and_the_money(admin_client):
    placement = placement_on_loop()
    contract = placement.contract

    for record in (contract.advertiser, contract, placement):
        summary = summary_of(admin_client, record)
        assert contract.advertiser.name in summary
        assert placement.creative.file.name.rpartition("/")[2] in summary
        assert "¥30,000 a month" in summary


def test_the_next_step_follows_a_sale_from_its_quote_to_its_ad(role_client, smtp):
    sales = role_client("sales")
    quote = quoted(sales)
    records = (quote.advertiser, quote.contract, quote.contract.placements.get())

    def steps():
        return [step_of(sales, each) for each in records]

    assert steps() == [["Accepted", "Declined"], ["Accepted", "Declined"], ["Open the contract"]]
    assert step_of(role_client("accounting"), quote.contract) == []
    run_action(sales, "accept", [quote])
    assert steps() == [["Ask for a creative"], ["Open the placement"], ["Upload a creative"]]
    drain()
    assert f"was asked for one on {TODAY}" in summary_of(sales, quote.advertiser)
    assert step_of(sales, quote.advertiser) == []
    creative = CreativeFactory(advertiser=quote.advertiser, status="submitted")
    assert steps() == [["Open the creative"], ["Open the placement"], ["Open the creative"]]
    edit(creative, status="approved")
    assert steps() == [["Open the placement"], ["Open the placement"], ["Swap the creative"]]
    run_action(sales, "swap_creative", [records[2]], creative=creative.pk)
    assert steps() == [None, None, None]


def test_other_next_steps(admin_client):
    ending = PlacementFactory(contract=ContractFactory(ends_on=TODAY + timedelta(days=30)))
    unconnected = PlacementFactory(primary_school=SchoolFactory(signage_id=None))

    assert step_of(admin_client, AdvertiserFactory()) == ["New sale"]
    assert step_of(admin_client, AdvertiserFactory(status="paused")) == ["Resume"]
    assert step_of(admin_client, ContractFactory()) == ["Book a placement"]
    assert step_of(admin_client, ending.contract) == ["Renew"]
    assert step_of(admin_client, PlacementFactory(status="held")) == ["Confirm the hold"]
    assert step_of(admin_client, unconnected) == ["See its schools"]


def test_an_ad_that_a_school_refused_leads_to_another_ad_or_a_veto(role_client):
    school, sales = SchoolFactory(asks_first=True), role_client("sales")
    placement = PlacementFactory(primary_school=school)
    ConsentFactory(school=school, creative=placement.creative, agreed=False, reason="見本の理由")

    steps = ["Swap the creative", "Record a school's veto", "See its schools"]
    assert step_of(sales, placement) == steps

    swap = sales.get(url_of(placement)).context["next_step"].buttons[0].url
    assert "nothing new to choose" in sales.post(swap).text
    both = [placement, PlacementFactory(contract=placement.contract, creative=None)]
    assert "nothing new to choose" not in choose(sales, "swap_creative", both).text
    CreativeFactory(advertiser=placement.contract.advertiser)
    assert "nothing new to choose" not in sales.post(swap).text


def test_breadcrumbs_lead_only_to_pages_of_the_menu(admin_client):
    school = SchoolFactory()
    record = url_of(school).removesuffix("change/")

    def crumbs(url):
        page = (
            admin_client.get(url).text.partition('class="breadcrumbs">')[2].partition("</div>")[0]
        )
        return [each.strip() for each in strip_tags(page).split("&rsaquo;")]

    assert crumbs(url_of(School)) == ["Home", "Schools"]
    assert crumbs(url_of(school)) == ["Home", "Schools", str(school)]
    assert crumbs(f"{record}history/") == ["Home", "Schools", str(school), "History"]
    assert crumbs(reverse("admin:all_pages")) == ["Home", "All pages"]


def test_a_refused_form_does_not_pass_for_the_records_state(admin_client):
    contract = PlacementFactory().contract
    page = submit(admin_client, url_of(contract), status="ended", code="")
    assert (page.context["original"].status, page.context["record"].status) == ("ended", "active")


def test_an_advertisers_contacts_are_added_on_its_page(role_client):
    advertiser = AdvertiserFactory()
    row = {
        "TOTAL_FORMS": 1,
        "0-name": "見本担当",
        "0-email": "a@example.com",
        "0-gets_invoices": "on",
    }
    typed = {f"contacts-{name}": value for name, value in row.items()}
    sales = role_client("sales")

    submit(sales, url_of(advertiser), **typed)
    submit(sales, url_of(Contact.objects.get()), places_orders="on")

    assert [str(role) for role in Contact.objects.get().roles] == ["places_orders", "gets_invoices"]


def offered(client, field, **query):
    source = {"app_label": "portal", "model_name": "placement", "field_name": field}
    return [
        each["text"]
        for each in client.get(reverse("admin:autocomplete"), source | query).json()["results"]
    ]


def test_a_placements_pickers_offer_that_advertisers_with_status_and_name(admin_client):
    own, other = PlacementFactory(), PlacementFactory()
    advertiser = own.contract.advertiser
    CreativeFactory(advertiser=advertiser, status="revoked", review_reason="見本")
    ContractFactory(advertiser=advertiser, status="ended")

    (contract,) = offered(admin_client, "contract", contract=own.contract_id)
    creatives = offered(admin_client, "creative", contract=own.contract_id)

    assert all(words in contract for words in (own.contract.code, advertiser.name, "Active"))
    assert creatives == [f"{own.creative.title} · {advertiser.name} · Approved"]
    assert offered(admin_client, "contract", contract=own.contract_id, term=other.contract.code)


def test_home_charts_the_seconds_sold_and_the_years_sales(role_client):
    school, month = SchoolFactory(rotation_seconds=100), add_months(TODAY, 1)
    last = next_year_end(TODAY)
    year = ContractFactory(starts_on=add_months(last, -11), monthly_yen=10_000)
    PlacementFactory(contract=year, primary_school=school, seconds=20)
    draft = ContractFactory(status="draft", starts_on=month, ends_on=last_day(month))
    PlacementFactory(contract=draft, primary_school=school, seconds=30, status="held")
    stranger = SchoolFactory(signage_id=None, rotation_seconds=None)
    PlacementFactory(contract=year, primary_school=stranger, seconds=20)

    seconds, sales = role_client("sales").get("/admin/").context["home"]["charts"]

    assert [(bar.firm, bar.hoped_for, bar.short) for bar in seconds.bars[:3]] == [
        (20, 0, "20%"),
        (20, 30, "50%"),
        (20, 0, "20%"),
    ]
    assert [bar.firm for bar in sales.bars] == [10_000] * 12
    assert len(role_client("review").get("/admin/").context["home"]["charts"]) == 1


@pytest.mark.parametrize("is_built_in", [True, False])
def test_giving_a_school_its_seconds_connects_it_to_the_built_in_receiver(
    admin_client, settings, is_built_in
):
    settings.SIGNAGE_URL = "" if is_built_in else "http://127.0.0.1:9"
    school = SchoolFactory(signage_id=None, rotation_seconds=None)
    submit(admin_client, url_of(school), rotation_seconds=300)
    assert bool(School.objects.get().signage_id) is is_built_in


def test_review_knows_when_a_new_sales_first_ad_is_needed(role_client):
    CreativeFactory(status="submitted")
    empty = PlacementFactory(creative=None)
    needed = CreativeFactory(advertiser=empty.contract.advertiser, status="submitted")
    page = role_client("review").get(reverse("admin:portal_creative_queue")).context["page"]
    assert (page[0], page[0].needed_on) == (needed, empty.starts_on)
