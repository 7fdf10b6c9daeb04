"""A Keiji with a home and a database of its own, reached only as a user reaches one."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from portal.project.postgres.cluster import NAME, PORT
from tests.released.environment import SAMPLES
from tests.released.release import CHECKOUT

METRICS_KEY = "sample-metrics-key"

# Starting Python takes longer than most commands do.
_ONE_AFTER_ANOTHER = """
import contextlib, io, json, sys
from portal.project.cli import main

printed = []
for line in json.load(sys.stdin):
    sys.argv = ["keiji", *line]
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main()
    printed.append(output.getvalue())
json.dump(printed, sys.stdout)
"""


@dataclass
class Installation:
    cluster: object
    code: Path
    home: Path
    database: str
    settings: dict = field(default_factory=dict)

    def environment(self):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in SAMPLES and not name.lower().endswith("_proxy")
        }
        own = {
            "PYTHONPATH": str(self.code),
            "DJANGO_SETTINGS_MODULE": "portal.project.settings",
            "KEIJI_HOME": str(self.home),
            "KEIJI_ENV_FILE": os.devnull,
            "DATABASE_URL": _address(self.cluster, self.database),
            "BASE_URL": "http://localhost:8000",
            "METRICS_KEYS": METRICS_KEY,
            "STRIPE_API_BASE": "http://127.0.0.1:9",
        }
        return inherited | own | self.settings

    def python(self, *arguments, stdin=None):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=self.environment(),
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )

    def keiji(self, *arguments):
        """A command's exit status and its JSON."""
        done = self.python("-m", "portal.project", *arguments, "--json")
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    def run_all(self, lines):
        """What each command line printed."""
        done = self.python("-c", _ONE_AFTER_ANOTHER, stdin=json.dumps(lines, default=str))
        assert done.returncode == 0, done.stderr
        printed = json.loads(done.stdout)
        assert all(printed), done.stderr
        return printed

    def select(self, statement, *values):
        address = _address(self.cluster, self.database)
        with psycopg.connect(address, row_factory=dict_row) as database:
            return database.execute(statement, values).fetchall()

    def rows(self):
        """Every table, in a form that is the same on each version of PostgreSQL."""
        with psycopg.connect(_address(self.cluster, self.database)) as database:
            database.execute("SET TIME ZONE 'UTC'")
            tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            whole = sql.SQL("SELECT to_jsonb(whole_row) FROM {} whole_row")
            return {
                table: [row for (row,) in database.execute(whole.format(sql.Identifier(table)))]
                for (table,) in sorted(tables)
            }

    def media(self):
        root = self.home / "media"
        files = (path for path in sorted(root.rglob("*")) if path.is_file())
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}

    @contextmanager
    def copy(self, settings):
        with new_installation(self.cluster, self.code, template=self.database) as copy:
            shutil.copytree(self.home / "media", copy.home / "media")
            copy.settings = settings
            yield copy


@contextmanager
def new_installation(cluster, code=CHECKOUT, *, template="template0"):
    name = f"sample_{uuid.uuid4().hex}"
    with (
        tempfile.TemporaryDirectory() as home,
        psycopg.connect(_address(cluster, "postgres"), autocommit=True) as server,
    ):
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield Installation(cluster, code, Path(home), name)
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def lost_rows(stored, today):
    lost = {}
    for table, rows in stored.items():
        columns = list(rows[0]) if rows else []
        then, now = (
            Counter(json.dumps({name: row.get(name, "(gone)") for name in columns}) for row in side)
            for side in (rows, today.get(table, []))
        )
        if missing := then - now:
            lost[table] = f"{missing.total()} of {len(rows)}, such as {next(iter(missing))}"
    return lost


def _address(cluster, database):
    return f"postgres://{NAME}@{quote(str(cluster.socket_folder), safe='')}:{PORT}/{database}"
