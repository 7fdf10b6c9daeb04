"""One run of one contender, on a fresh database, with a check that all its work was done."""

import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
from arena import KEY, Arena
from processes import BenchmarkError, Command, Cost, expect, peak_mebibytes, serving, started, timed
from psycopg import Connection
from seeding import ADS_PER_PLACEMENT, FINISHED_PER_PLACEMENT

USUAL, LARGE = 10_000, 100_000
SLOW_PARTNER_SECONDS = 0.5
PINGS, WARM_UP_PINGS = 20, 3
IDLE_SECONDS = 0.1
EMPTY = "template0"

_UNSENT = """
    SELECT count(*) FROM delivery_publication LEFT JOIN delivery_confirmation confirmed
    USING (placement_id, revision) WHERE confirmed IS NULL
"""
_ATTEMPTS = """
    SELECT count(*) FROM delivery_attempt JOIN delivery_outboxitem item ON item.id = item_id
    WHERE kind = 'ad' AND result = 'sent' AND state = 'sent'
"""
_TAKE_DOWN_THE_LAST = """
    UPDATE portal_placement SET status = 'cancelled'
    WHERE id = (SELECT key::uuid FROM delivery_outboxitem ORDER BY id DESC LIMIT 1)
"""
_EDIT = """
    UPDATE portal_placement SET display_order = display_order + 1
    WHERE id = (SELECT id FROM portal_placement ORDER BY id LIMIT 1)
"""
_COMPARED = "SELECT ARRAY[ours_count, theirs_count] FROM delivery_run ORDER BY id DESC LIMIT 1"
_ENQUEUE = """
    INSERT INTO pgqueuer (priority, status, entrypoint, payload) VALUES (0, 'queued', 'deliver', %s)
"""
_PGQUEUER_DONE = "SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'"
_PROCRASTINATE_DONE = "SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'"


@dataclass(frozen=True)
class Result:
    value: float
    mebibytes: float
    takedown_position: int | None = None


def keiji_to_sink(arena: Arena) -> Result:
    return _drain_to_sink(arena, profile="sink")


def one_worker(arena: Arena) -> Result:
    return _drain_to_sink(arena, delay=SLOW_PARTNER_SECONDS)


def two_workers(arena: Arena) -> Result:
    return _drain_to_sink(arena, delay=SLOW_PARTNER_SECONDS, workers=2)


def pgqueuer_to_sink(arena: Arena) -> Result:
    return _peer_to_sink(arena, arena.peer("with_pgqueuer", "drain"), done=_PGQUEUER_DONE)


def procrastinate_to_sink(arena: Arena) -> Result:
    return _peer_to_sink(arena, arena.peer("with_procrastinate"), done=_PROCRASTINATE_DONE)


def keiji_with_history(arena: Arena) -> Result:
    """The placement at the very back of the queue is cancelled before the worker starts."""
    size = arena.scaled(LARGE)
    with arena.copy_of(arena.waiting(size, finished_each=FINISHED_PER_PLACEMENT)) as database:
        with arena.connect(database) as db:
            db.execute(_TAKE_DOWN_THE_LAST)
        arena.begin()
        env = arena.env(database, receiver=arena.sink_url, profile="history")
        cost = timed(arena.keiji("process_outbox"), env)
        _check_recorded(arena, database, size)
    arrived = arena.arrivals()
    expect("Placements at the sink", arrived["placements"], size)
    expect("Ads at the sink", arrived["ads"], (size - 1) * ADS_PER_PLACEMENT)
    return Result(size / cost.seconds, cost.mebibytes, arrived["takedown_position"])


def keiji_to_tables(arena: Arena) -> Result:
    return _drain_to_tables(arena, over_http=False)


def keiji_to_tables_over_http(arena: Arena) -> Result:
    return _drain_to_tables(arena, over_http=True)


def bare_loop_to_tables(arena: Arena) -> Result:
    size = arena.scaled(USUAL)
    arena.capture_payloads(size)
    with arena.copy_of(arena.waiting(size)) as database:
        cost = timed(arena.peer("bare_loop"), arena.env(database))
        expect("Jobs done", _one(arena, database, "SELECT count(*) FROM job WHERE done"), size)
        _check_stored(arena, database, size)
    return _rate(size, cost)


def keiji_when_idle(arena: Arena) -> Result:
    command = arena.keiji("process_outbox", "--watch")
    return _latency(
        arena, arena.delivered(arena.scaled(USUAL)), command, lambda db: db.execute(_EDIT)
    )


def pgqueuer_when_idle(arena: Arena) -> Result:
    with arena.capture_payloads(arena.scaled(USUAL)).open("rb") as payloads:
        payload = payloads.readline()
    command = arena.peer("with_pgqueuer", "watch")
    return _latency(arena, EMPTY, command, lambda db: db.execute(_ENQUEUE, [payload]))


