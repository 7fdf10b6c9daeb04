"""Finds the machine's PostgreSQL programs, and runs them as an account that they accept."""

import os
import pwd
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

OLDEST_VERSION = 15
PROGRAMS = ("postgres", "initdb", "pg_ctl")
USUAL_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


class PrivateDatabaseError(Exception):
    """The private server cannot be made, started or stopped. The message says what to do."""


def server_account() -> pwd.struct_passwd | None:
    """Whom to run the server as, when this is root, which PostgreSQL refuses."""
    if os.geteuid() != 0:
        return None
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise PrivateDatabaseError(
        "PostgreSQL does not run as root. Add an account named postgres, or set DATABASE_URL."
    )


def run_as_server(
    arguments: Sequence[str | Path], *, data: Path | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Run a program out of reach of Ctrl-C, and of the caller's locale, secrets and PG* values."""
    environment = {"PATH": os.defpath, "LC_ALL": "C"}
    if data:
        # Not -D, which pg_ctl would hand to a shell.
        environment["PGDATA"] = str(data)
    if account := server_account():
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    return subprocess.run(
        arguments,
        env=environment,
        cwd="/",
        text=True,
        errors="replace",
        start_new_session=True,
        check=False,
        **options,
    )


def find_programs(*, version: int | None = None) -> Path:
    """The folder of a whole installation: of this major version, or of any supported one."""
    for folder in _candidate_folders():
        found = _version_in(folder)
        if found and found >= OLDEST_VERSION and version in (None, found):
            return folder
    if version:
        raise PrivateDatabaseError(
            f"The private database was made by PostgreSQL {version}, which is no longer "
            "installed. Install that version, or upgrade the data with pg_upgrade."
        )
    raise PrivateDatabaseError(
        f"PostgreSQL {OLDEST_VERSION} or later is not installed. Install it "
        "(`apt install postgresql` or `brew install postgresql@17`), or set DATABASE_URL."
    )


def find_client(name: str, *, version: int) -> Path | None:
    """Of the server's major version: an older one refuses, and a newer one's dump may not load."""
    on_path = [Path(found)] if (found := shutil.which(name)) else []
    for program in [*on_path, *(folder / name for folder in _candidate_folders())]:
        if os.access(program, os.X_OK):
            answer = subprocess.run([program, "--version"], capture_output=True, check=False)
            if re.search(rf"\(PostgreSQL\) {version}\D".encode(), answer.stdout):
                return program
    return None


def _candidate_folders() -> Iterator[Path]:
    for name in PROGRAMS:
        if program := shutil.which(name):
            yield Path(program).resolve().parent
    if pg_config := shutil.which("pg_config"):
        answer = subprocess.run([pg_config, "--bindir"], capture_output=True, check=False)
        if answer.returncode == 0:
            yield Path(os.fsdecode(answer.stdout.strip()))
    for pattern in USUAL_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _version_in(folder: Path) -> int | None:
    if not all(os.access(folder / name, os.X_OK) for name in PROGRAMS):
        return None
    try:
        answer = run_as_server([folder / "postgres", "--version"])
    except PermissionError:  # Installed where only root can reach it.
        return None
    match = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(match[1]) if match else None
