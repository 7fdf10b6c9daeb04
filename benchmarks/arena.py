"""What the contenders share: one PostgreSQL, its template databases, and the sink."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote

import httpx
import psycopg
import seeding
from processes import HERE, PEERS, Command, install_peers, serving, timed
from throwaway import KEIJI, throwaway_home

from portal.project.postgres.cluster import NAME, Cluster

KEY = "benchmark-on-loopback"


@dataclass
class Arena:
    cluster: Cluster
    peer_python: Path
    sink: httpx.Client
    scale: float
    profiles: Path | None
    templates: set[str] = field(default_factory=set)

    def scaled(self, placements: int) -> int:
        return max(round(placements * self.scale / seeding.PER_LOOP), 1) * seeding.PER_LOOP

    def url(self, database: str) -> str:
        return f"postgres://{NAME}@/{database}?host={quote(str(self.cluster.socket_folder))}"

    def connect(self, database: str) -> psycopg.Connection:
        return psycopg.connect(self.url(database), autocommit=True)

    def env(self, database: str, *, receiver: str = "", profile: str = "") -> dict[str, str]:
        """Built from nothing, so that no setting can lead to a real service."""
        inherited = ("PATH", "PYTHONPATH", "KEIJI_HOME", "DJANGO_SETTINGS_MODULE")
        tuning = ("PGQUEUER_BATCH_SIZE", "PROCRASTINATE_CONCURRENCY")
        return {name: os.environ[name] for name in inherited + tuning if name in os.environ} | {
            "KEIJI_ENV_FILE": os.devnull,
            "KEIJI_LANGUAGE": "en",
            "DATABASE_URL": self.url(database),
            "SIGNAGE_URL": receiver,
            "SIGNAGE_KEY": KEY,
            "PARTNER_API_KEYS": KEY,
            "STRIPE_API_BASE": self.sink_url,
            "PAYLOADS": str(self.cluster.home / "payloads"),
            "PROFILE": str(self.profiles / f"{profile}.prof") if self.profiles and profile else "",
        }

    def keiji(self, *arguments: str) -> Command:
        return [sys.executable, HERE / "timed_command.py", *arguments]

    def peer(self, script: str, *arguments: str) -> Command:
        return [self.peer_python, PEERS / f"{script}.py", *arguments]

    @property
    def sink_url(self) -> str:
        return str(self.sink.base_url)

    def begin(self, **session: object) -> None:
        self.sink.post("/begin", json=session).raise_for_status()

    def arrivals(self) -> dict:
        return self.sink.get("/report").raise_for_status().json()

    def capture_payloads(self, placements: int) -> Path:
        """The peers post the very items that Keiji sent to the sink."""
        path = self.cluster.home / "payloads"
        if not path.exists():
            with self.copy_of(self.waiting(placements)) as database:
                self.begin(keep_in=str(path))
                timed(self.keiji("process_outbox"), self.env(database, receiver=self.sink_url))
                self.arrivals()
        return path

    @contextmanager
    def copy_of(self, template: str) -> Iterator[str]:
        self._create("trial", template)
        try:
            yield "trial"
        finally:
            with self.connect("postgres") as server:
                server.execute("DROP DATABASE trial WITH (FORCE)")

    def waiting(self, placements: int, *, finished_each: int = 0) -> str:
        fill = partial(seeding.leave_waiting, finished_each=finished_each)
        return self._template(f"waiting_{placements}_{finished_each}", self.sold(placements), fill)

    def delivered(self, placements: int) -> str:
        fill = partial(seeding.leave_delivered, placements=placements)
        return self._template(f"delivered_{placements}", self.sold(placements), fill)

    def sold(self, placements: int) -> str:
        fill = partial(seeding.add_sales, placements=placements)
        return self._template(f"sold_{placements}", self.one_loop, fill)

    @cached_property
    def one_loop(self) -> str:
        for arguments in (
            "migrate",
            f"seed_demo --placements {seeding.PER_LOOP}",
            "process_outbox",
        ):
            command = [*KEIJI, *arguments.split()]
            subprocess.run(command, env=self.env(NAME), check=True, stdout=subprocess.DEVNULL)
        return NAME

    def _template(self, name: str, source: str, fill: Callable[[psycopg.Connection], None]) -> str:
        if name not in self.templates:
            self._create(name, source)
            with self.connect(name) as db:
                db.execute("SET session_replication_role = replica")
                fill(db)
                db.execute("VACUUM ANALYZE")
                db.execute("CHECKPOINT")
            self.templates.add(name)
        return name

    def _create(self, name: str, template: str) -> None:
        # Copying files ends in a checkpoint, so no trial pays for the writes of the one before.
        with self.connect("postgres") as server:
            server.execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")


@contextmanager
def open_arena(*, scale: float = 1, profiles: Path | None = None) -> Iterator[Arena]:
    python = install_peers()
    with (
        throwaway_home() as cluster,
        serving([str(python), str(PEERS / "sink.py"), "{fd}"], {}) as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as sink,
    ):
        yield Arena(cluster, python, sink, scale, profiles)
