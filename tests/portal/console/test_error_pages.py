import re

import pytest
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from portal.models import Category, User
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.links import visitor
from tests.helpers.pages import url_of
from tests.helpers.paying import pay_path

HOME = reverse("admin:index")
SITE = "http://testserver"


def heading(response):
    return re.search(r"<h1>(.*?)</h1>", response.text)[1]


def way_back(response):
    found = re.search(r'href="([^"]*)">(Go back|Open the form again)<', response.text)
    return found and found[1]


def is_plain(response):
    return "outside.css" in response.text and not re.search("admin|Keiji", response.text)


@pytest.fixture
def checked_client(admin_user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    return client


@pytest.mark.parametrize(
    ("language", "url", "status", "title"),
    [
        ("en", url_of(User, "add"), 403, "You do not have permission for this"),
        ("ja", url_of(User, "add"), 403, "この操作を行う権限がありません"),
        ("en", "/admin/nowhere/", 404, "There is no such page"),
        ("ja", "/nowhere", 404, "ページが見つかりません"),
    ],
)
def test_staff_stay_in_the_admin_in_their_language(
    role_client, settings, language, url, status, title
):
    client = role_client("sales")
    client.cookies[settings.LANGUAGE_COOKIE_NAME] = language

    page = client.get(url)

    assert (page.status_code, heading(page)) == (status, title)
    assert 'id="nav-sidebar"' in page.text
    assert f'class="button" href="{HOME}"' in page.text
    assert "no-store" in page["Cache-Control"]


@pytest.mark.parametrize(
    ("came_from", "back"),
    [
        (f"{SITE}/admin/portal/school/?q=a", f"{SITE}/admin/portal/school/?q=a"),
        (f"{SITE}/admin/nowhere/", None),
        ("http://127.0.0.1:9/admin/", None),
        ("javascript:history.back()", None),
        ("http://[", None),
    ],
)
def test_the_way_back_is_another_page_of_ours(admin_client, came_from, back):
    assert way_back(admin_client.get("/admin/nowhere/", headers={"Referer": came_from})) == back


def test_an_expired_form_saves_nothing_and_leads_back_to_the_form(checked_client):
    url = url_of(Category, "add")

    page = checked_client.post(url, {"name": "Late", "csrfmiddlewaretoken": "a" * 64})

    assert (page.status_code, heading(page)) == (403, "This form has expired")
    assert "Nothing was saved." in page.text
    assert way_back(page) == SITE + url
    assert not Category.objects.filter(name="Late").exists()


def test_a_form_with_too_many_fields_is_explained(admin_client, settings):
    ticks = {"_selected_action": range(settings.DATA_UPLOAD_MAX_NUMBER_FIELDS + 1)}
    page = admin_client.post(url_of(Category, "changelist"), ticks)
    assert (page.status_code, heading(page)) == (400, "The request could not be understood")
    assert "tick fewer" in page.text


@pytest.mark.parametrize("url", ["/nowhere", "/link/", "/billing/pay/", "/media/creatives/a.png"])
def test_a_visitor_sees_nothing_of_the_admin(client, url):
    page = client.get(url)
    assert (page.status_code, heading(page)) == (404, "There is no such page")
    assert is_plain(page)


def test_nor_does_someone_who_is_no_longer_staff(admin_client, admin_user):
    User.objects.create_superuser("successor", password="sample")
    User.objects.filter(pk=admin_user.pk).update(is_staff=False)
    assert is_plain(admin_client.get("/nowhere"))


def test_a_visitor_chooses_a_language_as_on_a_links_page(client):
    assert 'href="?lang=ja"' in client.get("/nowhere").text
    assert heading(client.get("/nowhere?lang=ja")) == "ページが見つかりません"
    assert heading(client.get("/nowhere?lang=xx")) == "There is no such page"


def test_an_expired_pay_page_says_that_nothing_was_charged(db):
    url = pay_path(issued_invoice())
    page = visitor().post(url)
    assert (page.status_code, way_back(page)) == (403, SITE + url)
    assert "Nothing was saved or charged." in page.text
    assert is_plain(page)


def test_a_request_for_another_host_gets_the_plain_page(admin_client):
    page = admin_client.get(HOME, headers={"Host": "wrong.invalid"})
    assert (page.status_code, way_back(page)) == (400, None)
    assert is_plain(page)


@pytest.mark.parametrize("url", ["/api/partner/nowhere", "/screen/unknown/playlist"])
def test_programs_still_get_a_problem_document(client, db, settings, url):
    settings.PARTNER_API_KEYS = ["key"]
    answer = client.get(url, headers={"X-Partner-Key": "key"})
    assert (answer.status_code, answer["Content-Type"]) == (404, "application/problem+json")


def test_an_expired_form_can_be_sent_again_on_a_phone(admin_page, settings):
    page = admin_page
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(url_of(Category, "add"))
    page.locator("#id_name").fill("Late")
    page.context.clear_cookies(name=settings.CSRF_COOKIE_NAME)
    page.locator("[name=_save]").click()
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.get_by_role("link", name="Open the form again").click()
    page.locator("#id_name").fill("Late")
    page.locator("[name=_save]").click()

    expect(page.locator(".messagelist .success")).to_be_visible()
    assert Category.objects.filter(name="Late").count() == 1