def reconcile_usual(arena: Arena) -> Result:
    return _reconcile(arena, arena.scaled(USUAL))


def reconcile_large(arena: Arena) -> Result:
    return _reconcile(arena, arena.scaled(LARGE))


def _drain_to_sink(
    arena: Arena, *, delay: float = 0, workers: int = 1, profile: str = ""
) -> Result:
    size = arena.scaled(USUAL)
    with arena.copy_of(arena.waiting(size)) as database:
        arena.begin(delay=delay)
        env = arena.env(database, receiver=arena.sink_url, profile=profile)
        cost = timed(arena.keiji("process_outbox"), env, copies=workers)
        _check_recorded(arena, database, size)
    _check_arrived(arena, size)
    return _rate(size, cost)


def _peer_to_sink(arena: Arena, command: Command, *, done: str) -> Result:
    size = arena.scaled(USUAL)
    arena.capture_payloads(size)
    with arena.copy_of(EMPTY) as database:
        arena.begin()
        cost = timed(command, arena.env(database, receiver=arena.sink_url))
        expect("Jobs done", _one(arena, database, done), size)
    _check_arrived(arena, size)
    return _rate(size, cost)


def _drain_to_tables(arena: Arena, *, over_http: bool) -> Result:
    size = arena.scaled(USUAL)
    with arena.copy_of(arena.waiting(size)) as database, ExitStack() as stack:
        receiver = _start_receiver(stack, arena.env(database)) if over_http else ""
        env = arena.env(database, receiver=receiver, profile="http" if over_http else "receiver")
        cost = timed(arena.keiji("process_outbox"), env)
        _check_recorded(arena, database, size)
        _check_stored(arena, database, size)
    return _rate(size, cost)


def _start_receiver(stack: ExitStack, env: dict[str, str]) -> str:
    gunicorn = [sys.executable, "-m", "gunicorn", "--bind=fd://{fd}", "--log-level=warning"]
    options = ["--no-control-socket", "--threads=4", "portal.project.wsgi"]
    url = stack.enter_context(serving(gunicorn + options, env))
    headers = {"Authorization": f"Bearer {KEY}"}
    ledger = httpx.get(f"{url}/api/partner/ledger", headers=headers, timeout=60, trust_env=False)
    ledger.raise_for_status()
    return url


def _latency(
    arena: Arena, template: str, command: Command, commit: Callable[[Connection], object]
) -> Result:
    with (
        arena.copy_of(template) as database,
        arena.connect(database) as db,
        started(command, arena.env(database, receiver=arena.sink_url)) as (worker,),
    ):
        waits = [_ping(arena, lambda: commit(db)) for _ in range(WARM_UP_PINGS + PINGS)]
        memory = peak_mebibytes(worker)
        worker.kill()
    return Result(statistics.median(waits[WARM_UP_PINGS:]) * 1000, memory)


def _ping(arena: Arena, commit: Callable[[], object]) -> float:
    """Linux's monotonic clock is the same in every process."""
    arena.begin()
    commit()
    committed_at = time.monotonic()
    while time.monotonic() < committed_at + 30:
        time.sleep(IDLE_SECONDS)
        if arrived_at := arena.arrivals()["last_at"]:
            return arrived_at - committed_at
    raise BenchmarkError("A change did not arrive in 30 seconds")


def _reconcile(arena: Arena, size: int) -> Result:
    """It only reads the ads, so the template serves without a copy."""
    database = arena.delivered(size)
    cost = timed(arena.keiji("reconcile_ads"), arena.env(database, profile=f"reconcile_{size}"))
    expect("Ads compared", _one(arena, database, _COMPARED), [size * ADS_PER_PLACEMENT] * 2)
    expect("Findings", _one(arena, database, "SELECT count(*) FROM delivery_finding"), 0)
    return Result(cost.seconds, cost.mebibytes)


def _check_arrived(arena: Arena, size: int) -> None:
    arrived = arena.arrivals()
    found = [arrived[name] for name in ("items", "placements", "ads")]
    expect("Items, placements and ads at the sink", found, [size, size, size * ADS_PER_PLACEMENT])


def _check_recorded(arena: Arena, database: str, size: int) -> None:
    expect("Placements not confirmed", _one(arena, database, _UNSENT), 0)
    if (attempts := _one(arena, database, _ATTEMPTS)) < size:
        raise BenchmarkError(f"Only {attempts} of {size} sent items have an attempt on record")


def _check_stored(arena: Arena, database: str, size: int) -> None:
    stored = _one(arena, database, "SELECT count(*) FROM receiver_ad")
    expect("Ads in the receiver's table", stored, size * ADS_PER_PLACEMENT)


def _one(arena: Arena, database: str, query: str) -> int | list[int]:
    with arena.connect(database) as db:
        return db.execute(query).fetchall()[0][0]


def _rate(size: int, cost: Cost) -> Result:
    return Result(size / cost.seconds, cost.mebibytes)
