"""The demo, and the usual company and ten times it at three years old, as databases of one cluster.

They are kept in the folder that BENCHMARK_HOME names, and built again on another day.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import django
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from portal.project.environment import usable_home
from portal.project.postgres.cluster import cluster_at

DEMO, USUAL, TEN_TIMES = "demo", "usual", "ten_times"
DISTRICTS = {USUAL: 6, TEN_TIMES: 60}
HOME = Path(os.environ.get("BENCHMARK_HOME") or Path(tempfile.gettempdir(), "keiji-aged"))
YEARS_OF_PLAYS = int(os.environ.get("YEARS_OF_PLAYS", "1"))
_EMPTY, _DISTRICT = "keiji", "district"


@contextmanager
def aged_companies() -> Iterator[None]:
    # The demo ignores every setting that could lead to a real database, receiver or mail server.
    os.environ.update(
        KEIJI_HOME=str(HOME), KEIJI_DEMO="1", DJANGO_SETTINGS_MODULE="portal.project.settings"
    )
    cluster = cluster_at(usable_home(HOME / "demo"))
    try:
        cluster.ensure_running()
        django.setup()
        call_command("migrate", verbosity=0)
        _make(DEMO, _EMPTY, lambda: call_command("seed_demo", showcase=True, verbosity=0))
        _make(_DISTRICT, _EMPTY, _live)
        for name, count in DISTRICTS.items():
            _make(name, _DISTRICT, lambda count=count: _grow(count))
        yield
    finally:
        connection.close()
        cluster.stop_if_unused()


def use(database: str) -> None:
    connection.close()
    connection.settings_dict["NAME"] = database
    run("SET max_parallel_workers_per_gather = 0")  # Their time would go uncounted.


def run(statement: str, params: object = None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)


def copy(database: str, *, to: str) -> None:
    use("postgres")
    run(f"DROP DATABASE IF EXISTS {to}")
    run(f"CREATE DATABASE {to} TEMPLATE {database} STRATEGY file_copy")
    use(to)


def processor_ms() -> float:
    """Of this process, and of the PostgreSQL process that serves it."""
    server = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    return time.process_time() * 1e3 + int(server.read_text().split()[0]) / 1e6


def _make(name: str, template: str, fill: Callable[[], object]) -> None:
    built, today = HOME / f"{name}.built", f"{timezone.localdate()} {YEARS_OF_PLAYS}"
    if built.exists() and built.read_text() == today:
        use(name)
        call_command("migrate", verbosity=0)
        return
    began = time.monotonic()
    copy(template, to=name)
    fill()
    run("VACUUM ANALYZE")
    built.write_text(today)
    print(f"Built {name} in {time.monotonic() - began:.0f} s", file=sys.stderr)


def _live() -> None:
    from district import live  # noqa: PLC0415 - after django.setup()

    live(today=timezone.localdate())


def _grow(count: int) -> None:
    from copies import close_months, multiply  # noqa: PLC0415 - after django.setup()

    today = timezone.localdate()
    # From March, since `daily` reads last month too.
    multiply(count, plays_since=date(today.year - (today.month < 4) - YEARS_OF_PLAYS + 1, 3, 1))
    close_months(today=today)
