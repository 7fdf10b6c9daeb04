from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from delivery.receiver.models import Ad
from portal.models import Contract, Placement
from tests.helpers.delivering import drain, ids_of, shown_at
from tests.helpers.factories import ContractFactory, SchoolFactory, placement_on_loop
from tests.helpers.pages import url_of
from tests.helpers.sample_media import stored_creative


def press(page, *labels):
    for label in labels:
        page.get_by_role("button", name=label, exact=True).click()


def expect_message(page, words):
    expect(page.locator(".messagelist")).to_contain_text(words)


def test_an_ad_is_held_confirmed_reviewed_and_delivered(role_page):
    contract, school = ContractFactory(), SchoolFactory()
    creative = stored_creative(advertiser=contract.advertiser, status="draft")

    page = role_page("sales")
    page.goto(url_of(contract))
    page.get_by_role("link", name="Book a placement").click()
    for field, name in (("primary_school", school.name), ("creative", creative.title)):
        page.locator(f".field-{field} .select2-selection").click()
        page.locator(".select2-results").get_by_role("option", name=name).click()
    press(page, "Save")
    page.locator(".panel").get_by_role("link", name=f"{contract.code}-1").click()
    press(page, "Confirm the hold", "Confirm")
    expect_message(page, "Not on air until")
    page.goto(url_of(creative))
    press(page, "Submit for review", "Confirm")
    expect_message(page, "Done: 1.")
    drain()
    assert not Ad.objects.exists()

    role_page("review").goto(url_of(type(creative)))
    page.locator(".object-tools").get_by_role("link", name="Review queue").click()
    expect(page.get_by_role("img", name=creative.title)).to_have_js_property("naturalWidth", 64)
    press(page, "Approve")
    expect_message(page, "was approved")
    drain()
    assert shown_at(Placement.objects.get()) == ids_of([school])


def test_sales_swaps_a_creative_renews_and_ends_early(role_page):
    today = timezone.localdate()
    period = {"starts_on": today - timedelta(days=40), "ends_on": today + timedelta(days=40)}
    contract = ContractFactory(**period)
    placement = placement_on_loop(contract=contract)
    new = stored_creative(advertiser=contract.advertiser)
    drain()

    page = role_page("sales")
    page.goto(url_of(placement))
    press(page, "Swap the creative")
    page.get_by_label("New creative").select_option(str(new.pk))
    press(page, "Confirm")
    expect_message(page, "Done: 1.")
    drain()
    assert set(Ad.objects.values_list("title", flat=True)) == {new.title}

    page.goto(url_of(contract))
    page.get_by_role("link", name="Renew", exact=True).click()
    page.get_by_label("The advertiser has agreed").check()
    press(page, "Renew")
    expect_message(page, "was renewed")
    drain()
    renewed = Contract.objects.get(renews=contract).placements.get()
    assert shown_at(renewed) == shown_at(placement) != set()

    page.goto(url_of(contract))
    page.get_by_role("link", name="End early").click()
    page.get_by_label("New last day").fill(str(today))
    page.get_by_label("Take the ads down now").check()
    press(page, "Show what will happen")
    expect(page.locator("#coming-down")).to_contain_text("come down now: 3. Schools: 3.")
    expect(page.locator("#still-billed")).to_contain_text("Still to bill")
    press(page, "End the contract")
    expect_message(page, "Ads taken down: 3.")
    drain()
    assert (len(shown_at(placement)), len(shown_at(renewed))) == (0, 3)
