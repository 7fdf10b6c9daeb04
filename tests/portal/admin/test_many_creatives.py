import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from portal.admin.creative_batch import MOST_FILES
from portal.media.storage import store_media
from portal.models import Creative
from tests.helpers.factories import AdvertiserFactory, CreativeFactory, PlacementFactory
from tests.helpers.pages import confirm, form_values, messages_of, url_of
from tests.helpers.sample_media import SVG, image, lettering, upload, video

PAGE = reverse("admin:portal_creative_add_many")


@pytest.fixture
def sales(db, role_client):
    AdvertiserFactory(code="A1", name="見本商事")
    AdvertiserFactory(code="A2", name="見本工業")
    return role_client("sales")


def preview(client, files, **chosen):
    """As the page's script does."""
    answers = [
        {"name": name, **client.post(PAGE, {"upload": upload(content, name)}).json()}
        for name, content in files.items()
    ]
    return client.post(PAGE, {"files": json.dumps(answers), **chosen})


def added():
    return sorted(Creative.objects.values_list("advertiser__code", "title"))


def test_each_file_is_previewed_and_a_bad_one_stops_no_other(sales):
    PlacementFactory(contract__advertiser__code="A3", creative=None)
    page = preview(
        sales,
        {
            "A1_Spring.png": lettering("black"),
            "A1_Copy.png": lettering("black"),
            "A2_Drawing.png": SVG,
            "A3_Film.mp4": video("thirty.mp4"),
            "Whose.png": image(),
        },
    )
    assert "To add: 2. Without an advertiser: 1. Cannot be used: 1. Repeats: 1." in page.text
    for words in ("SVG drawing", "Transparent parts are black", "7-second slot cuts it off"):
        assert words in page.text
    assert added() == []
    assert messages_of(confirm(sales, page, step="add"))[0] == "Done: 2. Skipped: 3."
    assert added() == [("A1", "Spring"), ("A3", "Film")]
    assert {(each.status, each.submitted_by) for each in Creative.objects.all()} == {
        ("submitted", page.wsgi_request.user)
    }


def test_the_same_files_again_add_nothing_even_from_an_older_preview(sales):
    first, second = (preview(sales, {"A1_Spring.png": image()}) for _person in range(2))
    confirm(sales, first, step="add")
    assert "has this file already" in messages_of(confirm(sales, second, step="add"))[1]
    assert "has this file already" in preview(sales, {"Renamed.png": image()}).text
    assert added() == [("A1", "Spring")]


def test_a_shared_file_and_a_repeated_title_are_added_with_a_word(sales):
    files = {"A1_Spring.png": image(), "A2_Spring.png": image(), "A2_Spring.jpg": image("JPEG")}
    page = preview(sales, files)
    assert "also a creative of 見本商事 (A1)" in page.text
    assert page.text.count("another creative of this title") == 1


def test_an_advertiser_is_chosen_for_all_or_for_one_and_a_mistyped_one_adds_nothing(sales):
    usual = AdvertiserFactory(code="A3")
    files = {"One.png": image(), "Two.jpg": image("JPEG"), "A2_Three.gif": image("GIF")}
    page = preview(sales, files, advertiser=usual.pk)
    page = confirm(sales, page, step="add", **{"1-advertiser": "見本", "1-title": "Second"})
    assert "Choose an advertiser from the list" in page.text
    assert added() == []
    confirm(sales, page, step="add", **{"1-advertiser": "見本商事"})
    assert added() == [("A1", "Second"), ("A2", "Three"), ("A3", "One")]


def test_the_most_files_fit_one_form_and_one_more_is_refused(sales):
    answer = {"name": "A1_Same.png", **sales.post(PAGE, {"upload": upload(image())}).json()}
    too_many = sales.post(PAGE, {"files": json.dumps([answer] * (MOST_FILES + 1))})
    assert messages_of(too_many) == ["Choose at most 400 files at a time."]
    rows = {f"{n}-{name}": "A1" for n in range(MOST_FILES) for name in ("advertiser", "title")}
    sales.post(PAGE, {"files": json.dumps([answer] * MOST_FILES), "step": "add", **rows})
    assert added() == [("A1", "A1")]


def test_a_list_that_the_page_did_not_make_adds_nothing(sales):
    unsigned = [{"name": "A1_Spring.png", "stored": json.dumps(store_media(upload(image())))}]
    assert "It did not arrive" in sales.post(PAGE, {"files": json.dumps(unsigned)}).text
    for files in ("{", "[1]", '[{"name": 1}]', "7"):
        assert sales.post(PAGE, {"files": files}).status_code == 400


def test_a_reviewer_approves_the_whole_queue_with_the_flawed_first(db, role_client):
    dark = CreativeFactory(status="submitted", transparency="illegible")
    CreativeFactory.create_batch(2, status="submitted")
    draft, reviewer = CreativeFactory(status="draft"), role_client("review")
    values = form_values(reviewer.get(reverse("admin:portal_creative_queue")))
    page = reviewer.post(
        f"{url_of(Creative)}?status__exact=submitted", values | {"action": "approve"}
    )
    assert (page.context["flagged"], page.context["cards"][0][0]) == (1, dark)
    assert messages_of(confirm(reviewer, page)) == ["Done: 3. Skipped: 0."]
    assert list(Creative.objects.exclude(status="approved")) == [draft]


def test_in_chromium_a_file_that_does_not_arrive_stops_no_other(admin_page):
    AdvertiserFactory(code="A1")
    page = admin_page
    page.goto(PAGE)
    page.route(f"**{PAGE}", lambda route: route.abort(), times=1)
    files = {"A1_Lost.png": image("GIF"), "A1_Spring.png": image()}
    page.set_input_files(
        "#chosen", [{"name": n, "mimeType": "image/png", "buffer": b} for n, b in files.items()]
    )
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_role("row", name="A1_Lost.png")).to_contain_text("It did not arrive")
    page.get_by_role("button", name="Add and submit for review").click()
    expect(page.get_by_text("Done: 1. Skipped: 1.")).to_be_visible()
    assert added() == [("A1", "Spring")]


def test_in_chromium_the_advertiser_of_all_files_is_found_by_typing(role_page):
    AdvertiserFactory(code="A3", name="見本学院")
    page = role_page("sales")
    page.goto(PAGE)
    page.set_input_files(
        "#chosen", [{"name": "Spring.png", "mimeType": "image/png", "buffer": image()}]
    )
    page.locator(".select2-selection").click()
    page.keyboard.type("学院")
    page.locator(".select2-results").get_by_text("見本学院").click()
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_role("button", name="Add and submit for review").click()
    expect(page.get_by_text("Done: 1.")).to_be_visible()
    assert added() == [("A3", "Spring")]
