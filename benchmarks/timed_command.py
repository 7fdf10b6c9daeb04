"""Runs one of Keiji's commands on the clock. PROFILE names a file for cProfile's statistics."""

import cProfile
import io
import os
import sys
from functools import partial
from importlib import import_module

import django
from django.core.management import call_command, get_commands, load_command_class
from django.urls import get_resolver
from peers.starting_line import on_the_clock


def main(name: str, *arguments: str) -> None:
    django.setup()
    get_resolver().check()  # Imports the views, as start-up on the command line does.
    import_module("delivery.publishing.transport.http")  # Imports are left off the clock.
    command = load_command_class(get_commands()[name], name)
    run = partial(call_command, command, "--json", *arguments, stdout=io.StringIO())
    with on_the_clock():
        if path := os.environ.get("PROFILE"):
            with cProfile.Profile() as profile:
                run()
            profile.dump_stats(path)
        else:
            run()


if __name__ == "__main__":
    main(*sys.argv[1:])
