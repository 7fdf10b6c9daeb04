"""Loads Django once and forks each process from that, so a restart costs milliseconds.

It reads `start NAME`, `kill NAME` or `ended` on standard input, and answers each with a line of
JSON. When that input closes, it kills all that it started.
"""

import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module

import django


class Nursery:
    def __init__(self, roles):
        self.roles = roles
        self.children = {}

    def start(self, name):
        pid = os.fork()
        if pid == 0:
            self._become(name)
        os.setpgid(pid, pid)
        self.children[name] = pid

    def kill(self, name):
        """The whole group, so that gunicorn's workers die with their master."""
        if pid := self.children.pop(name, None):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def ended(self):
        """The exit status of each process that has ended by itself since the last call."""
        statuses = {}
        for name, pid in list(self.children.items()):
            found, status = os.waitpid(pid, os.WNOHANG)
            if found:
                statuses[name] = os.waitstatus_to_exitcode(status)
                del self.children[name]
        return statuses

    def _become(self, name):
        os.setpgid(0, 0)
        os.environ["SOAK_NAME"] = name
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        try:
            getattr(self.roles, name.rstrip("0123456789"))()
        except BaseException:  # noqa: BLE001 (a fork must never return into its parent's loop)
            traceback.print_exc()
            os._exit(1)
        os._exit(0)


def main():
    django.setup()
    nursery = Nursery(import_module("tests.soak.roles"))
    import_module("tests.soak.guards").take_out(os.environ["SOAK_WITHOUT"])
    try:
        for line in sys.stdin:
            order, *arguments = line.split()
            os.write(1, json.dumps(getattr(nursery, order)(*arguments)).encode() + b"\n")
    finally:
        for name in list(nursery.children):
            nursery.kill(name)


if __name__ == "__main__":
    main()
