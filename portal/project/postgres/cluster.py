"""One private PostgreSQL server for each KEIJI_HOME, shared by every command that uses it.

Two file locks coordinate the commands, and the kernel frees both when a holder dies.
`postgres.lock` is held while the server is made, started or stopped. `postgres.users` is
shared by every process that has connected, so that none has the server stopped under it.
"""

import fcntl
import hashlib
import os
import secrets
import shutil
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import psutil

from portal.project.home import keep_first
from portal.project.postgres.programs import (
    PrivateDatabaseError,
    find_programs,
    run_as_server,
    server_account,
)

NAME = "keiji"
PORT = 5432
WAIT_SECONDS = 120
# Where root keeps the data when the server's account cannot reach KEIJI_HOME.
SHARED_FOLDER = Path("/var/lib/keiji")


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.folder = home / "postgres"
        self.data = self.folder / "data"
        self.log = home / "postgres.log"
        self.started_here = False
        self._membership: IO[str] | None = None
        # The random part keeps a home that was deleted and made again off its old server.
        token = keep_first(home / "postgres.id", secrets.token_hex(16))
        self._id = hashlib.sha256(os.fsencode(home) + token.encode()).hexdigest()[:16]
        # A socket's path holds about 100 bytes, and TMPDIR differs between a shell and cron.
        self.socket_folder = Path("/tmp", f"keiji-{self._id}")  # noqa: S108
        self._socket = self.socket_folder / f".s.PGSQL.{PORT}"

    def ensure_running(self) -> None:
        """Make and start the server as needed, and count this process among its users."""
        try:
            self._join()
            self._claim_socket_folder()
            if not self._is_ready():
                with self._exclusively() as lock:
                    self._bring_up(lock)
        except OSError as error:
            raise PrivateDatabaseError(f"The private database cannot start: {error}") from error

    def is_running(self) -> bool:
        return self._postmaster() is not None

    def stop(self) -> None:
        with self._exclusively():
            self._shut_down()
            shutil.rmtree(self.socket_folder, ignore_errors=True)

    def stop_if_unused(self) -> bool:
        """Stop the server unless another command uses it. Returns whether it is now stopped."""
        self._leave()
        with (self.home / "postgres.users").open("a") as users:
            try:
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return not self.is_running()
            self.stop()
        return True

    def destroy(self) -> None:
        """Stop the server and delete its data, wherever that is kept."""
        self._leave()
        self.stop()
        if self.folder.exists():
            shutil.rmtree(self.folder.resolve())
        self.folder.unlink(missing_ok=True)

    def _join(self) -> None:
        if self._membership is None:
            self._membership = (self.home / "postgres.users").open("a")
        fcntl.flock(self._membership, fcntl.LOCK_SH)

    def _leave(self) -> None:
        if self._membership:
            self._membership.close()
            self._membership = None

    @contextmanager
    def _exclusively(self) -> Iterator[IO[str]]:
        with (self.home / "postgres.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock

    def _claim_socket_folder(self) -> None:
        """The server trusts whoever reaches its socket, so this folder must be ours alone."""
        self.socket_folder.mkdir(mode=0o700, exist_ok=True)
        found = self.socket_folder.lstat()
        account = server_account()
        owners = {os.geteuid(), account.pw_uid} if account else {os.geteuid()}
        if not stat.S_ISDIR(found.st_mode) or found.st_uid not in owners or found.st_mode & 0o077:
            raise PrivateDatabaseError(
                f"{self.socket_folder} is not private to this user. Remove it and try again."
            )
        _hand_over(self.socket_folder)

    def _bring_up(self, lock: IO[str]) -> None:
        if not self.data.exists():
            self._create(lock)
        self._wait_while_in_transition()
        if not self._is_ready():
            # A server that still runs has lost its socket, as to a cleaner of /tmp.
            self._shut_down()
            self._clear_remains()
            self._start()

    def _create(self, lock: IO[str]) -> None:
        """Build the data aside and rename it, so that a crash never leaves half a database."""
        programs = find_programs()
        self._make_folder()
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        initdb = [f"--username={NAME}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        for program, arguments, statement in (
            ("initdb", initdb, ""),
            (
                "postgres",
                ["--single", "-c", "exit_on_error=on", "postgres"],
                f"CREATE DATABASE {NAME}\n",
            ),
        ):
            # The program inherits the lock, which so lasts until it ends even if we are killed.
            done = run_as_server(
                [programs / program, *arguments],
                data=draft.resolve(),
                input=statement,
                pass_fds=[lock.fileno()],
            )
            if done.returncode:
                raise PrivateDatabaseError(f"The private database cannot be made:\n{done.stdout}")
        draft.rename(self.data)

    def _make_folder(self) -> None:
        if self.folder.is_symlink() and not self.folder.exists():
            raise PrivateDatabaseError(
                f"The private database was kept in {self.folder.readlink()}, which is gone. "
                f"Restore it, or remove the link {self.folder} to start with an empty one."
            )
        if self.folder.exists() or run_as_server(["test", "-x", self.home]).returncode == 0:
            self.folder.mkdir(mode=0o700, exist_ok=True)
        else:
            with suppress(FileExistsError):
                SHARED_FOLDER.mkdir()
                SHARED_FOLDER.chmod(0o711)
            (SHARED_FOLDER / self._id).mkdir(mode=0o700, exist_ok=True)
            self.folder.symlink_to(SHARED_FOLDER / self._id)
        _hand_over(self.folder.resolve())

    def _start(self) -> None:
        programs = find_programs(version=int((self.data / "PG_VERSION").read_text()))
        self._claim_socket_folder()
        options = f"-c listen_addresses= -k {self.socket_folder} -p {PORT}"
        self.log.touch(mode=0o600)
        self.started_here = True
        with self.log.open("a") as log:
            offset = log.tell()
            done = run_as_server(
                [programs / "pg_ctl", "start", "-s", "-t", str(WAIT_SECONDS), "-o", options],
                data=self.data.resolve(),
                stdout=log,
            )
        if done.returncode:
            said = self.log.read_bytes()[offset:].decode(errors="replace").strip()
            raise PrivateDatabaseError(f"The private database did not start. {self.log}:\n{said}")

    def _shut_down(self) -> None:
        if postmaster := self._postmaster():
            _end([postmaster], signal.SIGINT)  # PostgreSQL's "fast" shutdown

    def _clear_remains(self) -> None:
        """After a crash, do what the dead server would have done: end its helpers, drop its locks.

        PostgreSQL takes a lock file for live whenever some process has the id written in it.
        """
        _end([each for each in psutil.process_iter() if self._owns(each)], signal.SIGQUIT)
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        Path(f"{self._socket}.lock").unlink(missing_ok=True)

    def _wait_while_in_transition(self) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while self.is_running() and "ready" not in self._pid_file():
            if time.monotonic() > deadline:
                raise PrivateDatabaseError(f"The private database is not ready. See {self.log}.")
            time.sleep(0.05)

    def _is_ready(self) -> bool:
        return self.is_running() and "ready" in self._pid_file() and self._socket.exists()

    def _pid_file(self) -> list[str]:
        try:
            lines = (self.data / "postmaster.pid").read_text(errors="replace").splitlines()
        except FileNotFoundError:
            return []
        return [line.strip() for line in lines]

    def _postmaster(self) -> psutil.Process | None:
        try:
            process = psutil.Process(int(self._pid_file()[0]))
        except (IndexError, ValueError, psutil.NoSuchProcess):
            return None
        return process if self._owns(process) else None

    def _owns(self, process: psutil.Process) -> bool:
        """Every process of a PostgreSQL server works in its data folder."""
        try:
            return process.name().startswith("postgres") and self.data.samefile(process.cwd())
        except (psutil.Error, OSError):
            return False


@cache
def cluster_at(home: Path) -> Cluster:
    return Cluster(home)


def _hand_over(folder: Path) -> None:
    if account := server_account():
        os.chown(folder, account.pw_uid, account.pw_gid, follow_symlinks=False)


def _end(processes: list[psutil.Process], how: signal.Signals) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(how)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    raise PrivateDatabaseError(f"PostgreSQL (process {process.pid}) will not stop.")
                time.sleep(0.02)
