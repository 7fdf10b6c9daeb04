"""Runs a command on the clock without one of `portal.tuning`'s settings: untuned.py NAME COMMAND.

The command `ageing` stands for the query behind the list of advertisers' accounts.
"""

import gc
import sys
from importlib import import_module

import django
import timed_command
from django.utils import timezone
from peers.starting_line import on_the_clock

from portal import tuning


def leave_out(name: str) -> None:
    """Before Django starts, since the users of a setting import it by name."""
    if name in tuning.CONNECTION_SETTINGS:
        del tuning.CONNECTION_SETTINGS[name]
    elif name == "BY_INDEX":
        tuning.BY_INDEX = tuning.IN_INDEX_ORDER = "SET LOCAL enable_seqscan = on"
    elif name == "tune_garbage_collector":
        gc.set_threshold = lambda _objects: None  # The starting line sets it too.
    elif name != "nothing":
        assert callable(getattr(tuning, name))
        setattr(tuning, name, lambda *_args, **_kwargs: None)


def ageing() -> None:
    django.setup()
    advertisers = import_module("portal.models").Advertiser.objects.all()
    with_ageing = import_module("billing.ledger.statements").with_ageing
    with on_the_clock():
        list(with_ageing(advertisers, today=timezone.localdate()).order_by("-balance")[:100])


if __name__ == "__main__":
    name, *command = sys.argv[1:]
    leave_out(name)
    if command == ["ageing"]:
        ageing()
    else:
        timed_command.main(*command)
