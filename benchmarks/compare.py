"""Measures Keiji beside its peers on one PostgreSQL, and prints a Markdown table.

Rows go to standard output as they finish, and each trial to standard error.
"""

import argparse
import os
import platform
import re
import sys
import time
from collections import defaultdict
from pathlib import Path

from arena import Arena, open_arena
from processes import PEERS, BenchmarkError, expect
from seeding import ADS_PER_PLACEMENT, FINISHED_PER_PLACEMENT
from table import HEADER, ROWS, Row, in_groups, lines, trials_of
from trials import LARGE, USUAL


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), help="Rows to run.")
    parser.add_argument("--rounds", type=int, default=3, help="Default: 3.")
    parser.add_argument("--scale", type=float, default=1, help="Multiplies every size.")
    parser.add_argument(
        "--profile",
        type=Path,
        metavar="FOLDER",
        help="Keep cProfile files of Keiji, which slows it.",
    )
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.scale <= 100:
        parser.error("--rounds must be 1 or more, and --scale above 0 and at most 100")
    if options.profile:
        options.profile.mkdir(parents=True, exist_ok=True)
    return options


def describe(arena: Arena, *, rounds: int) -> str:
    with arena.connect("postgres") as server:
        version, *durable = (
            server.execute(f"SHOW {name}").fetchall()[0][0]
            for name in ("server_version", "fsync", "synchronous_commit")
        )
    expect("fsync and synchronous_commit", durable, ["on", "on"])
    lock = (PEERS / "requirements.lock").read_text()
    peers = map(" ".join, re.findall(r"^(pgqueuer|procrastinate)==(\S+)", lock, re.MULTILINE))
    return (
        f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f} at the "
        f"start, Python {platform.python_version()}, PostgreSQL {version.split()[0]} with fsync "
        f"on, {', '.join(peers)}. Rounds: {rounds}.\n"
    )


def measure(arena: Arena, rows: list[Row], *, rounds: int) -> None:
    results = defaultdict(list)
    order = trials_of(rows)
    for number in range(1, rounds + 1):
        for trial in order:
            began = time.monotonic()
            results[trial].append(result := trial(arena))
            took = f"{time.monotonic() - began:.0f} s with set-up"
            print(f"  {number} {trial.__name__}: {result.value:,.1f} ({took})", file=sys.stderr)
        order.reverse()
    for row in rows:
        for cells in lines(row, results[row.ours], results[row.theirs]):
            print(f"| {' | '.join(cells)} |".format_map(sizes(arena)), flush=True)


def sizes(arena: Arena) -> dict[str, int]:
    usual, large = arena.scaled(USUAL), arena.scaled(LARGE)
    return {
        "usual": usual,
        "large": large,
        "finished": large * FINISHED_PER_PLACEMENT,
        "usual_ads": usual * ADS_PER_PLACEMENT,
        "large_ads": large * ADS_PER_PLACEMENT,
    }


def main() -> None:
    options = read_options()
    with open_arena(scale=options.scale, profiles=options.profile) as arena:
        with arena.connect("postgres") as server:  # What Keiji's connections set, for everyone.
            server.execute("ALTER ROLE CURRENT_USER SET jit = off")
            server.execute("ALTER ROLE CURRENT_USER SET default_toast_compression = lz4")
        print(describe(arena, rounds=options.rounds), HEADER, sep="\n", flush=True)
        for group in in_groups([row for name, row in ROWS.items() if name in options.only]):
            measure(arena, group, rounds=options.rounds)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
