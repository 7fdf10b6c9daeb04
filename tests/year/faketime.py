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


def preloading(offset_file):
    """The variables for a program whose clock is to be off by the seconds in this file."""
    if not (path := library()):
        sys.exit("libfaketime is not installed. `scripts/setup --clock` installs it.")
    return [
        f"{'DYLD_INSERT_LIBRARIES' if sys.platform == 'darwin' else 'LD_PRELOAD'}={path}",
        f"FAKETIME_TIMESTAMP_FILE={offset_file}",
        "FAKETIME_NO_CACHE=1",
        "FAKETIME_DONT_FAKE_MONOTONIC=1",
        "NO_FAKE_STAT=1",
    ]


if __name__ == "__main__":
    sys.exit(0 if library() else 1)
