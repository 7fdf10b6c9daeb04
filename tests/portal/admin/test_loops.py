import pytest

from portal.admin import actions, loops
from portal.models import Loop, School
from tests.helpers import factories
from tests.helpers.pages import (
    choose,
    confirm,
    form_values,
    messages_of,
    run_action,
    submit,
    url_of,
)
from tests.helpers.refused_writes import side_effect

pytestmark = pytest.mark.django_db


def booked_at(placement):
    return {booking.school for booking in placement.bookings.live()}


def test_a_new_loop_takes_picked_schools_and_pasted_codes(admin_client, admin_user):
    picked, first, second = schools = factories.SchoolFactory.create_batch(3)
    pasted = f" {first.code.lower()}、\r\n{second.code.replace('Z', 'Ｚ')},{picked.code}"

    url = url_of(Loop, "add")
    submit(admin_client, url, code="L", name="n", add_schools=[picked.pk], add_codes=pasted)

    members = Loop.objects.get().members.all()
    assert {(row.school, row.created_by) for row in members} == {(s, admin_user) for s in schools}


def test_an_unknown_code_is_named_and_nothing_is_added(admin_client):
    loop, school = factories.LoopFactory(), factories.SchoolFactory()

    page = submit(admin_client, url_of(loop), add_codes=f"{school.code} NOSUCH")

    assert "No school has the code NOSUCH." in page.text
    assert not loop.members.exists()


def test_a_school_with_nothing_for_sale_is_named_as_it_joins(admin_client):
    ours = factories.SchoolFactory()
    stranger = factories.SchoolFactory(signage_id=None, rotation_seconds=None)
    by_form, by_action = factories.LoopFactory.create_batch(2)

    pages = [
        submit(admin_client, url_of(by_form), add_codes=f"{ours.code} {stranger.code}"),
        run_action(admin_client, "add_to_loop", [ours, stranger], loop=by_action.pk),
    ]

    for page in pages:
        assert f"so no ad reaches them yet: {stranger}. " in messages_of(page)[0]


def test_a_school_cannot_join_and_leave_in_one_save(admin_client):
    school = factories.SchoolFactory()
    loop = factories.LoopFactory(schools=[school])

    page = submit(admin_client, url_of(loop), add_codes=school.code, take_out=[school.pk])

    assert "cannot be both added and taken out" in page.text


def test_bookings_follow_the_loop(transactional_db, admin_client):
    primary, leaving, joining = factories.SchoolFactory.create_batch(3)
    placement = factories.placement_on_loop([primary, leaving])

    url = url_of(placement.loop)
    page = submit(admin_client, url, add_schools=[joining.pk], take_out=[leaving.pk])

    assert booked_at(placement) == {primary, joining}
    assert "primary school" not in " ".join(messages_of(page))


@pytest.mark.parametrize("from_list", [False, True])
def test_taking_out_a_primary_school_warns_that_it_keeps_the_ad(admin_client, from_list):
    placement = factories.placement_on_loop()
    primary = placement.primary_school

    if from_list:
        page = run_action(admin_client, "take_out_of_loop", [primary], loop=placement.loop_id)
    else:
        page = submit(admin_client, url_of(placement.loop), take_out=[primary.pk])

    assert "keeps the ad of" in messages_of(page)[0]
    assert url_of(placement) in messages_of(page)[0]
    assert primary in booked_at(placement)


def test_members_beyond_those_shown_stay(admin_client, monkeypatch):
    monkeypatch.setattr(loops, "MEMBERS_SHOWN", 2)
    loop = factories.LoopFactory(schools=factories.SchoolFactory.create_batch(3))

    assert "Only the first 2 are shown" in admin_client.get(url_of(loop)).text
    submit(admin_client, url_of(loop), name="renamed")

    assert Loop.objects.get().name == "renamed"
    assert loop.members.count() == 3


def test_an_action_reports_what_it_did_and_why_it_skipped(admin_client):
    member, new, gone = schools = factories.SchoolFactory.create_batch(3)
    loop = factories.LoopFactory(schools=[member])
    asked = choose(admin_client, "add_to_loop", schools)
    assert loop.members.count() == 1
    School.objects.filter(pk=gone.pk).delete()

    page = confirm(admin_client, asked, loop=loop.pk)

    assert set(loop.schools.all()) == {member, new}
    assert messages_of(page) == [
        "Done: 1. Skipped: 2.",
        f"Skipped {member}: Already in the loop.",
        f"Skipped {gone.pk}: It no longer exists.",
    ]


def test_select_all_acts_only_on_the_rows_that_were_shown(admin_client):
    shown = factories.SchoolFactory.create_batch(2, prefecture=1)
    factories.SchoolFactory(prefecture=2)
    loop = factories.LoopFactory()
    everything = {"action": "add_to_loop", "index": 0, "select_across": 1, "_selected_action": 0}
    asked = admin_client.post(url_of(School) + "?prefecture__exact=1", everything)
    factories.SchoolFactory(prefecture=1)

    confirm(admin_client, asked, loop=loop.pk)

    assert list(loop.schools.all()) == shown


def test_an_action_asks_again_for_a_missing_answer(admin_client):
    page = run_action(admin_client, "add_to_loop", [factories.SchoolFactory()])

    assert page.context["form"].errors == {"loop": ["This field is required."]}


def test_an_action_refuses_more_rows_than_its_limit(admin_client, monkeypatch):
    monkeypatch.setattr(actions, "MAX_ROWS", 1)

    page = choose(admin_client, "add_to_loop", factories.SchoolFactory.create_batch(2))

    assert messages_of(page) == ["Nothing was done: choose at most 1 rows at a time."]


def test_an_action_refused_at_commit_keeps_its_answers(transactional_db, admin_client):
    loop, school = factories.LoopFactory(), factories.SchoolFactory()

    with side_effect("portal_loopschool", "UPDATE portal_loopschool SET created_by_id = -1"):
        page = run_action(admin_client, "add_to_loop", [school], loop=loop.pk)

    assert "Trying again will not help" in page.text
    assert form_values(page)["loop"] == [str(loop.pk)]
    assert not loop.members.exists()


def test_a_viewer_cannot_run_an_action(admin_client, client):
    loop = factories.LoopFactory()
    asked = choose(admin_client, "add_to_loop", [factories.SchoolFactory()])
    client.force_login(factories.UserFactory(permissions=["portal.view_school"]))

    confirm(client, asked, loop=loop.pk)

    assert not loop.members.exists()
