from django.urls import reverse
from playwright.sync_api import expect

from portal.models import Placement
from tests.helpers.factories import ContractFactory, LoopFactory, PlacementFactory, SchoolFactory


def test_sales_books_from_the_grid_and_is_refused_for_overselling(role_page):
    tight = SchoolFactory(name="見本南高校", rotation_seconds=30)
    LoopFactory(schools=[SchoolFactory(), tight])
    PlacementFactory(code="TAKEN", primary_school=tight, seconds=20)
    ContractFactory(code="NEW-DEAL")
    page = role_page("sales")

    page.goto(reverse("admin:portal_loop_availability"))
    page.locator("#loops").get_by_role("link", name="10", exact=True).nth(1).click()
    page.locator("#id_code").fill("WANTED")
    page.locator(".field-contract .select2-selection").click()
    page.get_by_role("option", name="NEW-DEAL").click()
    page.locator("#id_seconds").fill("15")
    page.locator("[name=_save]").click()

    expect(page.locator(".errorlist")).to_contain_text(f"{tight} would be oversold from")
    expect(page.locator(".errorlist")).to_contain_text("TAKEN (20 s). Choose")
    assert not Placement.objects.filter(code="WANTED").exists()

    page.locator("#id_seconds").fill("10")
    page.locator("[name=_save]").click()
    expect(page.locator(".messagelist")).to_contain_text("WANTED")
    page.goto(reverse("admin:portal_loop_availability"))
    expect(page.locator("#loops td").nth(1)).to_have_text("Full")
