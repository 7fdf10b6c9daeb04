"""Starts the contenders, each in its own process, and times them without their start-up."""

import socket
import subprocess
import sys
import time
import venv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PEERS = HERE / "peers"

Command = Sequence[str | Path]
Process = subprocess.Popen[str]


class BenchmarkError(Exception):
    """The work was not all done, so its time means nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchmarkError(f"{what}: expected {wanted!r}, found {found!r}")


def install_peers() -> Path:
    """Returns the Python of the peers' environment, which is remade when their pins change."""
    folder, lock = PEERS / ".venv", PEERS / "requirements.lock"
    python, installed = folder / "bin/python", folder / "installed"
    if not (installed.exists() and installed.read_text() == lock.read_text()):
        print("Installing the peers in benchmarks/peers/.venv", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--require-hashes"]
        subprocess.run([python, "-m", "pip", "install", *options, "-r", lock], check=True)
        installed.write_text(lock.read_text())
    return python


@contextmanager
def running(
    command: Command, env: Mapping[str, str], *, fds: Sequence[int] = ()
) -> Iterator[Process]:
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, pass_fds=fds
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(command: Sequence[str], env: Mapping[str, str]) -> Iterator[str]:
    """Runs a server on a free loopback port, given to it in place of {fd}. Yields its address."""
    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            fd, port = listener.fileno(), listener.getsockname()[1]
            filled = [part.replace("{fd}", str(fd)) for part in command]
            stack.enter_context(running(filled, env, fds=[fd]))
        yield f"http://127.0.0.1:{port}"


@contextmanager
def started(
    command: Command, env: Mapping[str, str], *, copies: int = 1
) -> Iterator[list[Process]]:
    """Waits until every copy is at the line (see peers/starting_line.py), then lets all go."""
    with ExitStack() as stack:
        processes = [stack.enter_context(running(command, env)) for _ in range(copies)]
        _hear(processes, "ready")
        for process in processes:
            print(file=process.stdin, flush=True)
        yield processes


def timed(command: Command, env: Mapping[str, str], *, copies: int = 1) -> Cost:
    with started(command, env, copies=copies) as processes:
        began = time.monotonic()
        _hear(processes, "done")
        return Cost(time.monotonic() - began, max(map(peak_mebibytes, processes)))


def peak_mebibytes(process: Process) -> float:
    """Not ru_maxrss, which starts from the size of the parent."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def _hear(processes: Sequence[Process], word: str) -> None:
    for process in processes:
        assert process.stdout
        expect(f"The word from {process.args}", process.stdout.readline().strip(), word)
