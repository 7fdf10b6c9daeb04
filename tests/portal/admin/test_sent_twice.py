import pytest
from django.test import Client

from billing.models import Charge
from portal.models import Category, Creative, SentForm
from tests.helpers.concurrency import run_together
from tests.helpers.factories import AdvertiserFactory, CreativeFactory
from tests.helpers.pages import confirm, form_values, messages_of, url_of


@pytest.fixture
def charge(db):
    return {"advertiser": AdvertiserFactory().pk, "description": "<b>制作費", "yen": "50,000"}


def test_a_double_click_saves_once(transactional_db, admin_client, charge):
    url = url_of(Charge, "add")
    values = form_values(admin_client.get(url)) | charge

    def click():
        browser = Client()
        browser.cookies.load({name: each.value for name, each in admin_client.cookies.items()})
        assert browser.post(url, values).url == url_of(Charge)

    run_together(click, click)
    assert Charge.objects.count() == 1


def test_the_repeat_says_what_the_first_did_and_a_new_form_saves_anew(admin_client, charge):
    page = admin_client.get(url_of(Charge, "add"))
    [added] = messages_of(confirm(admin_client, page, **charge))

    again = confirm(admin_client, page, **charge)
    assert messages_of(again)[0] == added
    assert "nothing was done a second time" in messages_of(again)[1]
    assert "<b>制作費" not in again.text

    confirm(admin_client, admin_client.get(url_of(Charge, "add")), **charge)
    assert Charge.objects.count() == 2


def test_a_refused_form_can_be_sent_again_as_it_is(admin_client):
    taken, page = Category.objects.create(name="製造"), admin_client.get(url_of(Category, "add"))
    assert "already exists" in confirm(admin_client, page, name="製造").text
    taken.delete()
    confirm(admin_client, page, name="製造")
    assert Category.objects.count() == 1


def test_a_popup_saves_once(admin_client, charge):
    page = admin_client.get(url_of(Charge, "add") + "?_popup=1")
    first, second = (confirm(admin_client, page, **charge).text for _ in range(2))
    assert (first, Charge.objects.count()) == (second, 1)


def test_a_form_that_was_cut_off_is_not_carried_out_again(admin_client, charge):
    page = admin_client.get(url_of(Charge, "add"))
    confirm(admin_client, page, **charge)
    SentForm.objects.update(answer=None)
    assert "See whether it was saved" in messages_of(confirm(admin_client, page, **charge))[0]
    assert Charge.objects.count() == 1


@pytest.mark.parametrize("typed", ["▲5,001", "△5,001", "▲ ５，００１円", "¥▲5001"])
def test_a_discount_is_read_as_accountants_write_it(admin_client, charge, typed):
    confirm(admin_client, admin_client.get(url_of(Charge, "add")), **charge | {"yen": typed})
    assert Charge.objects.get().yen == -5_001


def test_a_second_click_that_lands_on_the_next_page_presses_nothing(admin_page):
    CreativeFactory.create_batch(3, status="submitted")
    admin_page.goto("/admin/portal/creative/queue/")

    def click(count):
        admin_page.get_by_role("button", name="Approve", exact=True).first.hover()
        admin_page.mouse.down(click_count=count)
        admin_page.mouse.up(click_count=count)

    with admin_page.expect_navigation():
        click(1)
    admin_page.evaluate("addEventListener('submit', () => sessionStorage.setItem('sent', 'yes'))")
    click(2)
    assert admin_page.evaluate("sessionStorage.getItem('sent')") is None
    with admin_page.expect_navigation():
        click(1)

    assert Creative.objects.filter(status="submitted").count() == 1
