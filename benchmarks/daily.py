"""`daily` for the usual company and for ten times it, both three years old.

A figure is the processor time of Django and of all PostgreSQL's processes, on a morning with
nothing to catch up on. Exits 1 if a step fails, or if ten times the company takes more than 12
times as long.
"""

import sys
import time
from collections.abc import Callable
from itertools import pairwise

import psutil
from aged import TEN_TIMES, USUAL, aged_companies, use
from django.db import connection
from django.utils import timezone

MOST_RATIO = 12


def processor_clock() -> Callable[[], float]:
    """Counts the connections that a step opens for itself too, once they have closed."""
    backend = psutil.Process(connection.connection.info.backend_pid)
    server = backend.parent()
    return lambda: time.process_time() + sum(backend.cpu_times()[:2]) + sum(server.cpu_times()[2:4])


def measure(database: str) -> dict[str, float]:
    from delivery.operations.daily import Day, run_daily  # noqa: PLC0415 - after django.setup()

    earlier = psutil.Process(connection.connection.info.backend_pid)
    use(database)
    earlier.wait()  # Or its time would be counted as the first step's.
    clock = processor_clock()
    marks = [clock()]
    steps = run_daily(Day(today=timezone.localdate()), on_step=lambda *_: marks.append(clock()))
    if failed := [f"{step.name}: {step.detail}" for step in steps if step.status == "failed"]:
        sys.exit("\n".join(failed))
    for step in (each for each in steps if each.status != "ok"):
        print(f"{database}, {step.name}: {step.detail}", file=sys.stderr)
    spent = (end - start for start, end in pairwise(marks))
    return dict(zip((step.name for step in steps), spent, strict=True))


def main() -> int:
    usual, large = measure(USUAL), measure(TEN_TIMES)
    for name in usual:
        print(f"{usual[name]:6.1f} → {large[name]:6.1f} s  {name}")
    few, many = sum(usual.values()), sum(large.values())
    print(f"{few:6.1f} → {many:6.1f} s  in all, or {many / few:.1f} times")
    return int(many > MOST_RATIO * few)


if __name__ == "__main__":
    with aged_companies():
        sys.exit(main())
