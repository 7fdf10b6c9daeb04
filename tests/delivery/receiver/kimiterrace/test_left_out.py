"""Schools that the portal leaves out: restoring them, and accepting that they went."""

from dataclasses import replace
from datetime import timedelta
from uuid import UUID

import pytest
import time_machine
from django.utils import timezone

from delivery.models import Alert, Finding
from delivery.operations import receiving
from delivery.operations.alerts import review_alerts
from delivery.receiver.models import Ad, Screen
from delivery.reconciliation.runs import reconcile
from tests.helpers.from_portal import file_played, open_findings, playing, restore_button
from tests.helpers.pages import messages_of, run_action
from tests.helpers.stand_in_portal import an_advertiser, picture
from tests.helpers.wire import shown_at


@pytest.fixture
def finding(their_portal, placement):
    """The second and third schools were left out."""
    their_portal.deliver(placement)
    their_portal.loop_lookup_fails = True
    their_portal.deliver(placement)
    return Finding.objects.get()


def test_a_second_click_does_nothing_and_says_so(finding, placement, admin_client):
    one_tab, another = (restore_button(admin_client, finding) for _ in range(2))
    assert one_tab().startswith("Done: 1.")
    assert "Done: 0." in (said := another())
    assert "have the ad again already" in said
    assert (len(shown_at(placement.id)), finding.notes.count()) == (3, 1)


def test_it_follows_the_schools_that_the_portal_sends_again(
    their_portal, finding, placement, admin_client
):
    east, west, south = placement.schools
    press = restore_button(admin_client, finding)
    their_portal.loop_lookup_fails, placement.schools = False, [east, west]
    their_portal.deliver(placement)
    assert open_findings()["left_out"].endswith("at: 南高校")

    placement.schools.append(south)
    their_portal.deliver(placement)
    assert open_findings() == {}
    assert "Done: 0." in press()


def test_a_file_that_was_replaced_meanwhile_never_comes_back(
    their_portal, finding, placement, admin_client
):
    press = restore_button(admin_client, finding)
    placement.file = picture((1, 2, 3))
    their_portal.deliver(placement)
    assert "got the new one" in press()
    assert file_played(admin_client, placement.schools[2]) == placement.file


def test_each_school_gets_its_own_words_back_unless_they_cannot_be_known(
    their_portal, placement, admin_client
):
    def send(*captions):
        request = their_portal.request(placement)
        ads = [ad | {"caption": text} for ad, text in zip(request["ads"], captions, strict=False)]
        their_portal.post(request | {"ads": ads})

    send("東", "西", "南")
    send("東", "西")
    restore_button(admin_client, Finding.objects.open().get())()
    assert Ad.objects.get(school=placement.schools[2]).caption == "南"

    send("東 2", "西 2")
    assert "differs from school" in restore_button(admin_client, Finding.objects.open().get())()
    assert len(shown_at(placement.id)) == 2

    send("東 2", "西 2", "南 2")
    send("東 3")  # Its words are not the others', though no others are left to show that.
    assert "differs from school" in restore_button(admin_client, Finding.objects.open().get())()
    assert len(shown_at(placement.id)) == 1


def test_an_ad_that_was_taken_down_meanwhile_is_not_restored(
    their_portal, finding, placement, admin_client
):
    press = restore_button(admin_client, finding)
    placement.advertiser = an_advertiser(status="paused")
    their_portal.deliver(placement)
    assert "would not play" in press()
    assert (len(shown_at(placement.id)), list(open_findings())) == (1, ["left_out"])


def test_a_removal_that_was_meant_stays_and_is_not_asked_about_again(
    their_portal, placement, admin_client
):
    east, west, south = placement.schools
    their_portal.deliver(placement)
    placement.schools = [east, west]
    their_portal.deliver(placement)
    meant = Finding.objects.get()
    press = restore_button(admin_client, meant)
    run_action(admin_client, "accept", [meant], reason="It left the loop.")
    assert "It is not open." in press()

    their_portal.loop_lookup_fails = True
    their_portal.deliver(placement)
    reconcile("received", repair=True)
    assert open_findings()["left_out"].endswith("at: 西高校")
    page = run_action(admin_client, "restore_ads", list(Finding.objects.open()))
    assert messages_of(page)[0] == "Done: 1. Skipped: 0."
    assert [bool(playing(admin_client, each)) for each in (east, west, south)] == [
        True,
        True,
        False,
    ]
    assert reconcile("received").status == "partial"


def test_a_later_loss_is_alerted_by_its_cause_while_the_first_is_open(
    their_portal, finding, placement
):
    review_alerts()
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        for fails in (False, True):
            their_portal.loop_lookup_fails = fails
            their_portal.deliver(replace(placement, id=str(UUID(int=7))))
        review_alerts()
    raised = Alert.objects.filter(check_name="open_findings", cleared_at=None)
    assert [alert.summary for alert in raised] == ["The portal left schools out of an ad"] * 2


def test_ads_at_a_school_with_no_screen_are_shown(their_portal, placement):
    their_portal.deliver(placement)
    Screen.objects.filter(school=placement.schools[1]).delete()
    [concern] = receiving.silent_screens.read().concerns
    assert concern.cause.summary.endswith("no screen: 西高校")
