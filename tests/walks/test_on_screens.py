from urllib.parse import urlsplit

from tests.helpers.browser import open_page
from tests.helpers.factories import LoopFactory, SchoolFactory
from tests.helpers.pages import url_of
from tests.helpers.servers import running
from tests.helpers.watching import (
    booked,
    expect_idle,
    expect_on,
    hide,
    plays_held,
    plays_received,
    screen_at,
    seen,
    tune_in,
    until,
    wait_until_kept,
)


def test_an_approved_ad_plays_through_an_outage_and_each_play_is_counted_once(
    keiji_env, browser, admin_user, settings
):
    # The real server does not know the quick hasher that tests use.
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    admin_user.set_password("password")
    admin_user.save()
    schools = SchoolFactory.create_batch(3)
    loop = LoopFactory(schools=schools)
    placement = booked(primary_school=schools[0], loop=loop, creative__status="submitted")
    screens = [screen_at(school) for school in schools]

    with running("serve", env=keiji_env) as server:
        url = server.url
        *staying, leaving = [tune_in(open_page(browser, base_url=url), each) for each in screens]
        admin = open_page(browser, base_url=url)
        admin.goto("/admin/portal/creative/queue/")
        admin.fill("#id_username", admin_user.username)
        admin.fill("#id_password", "password")
        admin.click("#login-form [type=submit]")
        admin.get_by_role("button", name="Approve").click()
        for page in (*staying, leaving):
            expect_on(page, placement)
            wait_until_kept(page)

        admin.goto(url_of(placement))
        admin.get_by_role("link", name="Record a school's veto").click()
        admin.locator(".field-school .select2-selection").click()
        admin.get_by_role("option", name=schools[2].name).click()
        admin.get_by_label("Reason").fill("Parents objected")
        admin.locator("[name=_save]").click()
        admin.get_by_label("Take these ads down").check()
        admin.locator("[name=_save]").click()
        expect_idle(leaving)
        assert [page.evaluate("gaps") for page in staying] == [0, 0]
        admin.close()

    before = [plays_held(page) for page in staying]
    for page in (*staying, leaving):
        page.reload()
    for page, screen, earlier in zip(staying, screens, before, strict=False):
        until(page, lambda page=page: len(seen(page)) >= 3)
        hide(page)
        # The last was cut short, and one may have ended just before the reload.
        assert plays_held(page) - earlier - len(seen(page)) in (-1, 0, 1)
        assert plays_received(screen) < plays_held(page)
    assert seen(leaving) == []

    with running("serve", "--port", str(urlsplit(url).port), env=keiji_env):
        held = [plays_held(page) for page in staying]
        until(leaving, lambda: [plays_received(screen) for screen in screens[:2]] == held)
