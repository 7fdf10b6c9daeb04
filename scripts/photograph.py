"""Remakes every image in the docs, in both languages, from a demo that is deleted afterwards."""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs/images"
KEIJI = (sys.executable, str(ROOT / "manage.py"))
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chromium-headless-shell")
WIDTH = 1440


@dataclass(frozen=True)
class Shot:
    name: str
    path: str
    height: int = 760
    clicks: tuple[str, ...] = ()
    tick: str = ""


SHOTS = (
    Shot("home", "", height=1100),
    Shot("import", "portal/advertiser/import/"),
    Shot("availability", "portal/loop/availability/"),
    Shot("review", "portal/creative/queue/"),
    Shot("sale", "billing/quote/sale/", height=1080, tick="[name=places]"),
    Shot("renew", "billing/quote/renewals/"),
    Shot("report", "delivery/run/", 1100, clicks=("#latest-ads a[href*='/change/']",)),
    Shot("outbox", "delivery/outboxitem/", clicks=("#causes a",)),
    Shot("month", "", clicks=("#tour a[href*='/issue/']",)),
)


@contextmanager
def throwaway_demo() -> Iterator[str]:
    """Yields what the demo printed. It gets none of the caller's settings or data."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        home.chmod(0o711)  # Under root, PostgreSQL's own account must pass through.
        (home / "env").touch()
        env = {
            "PATH": os.environ["PATH"],
            "KEIJI_HOME": folder,
            "KEIJI_ENV_FILE": str(home / "env"),
            "KEIJI_DEMO": "1",
            "KEIJI_LANGUAGE": "en",
        }
        command = [*KEIJI, "demo", "--port", "0"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
            try:
                yield read_until_ready(demo)
            finally:
                demo.terminate()
                demo.wait()
                subprocess.run([*KEIJI, "stop_database"], env=env, check=True)


def read_until_ready(demo: "subprocess.Popen[str]") -> str:
    printed = ""
    for line in demo.stdout or ():
        printed += line
        if "Ctrl-C" in line:
            return printed
    raise SystemExit(f"The demo did not start:\n{printed}")


def value_after(label: str, printed: str) -> str:
    return str(re.findall(rf"{label} (\S+)", printed)[0])


def sign_in(page: Page, printed: str) -> str:
    """Returns the admin's address."""
    page.goto(value_after("running at", printed).rstrip("."))
    page.fill("#id_username", value_after("Username:", printed))
    page.fill("#id_password", value_after("Password:", printed))
    page.click("#login-form [type=submit]")
    page.wait_for_url("**/admin/")
    return page.url


def take(page: Page, shot: Shot, *, admin: str) -> Image.Image:
    page.set_viewport_size({"width": WIDTH, "height": shot.height})
    response = page.goto(admin + shot.path)
    if not (response and response.ok):
        raise SystemExit(f"{shot.name}: /admin/{shot.path} did not open.")
    for selector in shot.clicks:
        with page.expect_navigation() as navigation:
            page.locator(selector).first.click()
        if not navigation.value.ok:
            raise SystemExit(f"{shot.name}: {page.url} did not open.")
    if shot.tick:
        page.locator(shot.tick).first.check()
    page.evaluate("document.getElementById('tour')?.remove()")  # Staff's home page has none.
    page.mouse.move(0, 0)
    return capture(page)


def capture(page: Page) -> Image.Image:
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return picture.quantize(256, method=Image.Quantize.FASTOCTREE)  # Keeps each file small.


def take_player(page: Page, *, address: str) -> Image.Image:
    page.set_viewport_size({"width": 960, "height": 540})
    page.goto(address)
    page.locator(".ad-caption + .ad-qr").wait_for(timeout=120_000)
    return capture(page)


def main() -> None:
    with throwaway_demo() as printed, sync_playwright() as playwright:
        installed = next(filter(None, map(shutil.which, BROWSERS)), None)
        browser = playwright.chromium.launch(executable_path=os.getenv("CHROMIUM") or installed)
        page = browser.new_page(timezone_id="Asia/Tokyo")
        admin = sign_in(page, printed)
        for language in ("en", "ja"):
            page.context.add_cookies([{"name": "django_language", "value": language, "url": admin}])
            (IMAGES / language).mkdir(parents=True, exist_ok=True)
            for shot in SHOTS:
                path = IMAGES / language / f"{shot.name}.png"
                take(page, shot, admin=admin).save(path, optimize=True)
                sys.stdout.write(f"{path.relative_to(ROOT)}\n")
        player = take_player(page, address=value_after("Screen:", printed))
        player.save(IMAGES / "en/player.png", optimize=True)


if __name__ == "__main__":
    main()
