import pytest
from django.utils import timezone

from delivery.models import Destination, Intervention, OutboxItem
from tests.helpers.pages import choose, confirm, messages_of, run_action, url_of
from tests.helpers.refused_writes import side_effect
from tests.helpers.sample_items import letter, pause_post, states_of

pytestmark = pytest.mark.django_db

SINCE = "/admin/delivery/outboxitem/replay-since/"
VIEW = "delivery.view_outboxitem"


def button(record, action):
    return url_of(record).replace("change/", f"do/{action}/")


def test_replay_asks_first_then_reports_done_and_skipped(admin_client, admin_user):
    dead, sent, unchosen = letter(), letter("sent"), letter()

    question = choose(admin_client, "replay", [dead, sent])
    assert "It has no stamp." in question.text
    assert states_of(dead) == ["dead"]
    answer = confirm(admin_client, question)

    assert states_of(dead, sent, unchosen) == ["pending", "sent", "dead"]
    assert messages_of(answer) == ["Done: 1. Skipped: 1.", f"Skipped {sent}: It has been sent."]
    assert Intervention.objects.get().made_by == admin_user


def test_select_all_leaves_what_died_after_the_rows_were_shown(admin_client):
    shown = letter()
    everything = {"action": "replay", "index": 0, "select_across": 1, "_selected_action": shown.pk}
    question = admin_client.post(url_of(OutboxItem) + "?state=dead", everything)
    late = letter()

    confirm(admin_client, question)

    assert states_of(shown, late) == ["pending", "dead"]


def test_discarding_needs_a_reason_and_shows_who_gave_it(admin_client):
    item = letter()

    assert "required" in run_action(admin_client, "discard", [item], reason=" ").text
    assert states_of(item) == ["dead"]
    run_action(admin_client, "discard", [item], reason="Handed over in person")

    assert states_of(item) == ["discarded"]
    log = admin_client.get(url_of(item)).text.partition('id="interventions"')[2]
    assert ">admin<" in log
    assert "Handed over in person" in log


def test_a_button_confirms_checks_the_state_again_and_ends_on_the_item(admin_client):
    item = letter()
    admin_client.get(button(item, "replay"))
    questions = [admin_client.post(button(item, "replay")) for _tab in range(2)]
    assert states_of(item) == ["dead"]

    first, second = (confirm(admin_client, each) for each in questions)

    assert first.redirect_chain == [(url_of(item), 302)]
    assert messages_of(first) == ["Done: 1. Skipped: 0."]
    assert "already in the queue" in messages_of(second)[1]


@pytest.mark.parametrize(
    ("state", "offered"),
    [
        ("dead", ["replay", "discard"]),
        ("pending", ["discard"]),
        ("discarded", ["replay"]),
        ("sending", []),
        ("sent", []),
    ],
)
def test_only_what_the_state_allows_is_offered(admin_client, state, offered):
    item = letter(state)

    page = admin_client.get(url_of(item)).text

    assert [name for name in ("replay", "discard") if button(item, name) in page] == offered


@pytest.mark.parametrize(("action", "other"), [("replay", "discard"), ("discard", "replay")])
def test_each_action_needs_its_own_permission(admin_client, client_with, action, other):
    item = letter()
    question = choose(admin_client, action, [item])
    client = client_with(VIEW, f"delivery.{other}_outboxitem")

    assert button(item, action) not in client.get(url_of(item)).text
    assert client.post(button(item, action)).status_code == 403
    confirm(client, question, reason="x")
    assert states_of(item) == ["dead"]

    run_action(client, other, [item], reason="x")
    assert states_of(item) != ["dead"]


def test_replay_since_shows_then_replays_what_died_from_that_time_in_japan(admin_client):
    before = letter(finished_at="2026-05-01T08:59+09:00")
    after = letter(finished_at="2026-05-01T09:00+09:00")
    given_up = letter("discarded")

    question = admin_client.get(SINCE, {"since": "2026-05-01T09:00"})
    assert "Chosen: 1" in question.text
    assert states_of(after) == ["dead"]

    assert messages_of(confirm(admin_client, question)) == ["Done: 1. Skipped: 0."]
    assert states_of(before, after, given_up) == ["dead", "pending", "discarded"]


def test_replay_since_refuses_a_bad_time_and_a_viewer(admin_client, client_with):
    item = letter()

    assert "valid date" in admin_client.post(SINCE, {"since": "yesterday"}).text
    assert "required" in admin_client.post(SINCE).text
    assert client_with(VIEW).post(SINCE, {"since": "2020-01-01"}).status_code == 403
    assert states_of(item) == ["dead"]


def test_replay_since_says_how_far_it_got_when_the_database_refuses(admin_client):
    item = letter()

    with side_effect("delivery_intervention", "RAISE SQLSTATE '53100'"):
        answer = admin_client.post(SINCE, {"since": "2020-01-01"}, follow=True)

    (message,) = messages_of(answer)
    assert "Stopped after replaying 0" in message
    assert "The disk is full" in message
    assert states_of(item) == ["dead"]


def test_a_paused_destination_says_why_and_can_be_tried_now(admin_client):
    post, running = pause_post(), Destination.objects.create(name="signage")
    for url in (url_of(Destination), url_of(post)):
        page = admin_client.get(url).text
        assert "took too long" in page
        assert button(post, "try_now") in page
        assert button(running, "try_now") not in page

    answer = choose(admin_client, "try_now", [post, running])

    post.refresh_from_db()
    assert post.probe_at <= timezone.now()
    assert "Skipped Signage receiver: It is not paused." in messages_of(answer)


def test_trying_now_needs_the_permission_to_replay(client_with):
    post = pause_post()
    viewer = client_with("delivery.view_destination")
    assert "Try now" not in viewer.get(url_of(Destination)).text
    assert viewer.post(button(post, "try_now")).status_code == 403

    client_with("delivery.view_destination", "delivery.replay_outboxitem").post(
        button(post, "try_now")
    )

    assert Destination.objects.get().probe_at <= timezone.now()
