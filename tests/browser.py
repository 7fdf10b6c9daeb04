"""Fixtures for tests in a real Chromium. Ask for `page`, or for `admin_page` to be signed in."""

import os
import shutil
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import sync_playwright

PATIENCE_MILLISECONDS = 30_000
BROWSERS = (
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


@pytest.fixture
def browser(monkeypatch):
    """Lasts one test, because Playwright keeps an event loop running in the test's thread.

    Django takes that loop for async code. It refuses queries unless told otherwise, and opens a
    connection of its own for them, so a test that uses the database must be transactional.
    """
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        program = find_chromium(playwright)
        if not program:
            pytest.fail("Chromium is not installed. scripts/test installs it.", pytrace=False)
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()
        connections.close_all()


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
