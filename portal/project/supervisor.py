"""Keeps a web server and an outbox worker running, and leaves neither behind."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from django.core.management import CommandError
from django.utils.translation import gettext as _

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.2
LONGEST_RESTART_WAIT_SECONDS = 60
# A worker killed after this loses nothing: its lease runs out and the items are claimed again.
GRACE_SECONDS = 20

Child = subprocess.Popen[bytes]


def supervise(listener: socket.socket, *, when_ready: Callable[[], None]) -> NoReturn:
    """Run until interrupted. A worker that ends is replaced; a web server that ends is an error."""
    worker = Worker()
    children = [worker.process]
    try:
        ready, say_ready = os.pipe()
        web = _start("web", descriptors=(listener.fileno(), say_ready))
        children.append(web)
        os.close(say_ready)
        with os.fdopen(ready, "rb") as answer:
            if answer.read(1):
                when_ready()
        while web.poll() is None:
            children[0] = worker.keep_alive(now=time.monotonic())
            time.sleep(POLL_SECONDS)
        raise CommandError(_("The web server ended (%(how)s).") % {"how": _how_it_ended(web)})
    finally:
        _stop(children)


class Worker:
    """Each quick death doubles the wait, so a worker that cannot start does not spin."""

    def __init__(self) -> None:
        self.process = _start("worker")
        self._started_at = time.monotonic()
        self._restart_at: float | None = None
        self._wait = 0.5

    def keep_alive(self, *, now: float) -> Child:
        if self.process.poll() is None:
            return self.process
        if self._restart_at is None:
            self._plan_restart(now=now)
        elif now >= self._restart_at:
            self.process, self._started_at, self._restart_at = _start("worker"), now, None
        return self.process

    def _plan_restart(self, *, now: float) -> None:
        ran_well = now - self._started_at > LONGEST_RESTART_WAIT_SECONDS
        self._wait = 1 if ran_well else min(self._wait * 2, LONGEST_RESTART_WAIT_SECONDS)
        self._restart_at = now + self._wait
        logger.error(
            "The worker ended (%s). Nothing is sent until it starts again, in %d s.",
            _how_it_ended(self.process),
            self._wait,
        )


def _start(role: str, *, descriptors: tuple[int, ...] = ()) -> Child:
    environment = dict(os.environ)
    checkout = Path(__file__).resolve().parents[2]
    if (checkout / "manage.py").exists():  # It may be run without being installed.
        paths = [str(checkout), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # In a session of its own, a child hears of Ctrl-C once, from us.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "portal.project.child", role, *map(str, descriptors)],
        env=environment,
        stdin=subprocess.PIPE,
        pass_fds=descriptors,
        start_new_session=True,
    )


def _stop(children: list[Child]) -> None:
    for child in children:
        child.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for child in children:
        try:
            child.wait(timeout=deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()


def _how_it_ended(child: Child) -> str:
    if child.returncode < 0:
        return _("signal %(number)d") % {"number": -child.returncode}
    return _("exit status %(number)d") % {"number": child.returncode}
