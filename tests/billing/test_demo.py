"""The demo's company and its tour. `DEMO_DAYS="2026-01-02 2026-03-31"` tries other days."""

import html
import os
import re
from datetime import date, timedelta

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from billing.books.closing import left_to_do, ties_of
from billing.books.journal import Journal
from billing.demo.tour import tour
from billing.invoicing.calendar import add_months
from billing.models import ClosedMonth, CreditProposal, Deposit, Quote, Refund
from billing.quotes.offer import QuoteState, states_of
from delivery.demo.schools import catch_up
from delivery.mail.sending import queue_mail
from delivery.models import Finding, Run
from delivery.operations.checks import run_checks
from delivery.protocol import start_of
from delivery.reconciliation.runs import reconcile
from delivery.schools.screens import silent_screens
from portal.models import Loop
from tests.helpers import factories
from tests.helpers.delivering import command, drain
from tests.helpers.pages import form_values, run_action, submit

# On 1 April, the month to close belongs to contracts that have ended.
# A day must be past, since the database dates history by its own clock.
DAYS = os.getenv("DEMO_DAYS", "2026-04-01").split()


@pytest.fixture(params=DAYS)
def clock(request, transactional_db, admin_user, settings, tmp_path):
    settings.DEMO, settings.DEMO_MAIL_FOLDER = True, tmp_path / "mail"
    noon = start_of(date.fromisoformat(request.param)) + timedelta(hours=12)
    with time_machine.travel(noon) as traveller:
        assert command("seed_demo", "--showcase")[0] == 0
        yield traveller


def open_kinds():
    return set(Finding.objects.open().values_list("subject", "kind"))


def newest_link(client, mailbox):
    return re.search(r'href="http://[^/]+(/[^"]+)" rel="nofollow"', client.get(mailbox).text)[1]


def press(client, url, button):
    """The first button of this name, with the rest of its form."""
    page = client.get(url, follow=True)
    form = next(each for each in page.text.split("<form") if f'name="{button}"' in each)
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form)
    pressed = re.search(rf'<button[^>]* name="{button}" value="([^"]*)"', form)[1]
    values = {name: html.unescape(value) for name, value in [*hidden, (button, pressed)]}
    return client.post(page.wsgi_request.path, values, follow=True)


def sell(client, sale, mailbox):
    typed = {"name": "試し商事", "contact_name": "広報", "contact_email": "koho@example.com"}
    terms = {"priced": "total", "billing_cycle": 1, "billing_timing": "advance"}
    page = submit(client, sale, **typed, **terms, places=Loop.objects.first().pk, mail="yes")
    assert page.redirect_chain, page.context["form"].errors
    drain()
    press(client, newest_link(client, mailbox), "answer")


def agree(client, mail):
    press(client, newest_link(client, mail), "answer")


def import_statement(client, sample, page):
    file = SimpleUploadedFile("sample.csv", client.get(sample).getvalue())
    client.post(page, form_values(client.post(page, {"file": file})))
    waiting = Deposit.objects.filter(status="waiting")
    assert waiting.count() == 2
    for _deposit in range(2):
        press(client, reverse("admin:billing_deposit_waiting"), "match")


def close(client, issue, _credits, _reports, closing):
    submit(client, issue)
    run_action(client, "approve", [CreditProposal.objects.get(status="proposed", missed=3)])
    drain()
    for subject in ("payments", "plays"):
        assert reconcile(subject).status == Run.Status.CLEAN, open_kinds()
    assert left_to_do(add_months(timezone.localdate(), -1)) == {}
    submit(client, closing)


@pytest.mark.slow
def test_the_demo_shows_only_what_was_staged_and_its_tour_can_be_done(
    clock, admin_client, admin_user
):
    """One test, since loading takes seconds."""
    today = timezone.localdate()
    concerns = {each.check.name for each in run_checks(lambda check: True) if each.concerns}
    # No worker runs here, and with time moved, the database's clock dates the daily run.
    concerns -= {"worker_silent_seconds", "daily_age_seconds"}
    assert concerns == {"dead_items", "open_findings", "overdue_invoices"}
    # Last month is the visitor's to bill, which is a finding only some days into this one.
    assert open_kinds() - {("payments", "not_billed")} == {
        *(("ads", kind) for kind in ("dead_item", "different", "extra", "missing")),
        ("plays", "dark_school"),
    }
    assert set(states_of(Quote.objects.all(), today=today).values()) == set(QuoteState)
    assert Refund.objects.exists()
    assert [stop.done for stop in tour(admin_user)] == [False] * 4
    assert tour(factories.UserFactory()) == []

    for task, stop in zip([sell, agree, import_statement, close], tour(admin_user), strict=True):
        task(admin_client, *(url for _label, url in stop.links))

    assert [stop.done for stop in tour(admin_user)] == [True] * 4
    months = list(ClosedMonth.objects.values_list("month", flat=True))
    assert months == [add_months(today, -back) for back in (1, 2, 3, 4)]
    assert {tie.difference for month in months for tie in ties_of(Journal(), month)} == {0}

    clock.shift(timedelta(days=10))
    catch_up(today=timezone.localdate())
    assert silent_screens(now=timezone.now()) == []
    assert ("plays", "dark_school") not in open_kinds()


def test_there_is_no_tour_or_sample_statement_without_the_company(admin_client, settings):
    for settings.DEMO in (False, True):
        assert 'id="tour"' not in admin_client.get("/admin/").text
        assert admin_client.get(reverse("admin:demo_statement")).status_code == 404


def test_beside_other_samples_the_showcase_adds_placements_and_no_company(transactional_db):
    command("seed_demo", "--placements", "1")

    status, said = command("seed_demo", "--showcase")

    assert (status, said["placements"]) == (0, 12)
    assert not ClosedMonth.objects.exists()


def test_a_mails_link_follows_the_demo_to_another_port(
    transactional_db, admin_client, settings, tmp_path
):
    settings.DEMO, settings.DEMO_MAIL_FOLDER = True, tmp_path / "mail"
    with transaction.atomic():
        queue_mail(key="1", to="a@example.com", subject="見本", body="http://127.0.0.1:8000/page/")
    drain()
    settings.BASE_URL = "http://127.0.0.1:8080"

    assert 'href="http://127.0.0.1:8080/page/"' in admin_client.get(reverse("admin:demo_mail")).text
