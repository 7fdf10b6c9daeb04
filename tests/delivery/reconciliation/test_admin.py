import pytest
from django.urls import reverse

from delivery.models import DefaultOwner, Finding
from delivery.reconciliation.runs import reconcile
from tests.helpers.factories import AdvertiserFactory, UserFactory
from tests.helpers.pages import choose, confirm, messages_of, run_action, submit, url_of


@pytest.fixture
def boss(shelf, client):
    user = UserFactory(is_superuser=True)
    client.force_login(user)
    shelf.differ("a", by="<b>1</b>")
    shelf.differ("b", kind="over", advertiser=AdvertiserFactory(account_owner=UserFactory()))
    reconcile("stock")
    return user


def finding(key="a"):
    return Finding.objects.get(key=key)


def listed(client, query=""):
    return {row.key for row in client.get(url_of(Finding) + query).context["cl"].result_list}


def test_repair_says_which_findings_need_a_person(boss, client, shelf):
    page = run_action(client, "repair", [finding(), finding("b")])
    assert messages_of(page) == [
        "Done: 1. Skipped: 1.",
        f"Skipped {finding('b')}: This needs a person. Count it again.",
    ]
    assert set(shelf.differences) == {"b"}
    assert "Repaired, not yet checked" in page.text
    page = client.get(reverse("admin:delivery_finding_change", args=[finding().pk]))
    assert "Nothing for now." in page.text


def test_accepting_takes_a_reason_and_can_be_undone(boss, client):
    run_action(client, "accept", [finding()], reason=" ")
    assert listed(client) == {"a", "b"}
    run_action(client, "accept", [finding()], reason="Agreed")
    assert (listed(client), listed(client, "?state=accepted")) == ({"b"}, {"a"})
    buttons = {label: url for url, label in client.get(url_of(finding())).context["buttons"]}
    confirm(client, client.post(buttons["Reopen"]))
    assert listed(client) == {"a", "b"}
    assert [note.made_by for note in finding().notes.all()] == [boss, boss]


def test_my_findings_follow_an_assignment_and_its_undoing(boss, client):
    assert listed(client, "?owner=me") == {"a"}
    run_action(client, "assign", [finding("b")], owner=boss.pk)
    assert listed(client, "?owner=me") == {"a", "b"}
    run_action(client, "assign", [finding("b")], owner="")
    assert listed(client, "?owner=me") == {"a"}
    assert client.get(url_of(Finding) + "?owner=x").status_code == 302


def test_a_new_default_owner_takes_over_at_once(boss, client):
    user = UserFactory()
    submit(client, url_of(DefaultOwner, "add"), kind="stock.short", owner=user.pk)
    assert finding().owner == user


def test_values_and_notes_are_shown_as_text(boss, client):
    run_action(client, "add_note", [finding()], text="<b>Rang them</b>")
    page = client.get(url_of(finding())).text
    assert "&lt;b&gt;Rang them" in page
    for text in (
        page,
        client.get(url_of(Finding)).text,
        choose(client, "accept", [finding()]).text,
    ):
        assert "Off by &lt;b&gt;1" in text
        assert "<b>1" not in text


@pytest.mark.parametrize(
    "action", ["repair", "accept", "withdraw_acceptance", "assign", "add_note"]
)
def test_a_view_only_user_can_change_nothing(boss, client, action):
    client.force_login(UserFactory(permissions=["delivery.view_finding"]))
    assert client.get(url_of(finding())).context["buttons"] == []
    button = url_of(finding()).replace("change/", f"do/{action}/")
    assert client.post(button).status_code == 403


def test_an_owner_without_the_permission_reads_only_their_own(boss, client):
    client.force_login(finding("b").owner)
    assert listed(client) == {"b"}
    assert client.get(url_of(finding("b"))).status_code == 200
    assert client.get(url_of(finding("a"))).status_code == 302
    client.force_login(UserFactory())
    assert client.get(url_of(Finding)).status_code == 403
