"""Workers that die, stall or lose their database. Killed workers are real processes."""

import json
import subprocess
from contextlib import contextmanager
from threading import Event

import psycopg
import pytest

from delivery.models import Confirmation
from delivery.outbox import leases, outcomes
from delivery.outbox.dispatch import MAX_INTERRUPTIONS, Dispatch
from delivery.outbox.replay import replay
from delivery.publishing.handler import AdHandler
from portal.project.postgres.cluster import NAME, PORT
from tests.conftest import KEIJI, run_keiji
from tests.helpers.concurrency import PATIENCE_SECONDS, wait_until
from tests.helpers.delivering import drain, edit, items_of, let_time_pass, shown_at, states_of
from tests.helpers.factories import PlacementFactory, placement_on_loop
from tests.helpers.partner import HANG_UP, receive

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def worker_process(*arguments, env):
    command = [*KEIJI, "process_outbox", "--json", *arguments]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("applied", [False, True], ids=["before the send", "before the record"])
def test_a_killed_worker_loses_nothing(partner, keiji_env, applied):
    placement = placement_on_loop()

    def kill_the_caller(batch):
        if applied:
            receive(batch)
        worker.kill()
        worker.wait()
        return HANG_UP

    partner.script = kill_the_caller
    with worker_process(env=keiji_env | partner.env) as worker:
        wait_until(lambda: worker.returncode is not None)
    partner.behave()
    assert (drain().sent, states_of(placement)) == (0, ["sending"]), "The lease still holds"

    let_time_pass()
    assert drain().sent == 1
    assert len(shown_at(placement)) == 3
    item = items_of(placement).get()
    assert [attempt.result for attempt in item.attempts.all()] == ["interrupted", "sent"]


def test_a_worker_that_outlives_its_lease_cannot_record():
    placement = PlacementFactory()
    handler = AdHandler()
    (stale,) = leases.claim(handler, worker="slow")
    let_time_pass()
    drain()

    assert leases.renew([stale]) == set()
    assert leases.record(handler, [(stale, outcomes.dead("late", "Too late"))]) == []
    assert states_of(placement) == ["sent"]


def test_a_takedown_overtakes_the_backlog():
    *_backlog, last = PlacementFactory.create_batch(3)
    edit(last, status="cancelled")
    handler = AdHandler()
    handler.batch_size = 1
    (first,) = leases.claim(handler, worker="sample")
    assert (first.key, first.revision) == (str(last.pk), 2)


def test_a_late_confirmation_never_lowers_the_confirmed_revision(partner):
    placement = PlacementFactory()

    def overtake(batch):
        answer = receive(batch)
        partner.behave()
        edit(placement, seconds=20)
        drain()
        return answer

    partner.script = overtake
    drain()
    assert Confirmation.objects.values_list("revision", "seconds").get() == (2, 20)


def test_sigterm_lets_the_batch_finish(partner, keiji_env):
    placement = PlacementFactory()
    arrived, signalled = Event(), Event()

    def answer_after_the_signal(batch):
        arrived.set()
        signalled.wait(PATIENCE_SECONDS)
        return receive(batch)

    partner.script = answer_after_the_signal
    with worker_process("--watch", env=keiji_env | partner.env) as worker:
        assert arrived.wait(PATIENCE_SECONDS)
        worker.terminate()
        signalled.set()
        output, _errors = worker.communicate(timeout=PATIENCE_SECONDS)
    assert (worker.returncode, json.loads(output)["sent"]) == (0, 1)
    assert states_of(placement) == ["sent"]


def test_a_watching_worker_outlives_a_restart_of_the_database(bare_env, own_cluster):
    def run_sql(sql):
        with psycopg.connect(host=own_cluster.socket_folder, port=PORT, user=NAME) as database:
            return database.execute(sql).fetchall()

    assert run_keiji("seed_demo", "--placements", "1", env=bare_env).returncode == 0
    with worker_process("--watch", env=bare_env) as worker:
        wait_until(lambda: run_sql("SELECT revision FROM delivery_confirmation") == [(1,)])
        own_cluster.stop()
        own_cluster.ensure_running()
        run_sql("UPDATE portal_placement SET seconds = 20 RETURNING id")
        wait_until(lambda: run_sql("SELECT revision FROM delivery_confirmation") == [(2,)])
        assert worker.poll() is None


def test_an_item_that_kills_every_worker_is_given_up_and_its_batch_delivered():
    drain()  # Registers the destination.
    before, fatal, after = PlacementFactory.create_batch(3)
    handler = AdHandler()
    deaths = 0
    while (items := leases.claim(handler, worker="sample")) and deaths < 10:
        if str(fatal.pk) in {item.key for item in items} and deaths < MAX_INTERRUPTIONS:
            deaths += 1  # A killed worker records nothing.
            let_time_pass()
        else:
            Dispatch(handler).run(items)

    assert [states_of(each) for each in (before, fatal, after)] == [["sent"], ["dead"], ["sent"]]
    assert items_of(fatal).get().reason == "keeps_interrupting"
    replay([items_of(fatal).get().pk], by=None)
    assert drain().sent == 1


def test_a_batch_abandoned_twice_goes_in_parts_and_only_then_item_by_item():
    drain()  # Registers the destination.
    PlacementFactory.create_batch(5)
    handler = AdHandler()
    handler.batch_size = 2 * leases.PARTS_OF_A_SUSPECT_BATCH
    for _death in range(2):
        assert len(leases.claim(handler, worker="sample")) == 5
        let_time_pass()

    assert [len(leases.claim(handler, worker="sample")) for _ in range(4)] == [2, 2, 1, 0]
    let_time_pass()
    assert [len(leases.claim(handler, worker="sample")) for _ in range(6)] == [1, 1, 1, 1, 1, 0]
