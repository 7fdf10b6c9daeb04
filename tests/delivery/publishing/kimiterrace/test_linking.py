"""Schools are linked from the platform's list, and only as a person confirmed."""

from uuid import UUID

from delivery.publishing.kimiterrace.linking import link_schools, read_links
from portal.models import School
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import SchoolFactory, UserFactory, placement_on_loop
from tests.helpers.kimiterrace import ids, linked_schools
from tests.helpers.stand_in_rules import HANG_UP

PAGE = "/admin/portal/school/link/"


def unlinked(name, **fields):
    return SchoolFactory(name=name, signage_id=None, **fields)


def links():
    return {name: str(id_) for name, id_ in School.objects.values_list("name", "signage_id") if id_}


def test_it_suggests_by_code_then_by_name_and_never_between_two(platform):
    coded, named = unlinked("見本北高等学校"), unlinked("岐阜県立見本南高等学校")
    unlinked("見本南高等学校", prefecture=23)
    unlinked("見本東高等学校"), unlinked("見本東高校")
    platform.add_school("名前の違う高校", coded.code)
    for name in ("見本南 高校", "見本東高校", "見本北高等学校"):
        platform.add_school(name)

    suggested = [(each.theirs.name, each.ours, each.match) for each in read_links().suggestions]

    assert suggested == [
        ("名前の違う高校", coded, "code"),
        ("見本南 高校", named, "name"),
        ("見本東高校", None, "none"),
        ("見本北高等学校", None, "none"),
    ]
    assert links() == {}


def test_the_page_links_what_is_ticked_or_chosen_and_waiting_ads_go(platform, admin_client):
    coded, named = unlinked("見本北高校"), unlinked("見本南高校")
    chosen = unlinked("見本西高校", rotation_seconds=None)
    north = platform.add_school(coded.name, coded.code)
    platform.add_school(named.name)
    west = platform.add_school("西")
    placement = placement_on_loop([coded, named])

    rows = admin_client.get(PAGE).context["form"].rows()
    typed = {"link": [row["tick"] for row in rows if row["is_ticked"]], west: chosen.pk}
    assert "no figure yet for 見本西高校" in admin_client.post(PAGE, typed).text
    assert links() == {}

    typed["rotation_seconds"] = 60
    assert "Done: 2. Skipped: 0." in admin_client.post(PAGE, typed, follow=True).text
    assert "Done: 0. Skipped: 2." in admin_client.post(PAGE, typed, follow=True).text
    assert links() == {"見本北高校": north, "見本西高校": west}
    drain()
    assert platform.schools_playing(placement.pk) == {north}


def test_a_choice_that_is_stale_or_doubled_is_skipped(platform):
    [linked] = linked_schools(platform, 1)
    twice, late, second = unlinked("二度"), unlinked("遅れ"), unlinked("二番目")
    one, two, three = (UUID(platform.add_school(name)) for name in "一二三")
    chosen = {one: twice, two: twice, three: linked, UUID(int=1): late, linked.signage_id: second}

    result = link_schools(chosen, rotation_seconds=None, by=UserFactory())

    assert (result.done, len({why for _school, why in result.skipped})) == ([], 4)
    assert links() == {linked.name: str(linked.signage_id)}


def test_a_school_that_comes_back_gets_its_ads_by_one_tick(platform, admin_client):
    schools = linked_schools(platform, 2)
    placement = placement_on_loop(schools)
    drain()
    platform.remove_school(schools[1].signage_id)
    edit(placement, seconds=9)
    assert drain().dead == 1
    assert read_links().unlisted == [schools[1]]

    platform.add_school(schools[1].name, id=schools[1].signage_id)
    [row] = admin_client.get(PAGE).context["form"].rows()
    admin_client.post(PAGE, {"link": row["tick"]})

    assert drain().sent == 1
    assert platform.schools_playing(placement.pk) == ids(*schools)


def test_connecting_leads_to_the_page_which_says_when_the_list_is_away(platform, admin_client):
    platform.around_read = lambda *request: HANG_UP
    action = {"action": "connect", "_selected_action": unlinked("見本高校").pk}
    page = admin_client.post("/admin/portal/school/", action, follow=True)
    assert (page.redirect_chain[0][0], page.status_code) == (PAGE, 502)
    assert "No school was connected. The other side could not be reached." in page.text
