import pytest
from django.utils import timezone
from playwright.sync_api import expect

from delivery.receiver.models import UnplayableFile
from tests.helpers.delivering import drain, edit
from tests.helpers.sample_media import image, video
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
)


@pytest.fixture(autouse=True)
def files_on_another_origin(settings, live_server):
    settings.BASE_URL = live_server.url.replace("localhost", "127.0.0.1")


def on_a_screen(page, placement):
    drain()
    screen = screen_at(placement.primary_school)
    tune_in(page, screen)
    return screen


def test_ads_take_turns_without_a_gap_and_a_broken_file_is_skipped_and_reported(page, media_root):
    first = booked(display_order=1)
    school = first.primary_school
    broken = booked(image(size=(32, 18)), primary_school=school, display_order=2)
    last = booked(video("vp9.webm"), primary_school=school, display_order=3)
    (media_root / broken.creative.file.name).write_bytes(b"not a picture")
    screen = on_a_screen(page, first)

    until(page, lambda: len(seen(page)) >= 3)
    assert seen(page)[:3] == [str(each.pk) for each in (first, last, first)]
    assert page.evaluate("gaps") == 0
    page.reload()
    until(page, UnplayableFile.objects.exists)
    assert UnplayableFile.objects.get().placement_id == broken.pk
    assert set(screen.counts.values_list("placement", flat=True)) == {first.pk, last.pk}


def test_no_failed_request_empties_the_screen_but_a_revocation_does(page):
    placement = booked()
    screen = on_a_screen(page, placement)
    expect_on(page, placement)
    answers = [{"status": 500}, {"status": 404}, {"body": "<h1>Sign in</h1>"}, {"body": "{}"}]
    page.route("**/playlist", lambda route: route.fulfill(**answers.pop()), times=len(answers))
    until(page, lambda: not answers)
    shown = len(seen(page))
    until(page, lambda: len(seen(page)) > shown)
    assert page.evaluate("gaps") == 0

    edit(screen, revoked_at=timezone.now())
    expect_idle(page)
    expect(page.locator("#idle")).to_contain_text("was revoked")


def test_counts_whose_answer_was_lost_are_sent_again_and_kept_once(page):
    placement, sent = booked(), []
    drain()
    screen = screen_at(placement.primary_school)

    def lose_the_answer(route):
        sent.append(route.fetch().status)
        route.abort()

    page.context.route("**/plays", lose_the_answer)
    tune_in(page, screen)
    until(page, lambda: plays_held(page) >= 1)
    page.reload()
    until(page, lambda: len(sent) >= 3)
    hide(page)
    until(page, lambda: plays_received(screen) == plays_held(page))
    assert set(sent) == {200}
    page.context.unroute_all(behavior="ignoreErrors")


# Over its quota, a browser aborts each transaction that writes.
FULL_DISK = """() => {
  IDBObjectStore.prototype.put = function () { this.transaction.abort(); };
}"""


def test_plays_that_a_full_disk_refuses_still_reach_the_receiver_once(page):
    placement = booked()
    screen = on_a_screen(page, placement)
    until(page, lambda: plays_held(page) >= 1)
    page.evaluate(FULL_DISK)
    shown = len(seen(page))
    until(page, lambda: len(seen(page)) >= shown + 3)
    hide(page)

    for _twice in range(2):
        page.evaluate("import('/static/player/counts.js').then(({ send }) => send().catch(String))")

    assert plays_held(page) + 2 <= plays_received(screen) <= len(seen(page))


def test_two_windows_on_one_address_count_as_one_screen(page):
    placement = booked()
    screen = on_a_screen(page, placement)
    with page.expect_popup() as popup:
        page.evaluate("void window.open(location.href)")
    popup.value.locator(".ad-frame").wait_for()
    until(page, lambda: len(seen(page)) >= 5)
    assert 1 <= plays_held(page) <= len(seen(page))
    assert plays_received(screen) <= plays_held(page)


LAYOUT = """(frame) => [...frame.querySelectorAll(".ad-caption, .ad-qr")].flatMap((part) => {
  const [box, all] = [part.getBoundingClientRect(), frame.getBoundingClientRect()];
  return [box.x - all.x, box.y - all.y, box.width, box.height].map((size) => size / all.width);
})"""


def test_the_admins_previews_lay_out_a_caption_as_the_player_does(admin_page):
    words = {"creative__caption": "<b>見本</b>" * 6, "creative__link_url": "https://example.com/"}
    placement = booked(seconds=60, **words)
    booked(creative__status="submitted", **words)
    on_a_screen(admin_page, placement)
    frame = expect_on(admin_page, placement)
    expect(frame).to_have_text(words["creative__caption"])
    played = frame.evaluate(LAYOUT)

    admin_page.set_viewport_size({"width": 1280, "height": 720})
    assert len(played) == 8
    day = f"/admin/receiver/site/{placement.primary_school.signage_id}/preview/"
    for url in ("/admin/portal/creative/queue/", day):
        admin_page.goto(url)
        assert admin_page.locator(".ad-frame").evaluate(LAYOUT) == pytest.approx(played, abs=0.005)
