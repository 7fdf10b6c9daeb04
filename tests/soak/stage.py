"""A back office and a separate receiver, with all that they talk to, on loopback."""

import json
import os
import secrets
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
from portal.project.postgres.programs import find_programs, run_as_server
from tests.helpers.slack import slack_webhook
from tests.helpers.smtp import SmtpServer
from tests.helpers.stripe_stand_in import StripeStandIn
from tests.soak import checker
from tests.soak.network import Network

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
        environment = settings | {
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
            env=environment,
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
        self.folder = folder
        self.faults = Counter()
        self.workers = [f"worker{n}" for n in range(options.workers)]
        for journal in ("cards", "transfers"):
            (folder / journal).touch()
        self.cluster = Cluster(folder)
        stack.callback(self.cluster.destroy)
        self.office, self.receiver = Host(folder / "office"), Host(folder / "receiver")
        self.stripe = stack.enter_context(StripeStandIn())
        self.smtp = stack.enter_context(SmtpServer())
        self.slack = stack.enter_context(slack_webhook())
        self.network = Network(
            receiver_port=self.receiver.port,
            delay=LEASE_SECONDS + 1,
            on_fault=self.count,
            kill_workers=lambda: self.office.restart(*self.workers),
        )
        stack.callback(self.network.shutdown)
        self._open_hosts(stack, options)
        self._make_databases()
        self.receiver.ask("start web")
        self.office.run("seed")
        self.office.restart("web", "editor", "cashier", *self.workers)

    def count(self, fault):
        self.faults[fault] += 1

    def connect(self, name):
        return psycopg.connect(self._url(name), autocommit=True)

    def restart_database(self, mode):
        stop = [self.pg_ctl, "stop", "--mode", mode]
        run_as_server(stop, data=self.cluster.data.resolve()).check_returncode()
        self.cluster.ensure_running()

    def paid(self):
        transfers = map(str.split, (self.folder / "transfers").read_text().splitlines())
        cards = {each["payment_intent"]: each["amount"] for each in self.stripe.charges.values()}
        return cards | {payment_id: int(yen) for payment_id, yen in transfers}

    def _url(self, name):
        return f"postgres://{NAME}@{quote(str(self.cluster.socket_folder), safe='')}:{PORT}/{name}"

    def _open_hosts(self, stack, options):
        key = secrets.token_hex(24)
        shared = {
            "SOAK_FOLDER": str(self.folder),
            "SOAK_SEED": str(options.seed),
            "SOAK_PLACEMENTS": str(options.placements),
            "SOAK_WITHOUT": options.without or "",
            "STRIPE_API_BASE": self.stripe.url,
            "EMAIL_URL": self.smtp.url,
        }
        self.receiver.open(
            stack, **shared, DATABASE_URL=self._url("receiver"), PARTNER_API_KEYS=key
        )
        self.office.open(
            stack,
            **shared | self.stripe.env,
            DATABASE_URL=self._url(NAME),
            SIGNAGE_URL=f"http://127.0.0.1:{self.network.server_port}",
            SIGNAGE_KEY=key,
            SLACK_WEBHOOK_URL=self.slack.url,
            SOAK_RECEIVER=self._url("receiver"),
            OUTBOX_LEASE_SECONDS=str(LEASE_SECONDS),
            OUTBOX_RETRY_SECONDS=",".join(["0.3"] * 30),
        )

    def _make_databases(self):
        self.cluster.ensure_running()
        version = int((self.cluster.data / "PG_VERSION").read_text())
        self.pg_ctl = find_programs(version=version) / "pg_ctl"
        with self.connect("postgres") as server:
            # Only processes die here, and the kernel keeps what they wrote.
            server.execute("ALTER SYSTEM SET fsync = off")
            server.execute("SELECT pg_reload_conf()")
            self.office.run("migrate")
            server.execute(f"CREATE DATABASE receiver TEMPLATE {NAME}")
        with self.connect(NAME) as office, self.connect("receiver") as receiver:
            office.execute(checker.OFFICE_WITNESS)
            receiver.execute(checker.RECEIVER_WITNESS)
