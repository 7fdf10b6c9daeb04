from portal.models import Advertiser, Placement
from tests.helpers.factories import AdvertiserFactory, PlacementFactory
from tests.helpers.pages import choose, confirm, form_values, messages_of, run_action, url_of


def press(client, record, label):
    page = client.get(url_of(record)).context
    urls = {
        str(each.label): each.url for each in (*page["next_step"].buttons, *page["other_steps"])
    }
    return confirm(client, client.post(urls[label]))


def test_confirming_takes_only_holds_and_says_what_is_still_off_air(admin_client):
    held = PlacementFactory(status="held", creative=None)
    cancelled = PlacementFactory(status="cancelled")
    report = messages_of(run_action(admin_client, "confirm_hold", [held, cancelled]))
    assert list(Placement.objects.filter(status="confirmed")) == [held]
    assert report[0] == "Done: 1. Skipped: 1."
    assert report[2].endswith(f"approved: {held.code}")


def test_an_advertiser_is_paused_and_resumed_from_its_page(role_client):
    advertiser, sales = AdvertiserFactory(), role_client("sales")
    assert press(sales, advertiser, "Pause").wsgi_request.path == url_of(advertiser)
    assert Advertiser.objects.get().status == "paused"
    press(sales, advertiser, "Resume")
    assert Advertiser.objects.get().status == "active"


def test_a_button_cannot_delete(admin_client):
    advertiser = AdvertiserFactory()
    url = f"{url_of(Advertiser)}{advertiser.pk}/do/delete_selected/"
    assert admin_client.post(url, {"post": "yes"}).status_code == 403


def test_pausing_first_names_the_ads_that_stop(admin_client):
    placement = PlacementFactory()
    chosen = choose(admin_client, "pause", [placement.contract.advertiser])
    page = admin_client.post(url_of(Advertiser), form_values(chosen))
    assert placement.primary_school.name in page.text
    assert Advertiser.objects.get().status == "active"
