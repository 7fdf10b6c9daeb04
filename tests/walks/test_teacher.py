from playwright.sync_api import expect

from delivery.schools.asking import ask_schools
from tests.helpers.browser import open_page
from tests.helpers.delivering import drain
from tests.helpers.factories import ContactFactory, SchoolFactory
from tests.helpers.links import link_in
from tests.helpers.watching import booked, expect_idle, expect_on, screen_at, seen, today, tune_in

PHONE = {"width": 360, "height": 740}


def test_a_teacher_agrees_refuses_and_stops_on_a_phone_and_the_screen_follows(
    page, browser, live_server, smtp, settings
):
    settings.BASE_URL = live_server.url
    school = SchoolFactory(asks_first=True)
    ContactFactory(school=school)
    caption = {
        "creative__caption": "見学会のご案内（見本）",
        "creative__link_url": f"https://example.com/{'a' * 90}",
    }
    welcome, unwelcome = (booked(primary_school=school, **caption) for _ in range(2))
    ask_schools(today=today())
    drain()
    screen = tune_in(open_page(browser, base_url=live_server.url), screen_at(school))
    [mail] = smtp.messages
    page.set_viewport_size(PHONE)
    page.goto(link_in(mail))

    def press(placement, button):
        card = page.locator(".ad").filter(
            has=page.get_by_role("heading", name=placement.creative.advertiser.name, exact=True)
        )
        card.scroll_into_view_if_needed()
        expect(card.locator(".ad-qr")).to_be_visible()
        expect(card.locator("img.screen")).not_to_have_js_property("naturalWidth", 0)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        with page.expect_navigation():
            card.get_by_role("button", name=button, exact=True).click()
        drain()

    assert seen(screen) == []
    press(welcome, "Agree")
    expect_on(screen, welcome)

    press(unwelcome, "Refuse")
    expect(page.get_by_role("status")).to_contain_text("Your refusal is recorded")
    screen.wait_for_timeout(2500)
    assert set(seen(screen)) == {str(welcome.pk)}

    press(welcome, "Stop this ad")
    expect_idle(screen)

    press(unwelcome, "Agree after all")
    expect_on(screen, unwelcome)
