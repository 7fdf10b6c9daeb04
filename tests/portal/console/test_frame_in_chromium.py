from playwright.sync_api import expect

from tests.helpers import factories
from tests.helpers.pages import url_of


def test_find_a_record_and_switch_language_on_a_phone(admin_page):
    page = admin_page
    loop = factories.LoopFactory(name="ガッコウ線")
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto("/admin/")
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.get_by_label("Find anything").fill("ｶﾞｯｺｳ")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{url_of(loop)}")
    page.get_by_role("button", name="日本語").click()

    expect(page.locator("html")).to_have_attribute("lang", "ja")
    assert page.url.endswith(url_of(loop))
