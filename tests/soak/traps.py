"""Kills that land in the middle of a piece of work, which one at a random moment seldom does.

The soak sets a trap by making a file. The process that next runs the trap's statement stops dead,
either there or just after its commit, and the soak then kills it.
"""

import os
import random
import threading
from functools import partial

TRAPS = {
    "kill -9 of a bookkeeper mid-import": 'INSERT INTO "billing_deposit" ',
    "kill -9 of a bookkeeper mid-booking or mid-undo": 'UPDATE "billing_deposit" ',
    "kill -9 of a seller mid-sale": 'INSERT INTO "billing_quote" ',
    "kill -9 of the web server amid a school's answer": 'INSERT INTO "portal_consent" ',
    "kill -9 of the web server amid a quote's answer": (
        """UPDATE "billing_quote" SET "status" = %s, "answered_"""
    ),
}


class Traps:
    def __init__(self, folder):
        self.folder = folder

    def faults(self):
        return {name: (self.folder / f"trap@{name}").touch for name in TRAPS}

    def clear(self):
        for trap in self.folder.glob("trap@*"):
            trap.unlink(missing_ok=True)

    def caught(self):
        """Each trap that has been sprung since the last call, with the name of its process."""
        for mark in list(self.folder.glob("caught@*")):
            mark.unlink()
            yield mark.name.split("@")[1:]

    def watch(self, connection, **_):
        """For Django's `connection_created`."""
        if self._after_statement not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, self._after_statement)

    def _after_statement(self, execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        for name, start in TRAPS.items():
            if str(sql).startswith(start):
                if random.random() < 0.7:
                    self._spring(name)
                else:
                    context["connection"].on_commit(partial(self._spring, name))
        return result

    def _spring(self, name):
        mark = self.folder / f"caught@{name}@{os.environ['SOAK_NAME']}"
        try:
            (self.folder / f"trap@{name}").rename(mark)
        except FileNotFoundError:
            return
        threading.Event().wait()
