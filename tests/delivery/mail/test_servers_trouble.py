"""A refusal that any mail would get pauses mail, and what goes over the wire is well formed."""

import re

import pytest
from django.db import transaction

from delivery.mail.sending import queue_mail
from delivery.models import OutboxItem
from delivery.outbox import destinations
from tests.helpers.billing_factories import IssuerFactory
from tests.helpers.delivering import drain, let_time_pass
from tests.helpers.smtp import body_of

pytestmark = pytest.mark.django_db
TO = "to@example.com"


def queue(count=1, *, subject="見本", body="見本です。"):
    with transaction.atomic():
        for number in range(count):
            queue_mail(key=str(number), to=TO, subject=subject, body=body)


@pytest.mark.parametrize(
    ("step", "answer", "reason"),
    [
        ("RCPT", "554 5.7.1 <to@example.com>: Relay access denied", "relay_refused"),
        ("RCPT", "550 relay not permitted", "relay_refused"),
        ("RCPT", "553 5.7.1 <a@example.com>: Sender address rejected: not owned", "sender_refused"),
        ("MAIL", "550 5.4.5 Daily user sending limit exceeded.", "mail_quota"),
        ("DATA", "550 5.4.5 Daily user sending limit exceeded.", "mail_quota"),
        ("DATA", "554 Message rejected: Email address is not verified.", "sender_refused"),
        ("DATA", "454 Throttling failure: Daily message quota exceeded.", "mail_quota"),
    ],
)
def test_the_servers_own_trouble_pauses_mail_and_kills_none(smtp, step, answer, reason):
    if step == "RCPT":
        smtp.refuse(TO, answer)
    elif step == "MAIL":
        smtp.sender_answer = answer
    else:
        smtp.data_answer = answer
    queue(3)
    for _ in range(2):
        let_time_pass()
        drain()

    assert destinations.paused().get().reason == reason
    assert set(OutboxItem.objects.values_list("state", "attempts_used")) == {("pending", 0)}
    smtp.refused, smtp.sender_answer, smtp.data_answer = {}, None, None
    let_time_pass()
    drain()
    assert len(smtp.messages) == 3


@pytest.mark.parametrize(
    "answer",
    [
        "550 5.1.1 Recipient address rejected: User unknown in relay recipient table",
        "554 5.7.1 <to@example.com>: Recipient address rejected: Access denied",
        "552 5.2.2 Mailbox quota exceeded",
    ],
)
def test_one_recipients_trouble_holds_up_no_other_mail(smtp, answer):
    smtp.refuse(TO, answer)
    queue()
    drain()
    assert (OutboxItem.objects.get().state, destinations.paused().exists()) == ("dead", False)


def test_a_mail_is_seven_bit_with_short_lines_and_short_encoded_words(smtp):
    IssuerFactory(name="株式会社見本スクールサイネージ広告事業本部" * 3)
    subject, body = "とても長い見本の件名です、" * 8, "とても長い見本の本文です。" * 200
    queue(subject=subject, body=body)
    drain()

    [raw], [message] = smtp.raw, smtp.messages
    assert raw.isascii()
    assert max(map(len, raw.splitlines())) <= 78
    assert max(map(len, re.findall(rb"=\?\S+\?=", raw))) <= 75
    assert (message["Subject"], body_of(message).strip()) == (subject, body)
