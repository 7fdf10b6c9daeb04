"""What every soak stands on: installations, one PostgreSQL and their neighbours, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from threading import RLock
from urllib.parse import quote

import psycopg

from portal.project.postgres.cluster import NAME, PORT, Cluster
from portal.project.postgres.programs import find_client, find_programs, run_as_server
from tests.helpers.slack import slack_webhook
from tests.helpers.smtp import SmtpServer
from tests.helpers.stripe_stand_in import StripeStandIn

LEASE_SECONDS = 2
CHECKOUT = Path(__file__).resolve().parents[2]


class Host:
    """One installation's processes, and the port that its web server takes."""

    def __init__(self, folder):
        self.folder = folder
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.lock = RLock()

    def open(self, stack, **settings):
        stack.enter_context(self.listener)
        # Nothing is inherited, so that no setting can lead to a real system.
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(CHECKOUT),
            "DJANGO_SETTINGS_MODULE": "portal.project.settings",
            "KEIJI_HOME": str(self.folder),
            "KEIJI_ENV_FILE": os.devnull,
            "KEIJI_LANGUAGE": "en",
            "BASE_URL": self.url,
            "SOAK_LISTENER": str(self.listener.fileno()),
        }
        nursery = subprocess.Popen(
            [sys.executable, "-m", "tests.soak.nursery"],
            env=environment | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stack.enter_context(self.folder.with_suffix(".log").open("a")),
            pass_fds=[self.listener.fileno()],
            start_new_session=True,
            text=True,
        )
        self.nursery = stack.enter_context(nursery)

    def ask(self, order):
        with self.lock:
            self.nursery.stdin.write(f"{order}\n")
            self.nursery.stdin.flush()
            if answer := self.nursery.stdout.readline():
                return json.loads(answer)
        raise RuntimeError(f"Django did not start. See {self.folder}.log.")

    def restart(self, *names):
        with self.lock:
            for order in ("kill", "start"):
                for name in names:
                    self.ask(f"{order} {name}")

    def run(self, name):
        self.ask(f"start {name}")
        while not (ended := self.ask("ended")):
            time.sleep(0.05)
        if ended != {name: 0}:
            raise RuntimeError(f"Setting up failed: {ended}. See {self.folder}.log.")


class Stage:
    def __init__(self, stack, *, folder, options):
        self.stack, self.folder, self.options = stack, folder, options
        self.faults = Counter()
        self.hosts = []
        self.cluster = Cluster(folder)
        stack.callback(self.cluster.destroy)
        self.stripe = stack.enter_context(StripeStandIn())
        self.smtp = stack.enter_context(SmtpServer())
        self.slack = stack.enter_context(slack_webhook())

    def open(self, host, *, database=NAME, **settings):
        shared = {
            "SOAK_FOLDER": str(self.folder),
            "SOAK_AGAINST": self.options.against,
            "SOAK_SEED": str(self.options.seed),
            "SOAK_PLACEMENTS": str(self.options.placements),
            "SOAK_ROWS": str(self.options.rows),
            "SOAK_WITHOUT": self.options.without or "",
            "DATABASE_URL": self.url_of(database),
            "STRIPE_API_BASE": self.stripe.url,
            "EMAIL_URL": self.smtp.url,
            "OUTBOX_LEASE_SECONDS": str(LEASE_SECONDS),
            "OUTBOX_RETRY_SECONDS": ",".join(["0.3"] * 30),
        }
        host.open(self.stack, **shared | settings)
        self.hosts.append(host)

    def make_database(self, host):
        self.cluster.ensure_running()
        self.version = int((self.cluster.data / "PG_VERSION").read_text())
        with self.connect("postgres") as server:
            # Only processes die here, and the kernel keeps what they wrote.
            server.execute(f"ALTER SYSTEM SET fsync = {self.options.fsync}")
            server.execute("SELECT pg_reload_conf()")
        if self.options.tables_from:
            copy_database(self.options.tables_from, to=self.url_of(NAME), version=self.version)
        else:
            host.run("migrate")

    def count(self, fault):
        self.faults[fault] += 1

    def connect(self, name=NAME):
        return psycopg.connect(self.url_of(name), autocommit=True)

    def ask(self, query):
        with self.connect() as database:
            return database.execute(query).fetchone()[0]

    def restart_database(self, mode):
        stop = [find_programs(version=self.version) / "pg_ctl", "stop", "--mode", mode]
        run_as_server(stop, data=self.cluster.data.resolve()).check_returncode()
        self.cluster.ensure_running()

    def url_of(self, name):
        return f"postgres://{NAME}@{quote(str(self.cluster.socket_folder), safe='')}:{PORT}/{name}"


def copy_database(url, *, to, version):
    dump = [find_client("pg_dump", version=version), "--format=custom", url]
    load = [find_client("pg_restore", version=version), "--single-transaction", "--dbname", to]
    subprocess.run(load, input=subprocess.check_output(dump), check=True)
