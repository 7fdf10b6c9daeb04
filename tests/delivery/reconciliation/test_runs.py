import json
from threading import Event

import pytest
from django.core.management import call_command
from django.db import connection

from delivery.models import Finding, Run
from delivery.reconciliation import resolving
from delivery.reconciliation.base import Observation, UnreadableError
from delivery.reconciliation.command import ReconcileCommand, report_of
from delivery.reconciliation.resolving import repair_findings
from delivery.reconciliation.runs import fail_abandoned_runs, open_finding, reconcile
from tests.helpers.concurrency import in_background, wait_until_blocked
from tests.helpers.factories import AdvertiserFactory, UserFactory


def changes():
    return dict(reconcile("stock").sightings.values_list("finding__key", "change"))


def raising(error):
    def read():
        raise error

    return read


def test_a_finding_keeps_its_identity_until_it_closes_and_when_it_returns(shelf):
    shelf.differ()
    assert changes() == {"a": "new"}
    first = Finding.objects.get()
    shelf.differ(by=2)
    assert changes() == {"a": "still_open"}
    shelf.differences.clear()
    assert changes() == {"a": "resolved"}
    assert changes() == {}
    shelf.differ(by=3)
    assert changes() == {"a": "reopened"}

    last = Finding.objects.get()
    assert (last.pk, last.first_seen_at, last.closed_at) == (first.pk, first.first_seen_at, None)
    assert last.last_seen_at == last.opened_at > first.opened_at
    assert [one.values["by"] for one in last.sightings.order_by("run_id")] == [1, 2, 2, 3]


def test_an_accepted_finding_reopens_only_when_its_values_change(shelf):
    shelf.differ(by=(1, 2))
    reconcile("stock")
    resolving.accept(Finding.objects.all(), by=UserFactory(), reason="Agreed with the school")
    assert reconcile("stock").status == "clean"
    shelf.differ(by=(1, 3))
    assert changes() == {"a": "reopened"}
    assert Finding.objects.open().get().notes.get().text == "Agreed with the school"


@pytest.mark.parametrize(
    ("error", "said"),
    [(UnreadableError("Page 2 came short."), "Page 2 came short."), (KeyError("x"), "KeyError")],
)
def test_a_failed_read_opens_closes_and_repairs_nothing(shelf, error, said):
    shelf.differ("old")
    reconcile("stock")
    before = list(Finding.objects.values())
    shelf.differ("new")
    shelf.while_reading = raising(error)

    run = reconcile("stock", repair=True)

    assert (run.status, run.ours_count) == ("failed", None)
    assert said in run.error
    assert list(Finding.objects.values()) == before
    assert set(shelf.differences) == {"old", "new"}


def test_a_run_that_cannot_be_stored_whole_stores_no_finding(shelf):
    for number in range(1001):
        shelf.differ(str(number))
    shelf.differ("x" * 300)
    assert (reconcile("stock").status, Finding.objects.count()) == ("failed", 0)


@pytest.mark.parametrize("unjudged", [{"unjudged_keys": {"a"}}, {"unjudged_kinds": {"short"}}])
def test_what_was_not_judged_stays_open(shelf, unjudged):
    shelf.differ()
    shelf.differ("b", kind="over")
    reconcile("stock")
    shelf.differences, shelf.unjudged = {}, unjudged
    assert changes() == {"a": "still_open", "b": "resolved"}


def test_a_run_does_not_close_what_it_could_not_have_seen(shelf):
    open_finding("stock", Observation("lost", "a", {"by": 1}))
    shelf.while_reading = lambda: open_finding("stock", Observation("short", "b", {"by": 1}))
    assert changes() == {"a": "new", "b": "new"}


def test_odd_text_and_an_unknown_advertiser_from_the_other_side_are_still_reported(shelf):
    shelf.differ("a\0", by="x\0\ud800", advertiser=AdvertiserFactory.build())
    assert reconcile("stock").status == "findings"
    connection.check_constraints()
    assert Finding.objects.get().values == {"by": "x\ufffd?"}


