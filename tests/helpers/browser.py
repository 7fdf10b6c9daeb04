"""Fixtures for tests in a real Chromium. Ask for `page`, or for `admin_page` to be signed in."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import sync_playwright

PATIENCE_MILLISECONDS = 30_000
BROWSERS = (
    "chromium-headless-shell",  # The same engine with no window, at half the cost.
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium(playwright):
    """CHROMIUM, or else the machine's browser, or else one that Playwright has downloaded."""
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else BROWSERS
    downloaded = playwright.chromium.executable_path
    found = next(filter(None, map(shutil.which, names)), None)
    return found or (downloaded if Path(downloaded).exists() else None)


@pytest.fixture(scope="session")
def chromium():
    """The worker's one browser, and the event loop that Playwright drives it with.

    Playwright leaves that loop marked as running in this thread, and Django would take every later
    test for async code. So the mark is lifted here, and `browser` puts it back for one test.
    """
    with sync_playwright() as playwright:
        program = find_chromium(playwright)
        if not program:
            pytest.fail("Chromium is not installed. scripts/test installs it.", pytrace=False)
        launched = playwright.chromium.launch(executable_path=program)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield launched, loop
        asyncio._set_running_loop(loop)
        launched.close()


@pytest.fixture
def browser(chromium, monkeypatch):
    """Each new page has cookies and storage of its own, and is closed when the test ends.

    While the loop runs, Django refuses queries unless told otherwise, and opens a connection of
    its own for them, so a test that uses the database must be transactional.
    """
    launched, loop = chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    asyncio._set_running_loop(loop)
    try:
        yield launched
        for context in launched.contexts:
            context.close()
    finally:
        connections.close_all()
        asyncio._set_running_loop(None)


def open_page(browser, *, base_url):
    page = browser.new_page(base_url=base_url, timezone_id="Asia/Tokyo")
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    return page


@pytest.fixture
def page(live_server, transactional_db, browser):
    """A page on this test's database: `page.goto("/admin/")`. A script error fails the test."""
    page = open_page(browser, base_url=live_server.url)
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    assert errors == []


@pytest.fixture
def admin_page(page, live_server, admin_client):
    """`page`, signed in as `admin_user`."""
    page.context.add_cookies(
        [
            {"name": name, "value": cookie.value, "url": live_server.url}
            for name, cookie in admin_client.cookies.items()
        ]
    )
    return page


if __name__ == "__main__":  # scripts/setup asks whether there is a browser.
    with sync_playwright() as started:
        found = find_chromium(started)
    raise SystemExit(0 if found else 1)
