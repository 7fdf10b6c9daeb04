"""The cost of one invoice for the usual company and for ten times it, on throwaway databases."""

import io
import json
import subprocess
import sys
import time

import django
from django.core.management import call_command
from throwaway import throwaway_home


def measure(times: int) -> str:
    django.setup()
    from company import build  # noqa: PLC0415 - after django.setup()

    call_command("migrate", verbosity=0)
    build(year=2026, times=times)
    out = io.StringIO()
    wall, cpu = time.perf_counter(), time.process_time()
    call_command("issue_invoices", month="2026-04", json=True, stdout=out)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    count = len(json.loads(out.getvalue())["invoices"])
    return f"{count} invoices: {wall / count * 1e3:.1f} ms each, {cpu / count * 1e3:.1f} ms of CPU"


if __name__ == "__main__":
    if sys.argv[1:]:
        with throwaway_home():
            print(measure(int(sys.argv[1])), flush=True)
    else:
        for size in ("1", "10"):
            subprocess.run([sys.executable, __file__, size], check=True)