def test_repair_mends_only_what_is_safe_and_open_and_the_next_run_closes_it(shelf):
    shelf.differ("agreed")
    reconcile("stock")
    resolving.accept(Finding.objects.all(), by=UserFactory(), reason="Agreed")
    shelf.differ("stuck")
    shelf.differ("unsafe", kind="over")
    shelf.differ("z")

    assert reconcile("stock", repair=True).open_count == 3

    assert Finding.objects.get(key="stuck").notes.get().text == "The shelf is locked."
    assert changes() == {
        "agreed": "accepted",
        "stuck": "still_open",
        "unsafe": "still_open",
        "z": "resolved",
    }


def test_a_repeated_refusal_is_reported_by_every_run_and_noted_once(shelf):
    shelf.differ("stuck")
    for _run in range(3):
        [warning] = report_of(reconcile("stock", repair=True)).data["warnings"]
        assert "The shelf is locked." in warning
    assert Finding.objects.get().notes.count() == 1

    user = UserFactory()
    for by in (user, user, None, None):
        repair_findings(Finding.objects.all(), by=by)
    assert [note.made_by for note in Finding.objects.get().notes.all()] == [None, user, user, None]


def test_a_run_that_was_cut_off_is_failed_by_the_next(shelf):
    shelf.while_reading = raising(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        reconcile("stock")
    shelf.while_reading = lambda: None
    reconcile("stock")
    assert [run.status for run in Run.objects.all()] == ["clean", "failed"]


def test_two_runs_at_once_take_turns_and_neither_is_taken_for_abandoned(transactional_db, shelf):
    reading, go_on = Event(), Event()
    shelf.differ()
    shelf.while_reading = lambda: (reading.set(), go_on.wait(30))
    first = in_background(changes)
    assert reading.wait(30)
    second = in_background(changes)
    wait_until_blocked()
    fail_abandoned_runs()
    assert Run.objects.get().status == "running"
    go_on.set()
    assert (first.result(30), second.result(30)) == ({"a": "new"}, {"a": "still_open"})


class Command(ReconcileCommand):
    subject = "stock"


def test_the_command_prints_both_sides_and_exits_by_the_verdict(shelf, capsys):
    owner = UserFactory(is_superuser=True)
    call_command(Command(), json=True)
    assert json.loads(capsys.readouterr().out)["status"] == "clean"

    shelf.differ()
    with pytest.raises(SystemExit, match="3"):
        call_command(Command(), json=True, repair=True)
    assert json.loads(capsys.readouterr().out) == {
        "status": "findings",
        "ours": {"count": 3, "total": 30},
        "theirs": {"count": 2, "total": 20},
        "findings": [{"kind": "short", "key": "a", "owner": owner.username}],
        "repaired": 1,
        "warnings": [],
        "errors": [],
    }

    shelf.while_reading = raising(UnreadableError("No answer."))
    with pytest.raises(SystemExit, match="1"):
        call_command(Command())
    assert "No answer." in capsys.readouterr().err


def test_a_repair_that_crashes_is_noted_and_stops_no_other(shelf):
    shelf.differ("a"), shelf.differ("b")
    reconcile("stock")
    del shelf.differences["a"]  # Its repair now raises KeyError.

    outcome = repair_findings(Finding.objects.order_by("key"), by=None)

    assert (outcome.count, shelf.differences) == (1, {})
    assert Finding.objects.get(key="a").notes.get().action == "not_repaired"


def test_a_finding_accepted_since_it_was_listed_is_not_repaired(shelf):
    shelf.differ("a")
    reconcile("stock")
    listed = list(Finding.objects.all())
    resolving.accept(Finding.objects.all(), by=UserFactory(), reason="Agreed")

    assert repair_findings(listed, by=None).count == 0
    assert set(shelf.differences) == {"a"}
