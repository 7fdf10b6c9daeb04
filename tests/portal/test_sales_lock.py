"""An import gives way to any edit, and an edit that must wait says for what."""

from io import BytesIO
from threading import Event

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import RequestFactory
from django.urls import resolve

from portal import review
from portal.db import locks
from portal.db.holders import label_locks
from portal.db.locks import Lock, selling
from portal.models import Advertiser, Creative
from portal.sheets import importing
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.concurrency import PATIENCE_SECONDS, in_background, uncommitted, wait_until
from tests.helpers.factories import CreativeFactory, UserFactory
from tests.helpers.pages import run_action

pytestmark = pytest.mark.django_db(transaction=True)


def slow_import(started, **options):
    """Its first try never ends by itself."""

    def progress(_saved, _total):
        if not started.is_set():
            started.set()
            connection.cursor().execute("SELECT pg_sleep(%s)", [2 * PATIENCE_SECONDS])

    sheet = BytesIO("Code,Company name\nNEW-1,見本商店\n".encode())
    return in_background(
        lambda: import_sheet(KINDS["advertisers"], sheet, progress=progress, **options)
    )


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_import_gives_way_to_a_revocation_and_then_starts_again(dry_run):
    creative, started = CreativeFactory(), Event()
    running = slow_import(started, dry_run=dry_run)
    wait_until(started.is_set)

    assert review.revoke([creative], by=None, reason="見本").count == 1

    result = running.result(PATIENCE_SECONDS)
    assert (result.created, result.errors) == (1, [])
    assert Advertiser.objects.filter(code="NEW-1").exists() != dry_run


def test_an_import_that_keeps_giving_way_says_so_and_saves_nothing(monkeypatch):
    monkeypatch.setattr(importing, "MOST_TRIES", 1)
    creative, started = CreativeFactory(), Event()
    running = slow_import(started)
    wait_until(started.is_set)

    Creative.objects.filter(pk=creative.pk).update(status="revoked", review_reason="見本")

    [error] = running.result(PATIENCE_SECONDS).errors
    assert "gave way" in str(error)
    assert not Advertiser.objects.filter(code="NEW-1").exists()


def take_lock():
    with selling():
        pass


def take_lock_in_a_page():
    request = RequestFactory().get("/admin/")
    request.user, request.resolver_match = UserFactory.build(pk=1_000_000), resolve("/admin/")
    label_locks(lambda request: take_lock())(request)


def take_lock_in_sql():
    connection.cursor().execute("SET LOCAL application_name = 'psql'")
    connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [Lock.SALES.value])


@pytest.mark.parametrize(
    ("holder", "words"),
    [
        (take_lock, "the command “keiji"),
        (take_lock_in_a_page, "a change that sample-colleague began at"),
        (take_lock_in_sql, "the program “psql”"),
    ],
)
def test_an_edit_that_waits_too_long_says_what_holds_the_lock(
    admin_client, monkeypatch, holder, words
):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.1)
    UserFactory(pk=1_000_000, username="sample-colleague")
    creative = CreativeFactory()

    with uncommitted(holder):
        page = run_action(admin_client, "revoke", [creative], reason="見本")

    assert words in page.text
    assert Creative.objects.get().status == "approved"


def test_a_command_logs_what_it_waits_for_and_goes_on_waiting(monkeypatch, caplog):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.05)
    with uncommitted(take_lock_in_sql):
        waiting = in_background(take_lock)
        wait_until(lambda: "Still waiting for the program “psql”" in caplog.text)
    assert waiting.exception(PATIENCE_SECONDS) is None


def test_a_second_import_says_what_it_waits_for(admin_client, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.1)
    started = Event()
    running = slow_import(started)
    wait_until(started.is_set)
    sheet = SimpleUploadedFile("sample.csv", "Code,Company name\nNEW-2,見本\n".encode())

    page = admin_client.post("/admin/portal/advertiser/import/", {"file": sheet})

    take_lock()
    assert running.result(PATIENCE_SECONDS).created == 1
    assert "for the command “keiji" in page.text
