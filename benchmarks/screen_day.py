"""A portrait screen's day in Chromium, from noon to noon, with its clocks simulated.

Usage: screen_day.py [HOURS [FOLDER FOR SCREENSHOTS]]. Eight pictures and a video take turns, and
the rotation changes at midnight. The device's clock is moved by three days each way, and the
network is down from 13:00 to 14:00 and from 23:00 to 01:00. Exits 1 if a count differs from what
was on the screen, or if memory grows.
"""

# ruff: noqa: PLC0415 (models can be imported only once the throwaway home is set)

import io
import os
import statistics
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import django
import psutil
from django.core.management import call_command
from PIL import Image
from playwright.sync_api import BrowserContext, CDPSession, sync_playwright
from throwaway import throwaway_home

PORTRAIT = {"width": 1080, "height": 1920}
DAYS_MOVED_AT = {1: 3, 6: -3, 9: -3, 12: 3}  # By hours since the start.
OFFLINE_AT = {1, 11, 12}
WARM_UP_HOURS = 2  # With an outage in them, since the first one adds about 0.2 MB of heap, once.
MOST_GROWTH = 1.1


def picture(number: int) -> bytes:
    """Noise, which is as large on the disk and as slow to decode as a photograph."""
    size = (1080, 1920) if number % 2 else (1920, 1080)
    content = io.BytesIO()
    Image.effect_noise(size, 20 + number).convert("RGB").save(content, "JPEG")
    return content.getvalue()


def sell(midnight: datetime) -> object:
    from delivery.receiver.models import Ad
    from tests.helpers.delivering import drain
    from tests.helpers.factories import SchoolFactory
    from tests.helpers.sample_media import video
    from tests.helpers.watching import booked, screen_at

    school = SchoolFactory(rotation_seconds=300)
    ending, coming, *_rest = (
        booked(
            content,
            seconds=15 if number % 2 else 7,
            primary_school=school,
            creative__caption=f"採用のご案内 {number}",
            creative__link_url=f"https://example.com/{number}",
        )
        for number, content in enumerate([*map(picture, range(8)), video("vp9.webm")])
    )
    drain()
    Ad.objects.filter(portal_placement=ending.pk).update(ends_at=midnight)
    Ad.objects.filter(portal_placement=coming.pk).update(starts_at=midnight)
    return screen_at(school)


def memory(context: BrowserContext, tools: CDPSession) -> dict[str, float]:
    """After collecting garbage. Processes are measured by the memory that is theirs alone."""
    assert context.browser
    tools.send("HeapProfiler.collectGarbage")
    counters = tools.send("Memory.getDOMCounters")
    processes = context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    own = [psutil.Process(each["id"]).memory_full_info().uss for each in processes["processInfo"]]
    return {
        "heap MB": tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6,
        "nodes": counters["nodes"],
        "listeners": counters["jsEventListeners"],
        "processes MB": sum(own) / 1e6,
    }


def is_flat(readings: list[dict[str, float]]) -> bool:
    warm = readings[WARM_UP_HOURS:]
    third, growths = max(len(warm) // 3, 1), []
    for name in warm[0]:
        first, last = (
            statistics.median(each[name] for each in part) for part in (warm[:third], warm[-third:])
        )
        print(f"{name}: {first:.2f} in the first third, {last:.2f} in the last")
        growths.append(last / first)
    return max(growths) <= MOST_GROWTH


def play(context: BrowserContext, hours: int, pictures: Path | None) -> bool:
    from delivery.protocol import start_of
    from tests.helpers.simulated_time import simulated
    from tests.helpers.watching import today

    midnight, page, readings = start_of(today(1)), context.new_page(), []
    errors: list[str] = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    tools = context.new_cdp_session(page)
    with simulated(page, sell(midnight), start=midnight - timedelta(hours=12)) as device:
        for hour in range(hours):
            device.move_its_clock(days=DAYS_MOVED_AT.get(hour, 0))
            context.set_offline(hour in OFFLINE_AT)
            device.run(hours=1)
            if pictures:
                page.screenshot(path=pictures / f"{hour:02}.png")
            readings.append(memory(context, tools))
            figures = ", ".join(f"{name} {value:g}" for name, value in readings[-1].items())
            print(f"{(13 + hour) % 24:02}:00 {figures}", flush=True)
        device.finish()
        counted, witnessed = device.counted(), device.witnessed()
    for day in sorted({day for day, _ad in counted | witnessed}):
        shown, held = (
            sum(n for (on, _ad), n in each.items() if on == day) for each in (witnessed, counted)
        )
        print(f"{day}: {shown} shown, {held} counted")
    print(
        f"ads and days that agree: {len(counted.items() & witnessed.items())} of {len(witnessed)}"
    )
    print(f"script errors: {errors}")
    return is_flat(readings) and counted == witnessed and not errors


def main(hours: int, pictures: Path | None) -> bool:
    from django.conf import settings
    from django.test.testcases import LiveServerThread

    from tests.helpers.browser import find_chromium

    call_command("migrate", verbosity=0)
    server = LiveServerThread("127.0.0.1", lambda application: application)
    server.daemon = True
    server.start()
    server.is_ready.wait()
    settings.BASE_URL = f"http://127.0.0.1:{server.port}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright))
        print(f"Chromium {browser.version}")
        context = browser.new_context(base_url=settings.BASE_URL, viewport=PORTRAIT)
        began = time.monotonic()
        passed = play(context, hours, pictures)
        print(f"took {time.monotonic() - began:.0f} s")
        return passed


if __name__ == "__main__":
    with throwaway_home():
        os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright's loop runs in this thread.
        django.setup()
        hours = int(sys.argv[1]) if sys.argv[1:] else 24
        sys.exit(not main(hours, Path(sys.argv[2]) if sys.argv[2:] else None))
