"""One installation on loopback, whose PostgreSQL and Python keep the same false time."""

import io
import json
import math
import multiprocessing
import os
import time
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import django
import psycopg
import time_machine
from django.core.management import call_command
from django.db import connection

from portal.project.postgres.cluster import NAME, PORT, Cluster
from portal.project.postgres.programs import find_programs, run_as_server
from tests.helpers.smtp import SmtpServer
from tests.helpers.stripe_stand_in import StripeStandIn
from tests.soak.stage import copy_database
from tests.year.faketime import preloading

BASE_URL = "http://localhost"
# With fewer items or screens, a second process costs more than it saves.
WORTH_A_PROCESS = 30


def address_of(cluster, name):
    return f"postgres://{NAME}@{quote(str(cluster.socket_folder), safe='')}:{PORT}/{name}"


@contextmanager
def beside(work):
    """Runs it in a second process meanwhile, which has the same time and brings nothing back."""

    def run():
        connection.connection = None  # That one stays the parent's.
        work()

    (process := multiprocessing.get_context("fork").Process(target=run)).start()
    try:
        yield
    finally:
        process.join()
    assert process.exitcode == 0


class Clock:
    """The server's time is the date of a file, plus the seconds for which it has run."""

    def __init__(self, folder, *, start):
        self.file = folder / "clock"
        self.file.touch()
        os.utime(self.file, (start.timestamp(),) * 2)

    def follow(self, stack, server):
        """Python takes its time from the server that has just started."""
        for _warm in range(3):
            [now] = server.execute("SELECT clock_timestamp()").fetchone()
        self._started = time.monotonic() - (now.timestamp() - self.file.stat().st_mtime)
        self._python = stack.enter_context(time_machine.travel(now.timestamp()))
        time.time()  # It ticks from the first reading.

    def move_to(self, moment):
        """Never back: work that overran its hour makes the next start late."""
        if moment > datetime.now(moment.tzinfo):
            dated = math.ceil(moment.timestamp() - self._has_run())  # Only whole seconds are read.
            os.utime(self.file, (dated, dated))
            self._python.move_to(dated + self._has_run())
            time.time()

    def _has_run(self):
        return time.monotonic() - self._started


class Stage:
    def __init__(self, stack, folder, *, start, tables_from=None):
        self.folder, self.database = folder, NAME
        self.cluster = Cluster(folder)
        stack.callback(self.cluster.destroy)
        self.cluster.ensure_running()
        self.smtp = stack.enter_context(SmtpServer())
        self.stripe = stack.enter_context(StripeStandIn())
        self.clock = Clock(folder, start=start)
        version = int((self.cluster.data / "PG_VERSION").read_text())
        self._restart_on_the_clock(version)
        with self.connect() as server:
            self.clock.follow(stack, server)
        self._start_django()
        if tables_from:
            copy_database(tables_from, to=address_of(self.cluster, NAME), version=version)
        else:
            self.keiji("migrate")

    def _restart_on_the_clock(self, version):
        with self.connect() as server:
            server.execute("ALTER SYSTEM SET fsync = off")
        restart = [find_programs(version=version) / "pg_ctl", "restart", "--silent"]
        with self.cluster.log.open("a") as log:
            done = run_as_server(
                ["env", *preloading(self.clock.file), *restart],
                data=self.cluster.data.resolve(),
                stdout=log,
            )
        done.check_returncode()

    def _start_django(self):
        # Nothing is inherited, so that no setting can lead to a real system.
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(
            self.stripe.env,
            PATH=path,
            DJANGO_SETTINGS_MODULE="portal.project.settings",
            KEIJI_HOME=str(self.folder / "office"),
            KEIJI_ENV_FILE=os.devnull,
            KEIJI_LANGUAGE="en",
            BASE_URL=BASE_URL,
            DATABASE_URL=address_of(self.cluster, NAME),
            EMAIL_URL=self.smtp.url,
            BACKUP_LATE_AFTER_HOURS="0",  # Only the backup that gets restored is made.
        )
        django.setup()
        # Staff sign in again every fortnight, and a slow hash proves nothing here.
        django.conf.settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

    def connect(self):
        return psycopg.connect(address_of(self.cluster, self.database), autocommit=True)

    def keiji(self, *arguments):
        """A command's exit status and what it printed."""
        said, status = io.StringIO(), 0
        try:
            call_command(*arguments, stdout=said, stderr=said)
        except SystemExit as stop:
            status = stop.code
        return status, said.getvalue()

    def daily(self):
        return json.loads(self.keiji("daily", "--repair", "--json")[1])

    def beat(self):
        """A worker runs all the time, and says so every 15 seconds."""
        from delivery.operations import alerts  # noqa: PLC0415

        alerts.beat()

    def work(self, *, keeping_house=False):
        """What a watching worker would have done by now."""
        from delivery.models import OutboxItem  # noqa: PLC0415
        from delivery.operations import alerts  # noqa: PLC0415
        from delivery.outbox.worker import Worker  # noqa: PLC0415

        def drain():
            with Worker() as worker:
                worker.drain()

        self.beat()
        if keeping_house:
            assert not alerts.ask_outside_questions(today=django.utils.timezone.localdate())
        is_busy = OutboxItem.objects.in_flight().count() >= WORTH_A_PROCESS
        with beside(drain) if is_busy else nullcontext():
            drain()
        if keeping_house and alerts.review_alerts():
            drain()

    def analyse(self):
        """Autovacuum goes by real minutes, and would be weeks behind."""
        with self.connect() as database:
            database.execute("ANALYZE")

    def restore(self, backup: Path):
        """Into an empty database and an empty folder of files, as on a new disk."""
        connection.close()
        with self.connect() as server:
            server.execute("CREATE DATABASE restored")
        self.database = connection.settings_dict["NAME"] = "restored"
        media = django.conf.settings.MEDIA_ROOT
        media.rename(media.with_name("lost"))
        return self.keiji("restore", backup, "--series", "B")
