import socket

import pytest

from delivery.models import OutboxItem
from delivery.outbox.replay import discard
from delivery.outbox.worker import Worker
from delivery.receiver.models import Site
from portal.booking import rebooking
from portal.models import Creative, School
from tests.helpers.factories import PlacementFactory, SchoolFactory, placement_on_loop
from tests.helpers.pages import choose, confirm, messages_of, run_action, url_of
from tests.helpers.refused_writes import side_effect

pytestmark = pytest.mark.django_db(transaction=True)


def drain():
    with Worker() as worker:
        worker.drain()


def panel(client, placement):
    return client.get(url_of(placement)).text.partition('id="delivery"')[2]


def at_each_school(client, placement):
    rows = panel(client, placement).split("<tr>")
    return [
        row.partition('class="badge')[2].partition(">")[2].partition("<")[0]
        for row in rows
        if "/portal/school/" in row
    ]


def test_a_placement_shows_each_school_as_it_is_connected_delivered_and_withdrawn(admin_client):
    schools = [*SchoolFactory.create_batch(2), SchoolFactory(signage_id=None)]
    placement = placement_on_loop(schools)
    waiting, behind, has = "School not connected", "On its way", "At the receiver"
    assert at_each_school(admin_client, placement) == [waiting, behind, behind]
    assert url_of(OutboxItem.objects.get()) in panel(admin_client, placement)

    drain()
    assert at_each_school(admin_client, placement) == [waiting, has, has]

    question = choose(admin_client, "connect", schools)
    assert Site.objects.count() == 2
    assert messages_of(confirm(admin_client, question)) == ["Done: 3. Skipped: 0."]
    drain()
    assert at_each_school(admin_client, placement) == [has, has, has]

    with rebooking():
        placement.loop.schools.remove(schools[1])
    assert at_each_school(admin_client, placement)[0] == "Still on screens"
    drain()
    assert at_each_school(admin_client, placement) == [has, has, "Withdrawn"]


def test_a_takedown_is_not_shown_as_done_until_it_is_confirmed(admin_client, client_with):
    placement = PlacementFactory()
    drain()
    placement.creative = None
    placement.save()
    assert at_each_school(admin_client, placement) == ["Still on screens"]
    assert "outboxitem" not in panel(client_with("portal.view_placement"), placement)

    item = OutboxItem.objects.unfinished().get()
    discard([item.pk], by=None, reason="By mistake")
    assert "Nothing is queued" in panel(admin_client, placement)

    run_action(admin_client, "replay", [item])
    drain()
    assert at_each_school(admin_client, placement) == ["No creative"]


def test_a_placement_gives_every_reason_why_it_is_off_air(admin_client):
    placement = PlacementFactory(
        status="held", contract__status="draft", creative__status=Creative.Status.SUBMITTED
    )

    text = panel(admin_client, placement)

    for words in ("placement is “Held”", "contract is “Draft”", "creative is “", "never been on"):
        assert words in text


def test_connecting_says_so_when_the_receiver_is_down(admin_client, settings):
    school = SchoolFactory(signage_id=None)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.SIGNAGE_URL = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        settings.SIGNAGE_KEY = "sample-key"

        page = run_action(admin_client, "connect", [school])

    assert "No school was connected. The other side could not be reached." in page.text
    assert School.objects.get().signage_id is None


def test_a_refusal_by_our_database_is_explained_and_undoes_nothing_at_the_receiver(admin_client):
    school = SchoolFactory(signage_id=None)

    with side_effect("portal_school", "RAISE SQLSTATE '53100'", on="UPDATE", at_commit=True):
        page = run_action(admin_client, "connect", [school])

    assert "The disk is full" in page.text
    assert School.objects.get().signage_id is None
    # The built-in receiver shares our connection: inside a transaction, this would be gone too.
    assert Site.objects.get().code == school.code
    assert messages_of(confirm(admin_client, page)) == ["Done: 1. Skipped: 0."]


def test_connecting_needs_the_permission_to_change_schools(admin_client, client_with):
    question = choose(admin_client, "connect", [SchoolFactory(signage_id=None)])

    confirm(client_with("portal.view_school"), question)
    assert not Site.objects.exists()

    confirm(client_with("portal.change_school"), question)
    assert Site.objects.exists()


def test_a_school_is_connected_from_its_own_page(admin_page, client_with):
    school, other = SchoolFactory.create_batch(2, signage_id=None)
    assert 'value="connect"' not in client_with("portal.view_school").get(url_of(school)).text

    admin_page.goto(url_of(school))
    admin_page.get_by_role("button", name="Connect to the receiver").click()
    admin_page.get_by_role("button", name="Confirm").click()
    admin_page.get_by_text("Done: 1. Skipped: 0.").wait_for()
    assert list(School.objects.filter(signage_id=None)) == [other]
