"""The receiver and Stripe go on after the backup, and then our database is lost."""

import time

import psycopg
from django.apps import apps
from django.db import connection, transaction

from billing.models import Payment, Receipt, Refund
from billing.stripe.refunds import request_refund
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import command, drain, edit
from tests.helpers.factories import placement_on_loop
from tests.helpers.paying import hear, open_session, paid_by_card


def keep_the_receiver_of(address):
    """As if it had run on a host of its own."""
    tables = [model._meta.db_table for model in apps.get_app_config("receiver").get_models()]
    with psycopg.connect(address) as old, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        for table in tables:
            cursor.execute(f"DELETE FROM {table}")
            with (
                old.cursor().copy(f"COPY {table} TO STDOUT") as source,
                cursor.copy(f"COPY {table} FROM STDIN") as copy,
            ):
                for block in source:
                    copy.write(block)


def found(*arguments):
    return sorted(finding["kind"] for finding in command(*arguments)[1]["findings"])


def test_what_was_lost_is_found_and_no_number_or_refund_is_repeated(
    stripe, admin_user, tmp_path, lose_everything
):
    edited, kept_invoice = placement_on_loop(schools=1), issued_invoice()
    payment = paid_by_card(stripe, issued_invoice())
    request_refund(payment, yen=1_000, reason="Sample", by=admin_user)
    path = command("backup", str(tmp_path))[1]["path"]

    edit(edited, seconds=9)
    placement_on_loop(schools=1)
    lost_invoice = issued_invoice()
    for invoice in (kept_invoice, lost_invoice):
        session = open_session(invoice)
        stripe.clock = lambda: time.time() - 86_400
        hear(stripe, stripe.pay(session))
        stripe.clock = time.time
    sent_numbers = {lost_invoice.number, *Receipt.objects.values_list("number", flat=True)}
    refund_id = Refund.objects.get().stripe_id
    stripe.answers.clear()  # A day passes.

    receiver = lose_everything()
    command("restore", path, "--series", "B")
    keep_the_receiver_of(receiver)

    assert {"different", "extra"} <= set(found("reconcile_ads"))
    assert found("reconcile_payments").count("payment_not_booked") == 2
    assert str(lost_invoice.pk) in str(command("reconcile_payments", "--repair")[1]["warnings"])
    drain()
    assert Payment.objects.count() == 2
    assert found("reconcile_payments").count("payment_not_booked") == 1
    assert [each.stripe_id for each in Refund.objects.all()] == [refund_id]
    assert list(stripe.refunds) == [refund_id]
    new_numbers = {issued_invoice().number, Receipt.objects.get(series="B").number}
    assert new_numbers == {"INV-B000001", "RCT-B000001"}
    assert not new_numbers & sent_numbers
