"""Runs `keiji serve` or `keiji demo` as a real process."""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.conftest import KEIJI


def wait_for(condition, *, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    @property
    def url(self):
        return re.search(r"running at (\S+)/admin/", self.output)[1]

    def printed(self, label):
        return re.search(rf"{label}: (\S+)", self.output)[1]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, role):
        children = psutil.Process(self.process.pid).children()
        return next((c for c in children if not has_ended(c) and role in c.cmdline()), None)


@contextmanager
def running(command, *arguments, env):
    """Yields once the server says that it is ready, on a port that was free."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [*KEIJI, command, "--port", "0", *arguments], env=env, stdout=log, stderr=log
        )
        server = Server(process, Path(log.name))
        try:
            wait_for(lambda: "Ctrl-C" in server.output or process.poll() is not None)
            assert process.poll() is None, server.output
            yield server
        finally:
            process.terminate()
            process.wait(timeout=60)
