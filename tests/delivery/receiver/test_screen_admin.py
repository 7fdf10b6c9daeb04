from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry

from delivery.receiver.models import Screen
from portal.booking import rebooking
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import PlacementFactory
from tests.helpers.play_counts import played
from tests.helpers.screens import add_screen, failure, poll, send, tally
from tests.helpers.wire import MAY, deliver, make_item

SCREENS = "/admin/receiver/screen/"


def test_adding_a_screen_ends_on_its_working_address(schools, role_client, client):
    form = {"school": schools[0], "name": "昇降口"}

    page = role_client("operations").post(f"{SCREENS}add/", form, follow=True)

    assert Screen.objects.get().address in page.text
    assert poll(client, Screen.objects.get()).status_code == 200


def test_a_reader_is_not_shown_the_address(screen, role_client):
    page = role_client("read_only").get(f"{SCREENS}{screen.pk}/change/")

    assert screen.name in page.text
    assert screen.token not in page.text


def test_revoking_stops_one_screen_and_says_who_did_it(screen, role_client, client):
    operator, other = role_client("operations"), add_screen(screen.school_id)
    button = f"{SCREENS}{screen.pk}/do/revoke/"
    assert button in operator.get(f"{SCREENS}{screen.pk}/change/").text

    operator.post(button, {"_confirmed_rows": operator.post(button).context["signed_rows"]})

    assert [poll(client, each).status_code for each in (screen, other)] == [410, 200]
    assert LogEntry.objects.get().object_id == str(screen.pk)


def test_the_list_follows_a_screens_state(screen, admin_client, client, time_machine):
    def is_listed_as(state):
        return screen in admin_client.get(SCREENS, {"state": state}).context["cl"].result_list

    assert is_listed_as("unheard")
    poll(client, screen)
    assert is_listed_as("online")
    send(client, screen, failures=[failure(detail="<b>broken</b>")])
    assert is_listed_as("skipping")
    assert "&lt;b&gt;broken" in admin_client.get(f"{SCREENS}{screen.pk}/change/").text
    time_machine.shift(timedelta(hours=1))
    assert is_listed_as("offline")
    assert not is_listed_as("online")


def test_a_screen_leads_to_its_counts(screen, admin_client, client):
    send(client, screen, tally())

    page = admin_client.get("/admin/receiver/playcount/", {"screen": screen.pk})

    assert [count.plays for count in page.context["cl"].result_list] == [10]


@pytest.mark.parametrize(
    ("day", "words"),
    [
        ("", "見本の広告"),
        ("2027-03-31", "No ad plays"),
        ("2027-04-01", "見本の広告"),
        ("2027-04-30", "見本の広告"),
        ("2027-05-01", "No ad plays"),
        ("9999-12-31", "errorlist"),
        ("soon", "errorlist"),
    ],
)
def test_the_preview_shows_an_ad_on_its_days_only(screen, schools, admin_client, day, words):
    deliver(make_item(schools[:1], revision=2, ad={"endsAt": MAY}))

    page = admin_client.get(f"/admin/receiver/site/{schools[0]}/preview/", {"day": day})

    assert words in page.text


def test_counts_are_found_by_any_name_and_keep_their_ads_title(transactional_db, admin_client):
    placement, other = PlacementFactory(creative__title="工場見学"), PlacementFactory()
    drain()
    for each in (placement, other):
        played(each.pk, each.primary_school.signage_id, "2026-04-01", 5)
    with rebooking():
        edit(placement, status="cancelled")
    drain()

    def found(term):
        page = admin_client.get("/admin/receiver/playcount/", {"q": term})
        return [str(count.placement) for count in page.context["cl"].result_list]

    school, advertiser = placement.primary_school, placement.contract.advertiser
    for term in (
        "工場",
        "2026/4/1 工場",
        school.name,
        f"{school.code} {advertiser.name}",
        placement.pk,
        school.signage_id,
    ):
        assert found(term) == ["工場見学"]
    assert found(f"工場 {other.primary_school.name}") == []
