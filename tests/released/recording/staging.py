"""Runs with a release's code on the path. Fills its database, and exports its sheets.

It names only what the first release offered, so it runs on every later one. A new kind of outbox
item needs a line in `leave_waiting`.
"""

import hmac
import json
import socket
import sys
import time
import uuid
from datetime import timedelta
from pathlib import Path
from pkgutil import resolve_name as released

import django
import httpx
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.test import Client, override_settings
from django.utils import timezone

SHEETS = ("school", "loop", "advertiser", "contract", "placement")


def records(model):
    return apps.get_model(model).objects


def command(*arguments):
    try:
        call_command(*arguments)
    except SystemExit as ended:
        if ended.code != 3:  # The demo has findings and a dead item on purpose.
            raise


def bill_this_month():
    command("issue_invoices", "--month", f"{timezone.localdate():%Y-%m}")


def pay_by_card(invoice):
    """On the stand-in's Checkout page. Its event reaches the webhook, and waits in the outbox."""
    browser = Client(headers={"Host": "localhost"})
    checkout = browser.post(f"/billing/pay/{invoice.pay_token}")["Location"]
    key = {"Authorization": f"Bearer {settings.STRIPE_SECRET_KEY}"}
    httpx.post(checkout, timeout=30)
    events = httpx.get(f"{settings.STRIPE_API_BASE}/v1/events", headers=key, timeout=30)
    body, now = json.dumps(events.json()["data"][0]), int(time.time())
    signed = hmac.new(
        settings.STRIPE_WEBHOOK_SECRETS[0].encode(), f"{now}.{body}".encode(), "sha256"
    )
    headers = {"Stripe-Signature": f"t={now},v1={signed.hexdigest()}"}
    answer = browser.post("/billing/stripe/webhook", body, "application/json", headers=headers)
    assert answer.json() == {"status": "stored"}


def make_a_past():
    command("seed_demo", "--placements", "4", "--showcase")
    bill_this_month()
    pay_by_card(records("billing.Invoice").latest("number"))
    command("process_outbox")
    # Time mends neither, so these reconciliations have a finding to print in any later year.
    released("billing.transfers:enter_transfer")(
        payment_id=uuid.uuid4(),
        advertiser=records("portal.Advertiser").earliest("code"),
        yen=5_000_000,  # More than is owed.
        received_on=timezone.localdate(),
        reference="カ)ミホン",
        by=None,
        today=timezone.localdate(),
    )
    silent = records("receiver.Screen").earliest("school__code")
    silent.last_seen_at = timezone.now() - timedelta(days=30)
    silent.save()
    for subject in ("ads", "payments", "plays"):
        command(f"reconcile_{subject}")


def leave_waiting(owner):
    today = timezone.localdate()
    invoices = list(records("billing.Invoice").order_by("number"))
    card_payment = records("billing.Payment").get(method="card")
    last_month = [each for each in invoices if each.issued_on < today.replace(day=1)][-1]

    released("billing.reminders:send_reminders")(today=last_month.due_on + timedelta(days=14))
    released("billing.mailing:send_again")([invoices[0]], by=owner)
    released("billing.stripe.refunds:request_refund")(
        card_payment, yen=1_000, reason="見本", by=owner
    )
    pay_by_card(invoices[-2])
    command("seed_demo", "--placements", "1")
    bill_this_month()

    advertiser = last_month.advertiser
    report = released("billing.ad_reports.figures:read_report")(
        advertiser, month=today.replace(day=1), now=timezone.now()
    )
    released("billing.ad_reports.mail:mail_report")(report, advertiser, mails_seen=0, by=owner)
    with transaction.atomic():
        released("delivery.outbox.mail:queue_mail")(
            key="sample", to="reader@example.com", subject="見本のお知らせ", body="見本です。\n"
        )
    forgetful = records("portal.User").create_user(
        "sample-staff", "staff@example.com", is_staff=True
    )
    released("delivery.password_reset.mail:queue_reset")(forgetful)
    released("delivery.reconciliation.digests:send_digests")(today + timedelta(days=1))
    records("delivery.AlertRecipient").create(email="on-call@example.com")
    # Any address turns Slack on, and nothing is sent from here on.
    with override_settings(SLACK_WEBHOOK_URL=f"{settings.STRIPE_API_BASE}/slack"):
        released("delivery.monitoring.alerts:review_alerts")()

    waiting = records("delivery.OutboxItem").filter(state="pending").values_list("kind", flat=True)
    missing = {released(path).kind for path in settings.OUTBOX_HANDLERS} - set(waiting)
    assert not missing, f"Nothing waits of these kinds: {missing}"


def export_sheets(owner, folder):
    browser = Client(headers={"Host": "localhost"})
    browser.force_login(owner)
    for language in ("ja", "en"):
        browser.post("/language", {"language": language})
        for model in SHEETS:
            for extension in ("csv", "xlsx"):
                answer = browser.get(f"/admin/portal/{model}/export.{extension}")
                assert answer.status_code == 200
                (folder / f"{model}s.{language}.{extension}").write_bytes(answer.getvalue())
    browser.logout()


if __name__ == "__main__":
    socket.gethostname = lambda: "sample-host"  # Workers store it.
    django.setup()
    command("migrate")
    # With no password, so that the backup holds none.
    sample_owner = records("portal.User").create_superuser("sample-owner", "owner@example.com")
    make_a_past()
    leave_waiting(sample_owner)
    export_sheets(sample_owner, Path(sys.argv[1]))
