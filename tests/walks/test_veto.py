from playwright.sync_api import expect

from tests.helpers.delivering import drain, ids_of, shown_at
from tests.helpers.factories import placement_on_loop
from tests.helpers.pages import url_of


def test_sales_records_a_veto_and_the_other_schools_carry_on(role_page):
    placement = placement_on_loop()
    *others, school = placement.loop.schools.all()
    drain()
    page = role_page("sales")

    page.goto(url_of(placement))
    page.get_by_role("link", name="Record a school's veto").click()
    page.locator(".field-school .select2-selection").click()
    page.get_by_role("option", name=school.name).click()
    page.get_by_label("Reason").fill("Parents objected")
    page.locator("[name=_save]").click()

    expect(page.locator("#takedown")).to_contain_text("Ads that will come down: 1.")
    expect(page.locator("#takedown")).to_contain_text(school.name)
    page.get_by_label("Take these ads down").check()
    page.locator("[name=_save]").click()
    expect(page.locator(".messagelist")).to_contain_text("was added successfully")
    drain()
    assert shown_at(placement) == ids_of(others)

    page.goto(url_of(placement))
    expect(page.locator("#left-out")).to_contain_text(school.name)
    expect(page.locator("#left-out")).to_contain_text("Parents objected")
