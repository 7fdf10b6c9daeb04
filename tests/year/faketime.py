"""Finds libfaketime, which gives PostgreSQL a false clock. scripts/setup runs this to ask."""

import sys
from pathlib import Path

PLACES = (
    "usr/lib/*/faketime/libfaketime.so.1",
    "usr/lib*/faketime/libfaketime.so.1",
    "opt/homebrew/lib/faketime/libfaketime.1.dylib",
    "usr/local/lib/faketime/libfaketime.*",
)


def library():
    return next((found for place in PLACES for found in Path("/").glob(place)), None)


def preloading(dated_file):
    """The variables for a program whose clock runs on from whenever this file is dated.

    Not from a time written in it: PostgreSQL asks the time in a signal handler, where opening a
    file corrupts its heap now and then.
    """
    if not (path := library()):
        sys.exit("libfaketime is not installed. `scripts/setup --clock` installs it.")
    return [
        f"{'DYLD_INSERT_LIBRARIES' if sys.platform == 'darwin' else 'LD_PRELOAD'}={path}",
        "FAKETIME=%",
        f"FAKETIME_FOLLOW_FILE={dated_file}",
        "FAKETIME_DONT_RESET=1",
        "FAKETIME_NO_CACHE=1",
        "FAKETIME_DONT_FAKE_MONOTONIC=1",
        "NO_FAKE_STAT=1",
    ]


if __name__ == "__main__":
    sys.exit(0 if library() else 1)
