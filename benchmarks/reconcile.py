"""Time and peak memory of `reconcile_ads`, on a throwaway private database.

Sizes are numbers of ads, 30,000 and 300,000 unless given. The receiver is the built-in one, in
the same process, so its share of the work is included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

ADS_PER_PLACEMENT = 3
KEIJI = [sys.executable, "-m", "portal.project"]


def keiji(*arguments: str) -> None:
    subprocess.run([*KEIJI, *arguments], check=True, stdout=subprocess.DEVNULL)


def measure() -> str:
    began = time.perf_counter()
    command = [*KEIJI, "reconcile_ads", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        said = json.loads(process.stdout.read() if process.stdout else "")
        _pid, _status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return (
        f"{said['theirs']['count']} ads, {said['status']}: {wall:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {megabytes:.0f} MiB at most"
    )


def main(sizes: list[int]) -> None:
    try:
        keiji("migrate")
        for smaller, size in zip([0, *sizes], sizes, strict=False):
            keiji("seed_demo", "--placements", str((size - smaller) // ADS_PER_PLACEMENT))
            keiji("process_outbox")
            print(measure(), flush=True)  # noqa: T201
    finally:
        keiji("stop_database")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        # The demo ignores every setting that could lead to a real database or receiver.
        os.environ.update(
            KEIJI_HOME=home, KEIJI_DEMO="1", DJANGO_SETTINGS_MODULE="portal.project.settings"
        )
        main(sorted(map(int, sys.argv[1:])) or [30_000, 300_000])
