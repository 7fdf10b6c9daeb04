"""Opening a screen in Chromium, and reading what it shows and holds."""

import time
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from delivery.receiver.models import PlayCount, Screen
from portal.media.storage import store_media
from tests.helpers.browser import PATIENCE_MILLISECONDS
from tests.helpers.factories import PlacementFactory
from tests.helpers.sample_media import image, upload

# Only the half minute between polls is shortened. Ads take their real seconds.
QUICK_POLLS = """{
  const real = setTimeout;
  window.setTimeout = (run, ms) => real(run, ms > 20000 && ms < 40000 ? 500 : ms);
}"""
# Notes, apart from the player, each ad that came on and each time that the stage was bare.
WITNESS = """
  window.seen = [];
  window.gaps = 0;
  new MutationObserver((changes) => {
    for (const { addedNodes: [node], target } of changes) {
      if (target.id !== "stage") continue;
      if (node?.dataset) seen.push(node.dataset.placement);
      if (seen.length && !target.children.length) gaps += 1;
    }
  }).observe(document, { childList: true, subtree: true });
"""


def booked(content=None, **fields):
    """A one-second placement that is on air today."""
    stored = store_media(upload(content or image()))
    creative = {f"creative__{name}": value for name, value in stored.items()}
    period = {"contract__starts_on": today(-3), "contract__ends_on": today(30)}
    return PlacementFactory(**{"seconds": 1} | creative | period | fields)


def today(days=0):
    return timezone.localdate() + timedelta(days=days)


def screen_at(school):
    return Screen.objects.create(school_id=school.signage_id, name="Entrance hall")


def tune_in(page, screen):
    page.set_viewport_size({"width": 640, "height": 360})  # Less to draw.
    page.add_init_script(QUICK_POLLS + WITNESS)
    page.goto(f"/screen/{screen.token}/")
    return page


def expect_on(page, placement):
    shown = page.locator(f"[data-placement='{placement.pk}']")
    shown.wait_for()
    return shown


def expect_idle(page):
    expect(page.locator(".ad-frame")).to_have_count(0, timeout=PATIENCE_MILLISECONDS)


def until(page, condition):
    """Waits through the page, so that its routes are served meanwhile."""
    deadline = time.monotonic() + PATIENCE_MILLISECONDS / 1000
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        page.wait_for_timeout(50)


def seen(page):
    return page.evaluate("seen")


def from_store(page, expression):
    script = f"import('/static/player/store.js').then(({{ state, files }}) => {expression})"
    return page.evaluate(script)


def plays_held(page):
    counts = from_store(page, "state.get('counts')") or {"tallies": {}}
    return sum(tally["plays"] for tally in counts["tallies"].values())


def plays_received(screen):
    return sum(PlayCount.objects.filter(screen=screen).values_list("plays", flat=True))


def wait_until_kept(page, *, files=1):
    worker = "navigator.serviceWorker.getRegistration().then((found) => found?.active?.state)"
    until(page, lambda: page.evaluate(worker) == "activated")
    until(page, lambda: len(from_store(page, "files.keys()")) == files)


def hide(page):
    """As when another tab is in front, which a headless browser never reports by itself."""
    page.evaluate("void Object.defineProperty(document, 'hidden', { value: true })")
    expect_idle(page)
