"""Real `issue_invoices` processes, held at a known point by a lock that the test owns."""

import json
import subprocess
from contextlib import ExitStack

from django.db import connection

from billing.mail.queueing import DOCUMENT_MAIL
from billing.models import BilledMonth, Charge, Invoice
from delivery.models import OutboxItem
from portal.db.locks import Lock
from portal.models import Contract
from tests.conftest import KEIJI
from tests.helpers.billing_factories import BillableAdvertiserFactory, billable_contract
from tests.helpers.concurrency import uncommitted, wait_until_blocked
from tests.helpers.factories import FIRST_DAY

COUNT = 6


def sell():
    contracts = [
        billable_contract(advertiser=BillableAdvertiserFactory(code=f"A{n}")) for n in range(COUNT)
    ]
    for contract in contracts:
        Charge.objects.create(
            advertiser=contract.advertiser, description="制作費", yen=1, charged_on=FIRST_DAY
        )
    return contracts


def start(stack, env):
    command = [*KEIJI, "issue_invoices", "--month", "2026-04", "--json"]
    process = stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
    stack.callback(process.kill)
    return process


def issued_by(process):
    report = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, report["errors"]) == (0, [])
    return [invoice["number"] for invoice in report["invoices"]]


def assert_each_is_billed_once():
    assert sorted(Invoice.objects.values_list("serial", "subtotal")) == [
        (serial, 30_001) for serial in range(1, COUNT + 1)
    ]
    assert BilledMonth.objects.count() == COUNT
    assert OutboxItem.objects.filter(kind=DOCUMENT_MAIL).count() == COUNT


def take_books_lock():
    connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [Lock.BOOKS.value])


def test_two_runs_at_once_bill_each_month_once(keiji_env):
    sell()
    with ExitStack() as stack:
        with uncommitted(take_books_lock):  # Both have previewed everything as unbilled.
            first, second = start(stack, keiji_env), start(stack, keiji_env)
            wait_until_blocked(2)
        numbers = issued_by(first) + issued_by(second)

    assert len(numbers) == len(set(numbers)) == COUNT
    assert_each_is_billed_once()


def test_a_run_killed_midway_is_finished_by_the_next(keiji_env):
    fourth = sell()[3]

    def hold_the_fourth_invoice_at_its_commit():
        list(Contract.objects.filter(pk=fourth.pk).select_for_update())

    with ExitStack() as stack:
        with uncommitted(hold_the_fourth_invoice_at_its_commit):
            doomed = start(stack, keiji_env)
            wait_until_blocked()
            doomed.kill()
            doomed.wait()
            assert Invoice.objects.count() == 3
        issued_by(start(stack, keiji_env))

    assert_each_is_billed_once()
