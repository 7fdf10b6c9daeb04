"""Asking for a creative, and telling the verdict."""

import pytest
from django.db import transaction
from django.urls import reverse

from delivery.advertisers.mail import ask_for_creatives
from delivery.models import OutboxItem
from portal import review
from portal.db_errors import DATABASE_ERRORS
from tests.delivery.advertisers.visits import contact_of
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import AdvertiserFactory, CreativeFactory
from tests.helpers.links import link_in, visitor
from tests.helpers.pages import choose, messages_of, run_action, submit, url_of
from tests.helpers.refused_writes import side_effect
from tests.helpers.smtp import body_of

pytestmark = pytest.mark.django_db(transaction=True)


def test_each_contact_for_creatives_is_mailed_a_link_of_their_own(ours, theirs, smtp):
    second, without = contact_of(ours.advertiser), AdvertiserFactory()
    for advertiser in (ours.advertiser, without):
        contact_of(advertiser, sends_creatives=False, gets_invoices=True)

    result = ask_for_creatives([ours.advertiser, without, ours.advertiser])
    drain()

    assert result.done == [ours.advertiser]
    assert result.skipped == [(without, "It has no contact who sends creatives.")]
    assert sorted(mail["To"] for mail in smtp.messages) == sorted(
        [ours.contact.email, second.email]
    )
    links = {link_in(mail) for mail in smtp.messages}
    assert [visitor().get(link).context["advertiser"] for link in links] == [ours.advertiser] * 2


def test_a_request_is_not_doubled_while_unsent_and_can_be_repeated_after(ours, smtp):
    ask_for_creatives([ours.advertiser])
    assert "on its way" in ask_for_creatives([ours.advertiser]).skipped[0][1]
    drain()
    assert ask_for_creatives([ours.advertiser]).done
    drain()
    assert len(smtp.messages) == 2


def test_two_requests_at_once_queue_one_mail(ours):
    with uncommitted(lambda: ask_for_creatives([ours.advertiser])):
        second = in_background(lambda: ask_for_creatives([ours.advertiser]))
        wait_until_blocked()
    assert (second.result().done, OutboxItem.objects.count()) == ([], 1)


def test_a_request_is_rolled_back_with_its_caller(ours):
    with transaction.atomic():
        ask_for_creatives([ours.advertiser])
        transaction.set_rollback(True)
    assert not OutboxItem.objects.exists()


def test_one_reviewer_approves_what_came_by_link_and_it_is_mailed_once(
    ours, theirs, smtp, role_client
):
    creative, reviewer = ours.sent(title="Tom & Co"), role_client("review")
    assert "Done: 1" in messages_of(run_action(reviewer, "approve", [creative]))[0]
    run_action(reviewer, "approve", [creative])
    drain()

    [mail] = smtp.messages
    assert mail["To"] == ours.contact.email
    assert mail["Subject"].endswith("Your creative is approved: Tom & Co")
    assert "“Tom & Co” and approved" in body_of(mail)
    assert "Approved" in visitor().get(link_in(mail)).text


def test_a_rejection_is_mailed_as_the_reviewer_wrote_it(ours, smtp):
    reason = "Write <18 & over>.\n{{ url }} 100%"
    review.reject([ours.sent()], by=None, reason=reason)
    drain()
    [mail] = smtp.messages
    assert reason in body_of(mail).replace("\r", "")


def test_the_reviewer_sees_who_sent_it_and_who_will_read_the_reason(ours, role_client):
    creative, reviewer = ours.sent(), role_client("review")

    def pages():
        queue = reviewer.get(reverse("admin:portal_creative_queue"))
        return [queue.text, choose(reviewer, "reject", [creative]).text]

    assert all("mailed to the advertiser (広報（見本）)" in page for page in pages())
    assert all(
        ours.contact.email in page for page in [*pages(), reviewer.get(url_of(creative)).text]
    )
    ours.contact.delete()
    assert all("Nobody is mailed" in page for page in pages())
    assert review.reject([creative], by=None, reason="Too dark").done


def test_staffs_own_creatives_and_revocations_are_not_mailed(ours, admin_client):
    own = CreativeFactory(advertiser=ours.advertiser, status="submitted")
    approved = CreativeFactory(advertiser=ours.advertiser, sent_by="Sample")
    for action, creative in [("reject", own), ("revoke", approved)]:
        assert "mailed" not in choose(admin_client, action, [creative]).text
        run_action(admin_client, action, [creative], reason="Staff only")
    assert not OutboxItem.objects.exists()


def test_a_verdict_and_its_mail_are_one_commit(ours):
    creative = ours.sent()
    with (
        side_effect("delivery_outboxitem", "RAISE SQLSTATE '53100'"),
        pytest.raises(DATABASE_ERRORS),
    ):
        review.approve([creative], by=None)
    creative.refresh_from_db()
    assert creative.status == "submitted"


def test_only_the_verdict_that_stands_is_mailed(ours, smtp, admin_client, admin_user):
    creative = ours.sent()
    review.reject([creative], by=None, reason="Wrong caption")
    submit(admin_client, url_of(creative), caption="Mended")
    review.submit([creative], by=admin_user)
    assert review.approve([creative], by=admin_user).skipped  # They are its author now.
    review.approve([creative], by=None)
    drain()
    [mail] = smtp.messages
    assert "approved" in mail["Subject"]


def test_a_creative_given_to_another_advertiser_is_mailed_to_neither(
    ours, theirs, smtp, admin_client
):
    creative = ours.sent()
    review.reject([creative], by=None, reason="Not yours")
    submit(admin_client, url_of(creative), advertiser=theirs.advertiser.pk)
    assert review.reject([creative], by=None, reason="Staff only").done
    drain()
    assert smtp.messages == []
    assert "Staff only" not in theirs.page().text


def test_whoever_has_lost_the_role_is_not_mailed(ours, smtp):
    ask_for_creatives([ours.advertiser])
    review.approve([ours.sent()], by=None)
    edit(ours.contact, sends_creatives=False)
    drain()
    assert smtp.messages == []
