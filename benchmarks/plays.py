"""`reconcile_plays` for the usual company and for ten times it, and the search of play counts.

Each run is a process of its own, on 31 May, with April and May played. Exits 1 if ten times the
company takes over 12 times the time or 1.5 times the memory, or if a run finds what it should not.
"""

import io
import json
import subprocess
import sys
import time
from datetime import date, datetime
from pathlib import Path

import django
import time_machine
from django.core.management import call_command
from django.db import connection
from django.test import Client
from throwaway import throwaway_home

YEAR = 2026
MOST_TIME, MOST_MEMORY = 12, 1.5
OLD_PROPOSALS = 10


def reconcile_here(day: str) -> None:
    django.setup()
    out = io.StringIO()
    with time_machine.travel(datetime.fromisoformat(f"{day}T06:00+09:00")):
        began = time.perf_counter()
        try:
            call_command("reconcile_plays", json=True, stdout=out)
        except SystemExit as stop:
            if stop.code != 3:
                sys.exit(out.getvalue())
    status = Path("/proc/self/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(
        json.dumps([time.perf_counter() - began, peak, len(json.loads(out.getvalue())["findings"])])
    )


def reconcile_on(day: date, label: str, *, findings: int = 0) -> tuple[float, float]:
    run = subprocess.check_output([sys.executable, __file__, "reconcile", str(day)])
    seconds, megabytes, found = json.loads(run)
    print(f"{label}: {seconds:.1f} s, {megabytes:.0f} MB, {found} findings", file=sys.stderr)
    if found != findings:
        sys.exit(f"{findings} findings were expected")
    return seconds, megabytes


def a_year_on(company) -> None:
    """One school-day missed in each of ten old months, each by another contract."""
    from billing.models import CreditProposal  # noqa: PLC0415 - after django.setup()
    from delivery.models import Run  # noqa: PLC0415
    from delivery.receiver.models import PlayCount  # noqa: PLC0415

    company.play(date(YEAR, 6, 1), date(YEAR + 1, 3, 31))
    Run.objects.all().delete()
    reconcile_on(date(YEAR + 1, 3, 31), "a year of plays")
    for placement, month in zip(
        company.placements, [4, 5, 6, 7, 9, 10, 11, 12, 1, 4], strict=False
    ):
        counts = PlayCount.objects.filter(
            placement=placement.pk, screen__school=placement.own_schools[0].signage_id
        )
        day = counts.filter(day__month=month).earliest("day").day
        counts.filter(day=day).delete()
        figures = {"fee": 1000, "booked": 20, "missed": 1, "yen": 50}
        CreditProposal.objects.create(
            contract=placement.contract, month=day.replace(day=1), **figures
        )
    reconcile_on(
        date(YEAR + 1, 3, 31), f"with {OLD_PROPOSALS} old proposals", findings=OLD_PROPOSALS
    )
    time_lists()


def time_lists() -> None:
    from portal.models import User  # noqa: PLC0415

    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create(username="benchmark", is_staff=True, is_superuser=True))
    terms = (
        "",
        "見本第7高",
        "見本学院13",
        "見本第1高 見本学院13",
        "見本第30高 見本学院13",
        "見本",
        "none",
    )
    for url in ("/admin/portal/placement/", *(f"/admin/receiver/playcount/?q={q}" for q in terms)):
        times = []
        for _repeat in range(3):
            began = time.perf_counter()
            assert client.get(url).status_code == 200
            times.append(time.perf_counter() - began)
        print(f"{min(times) * 1000:5.0f} ms {url}", file=sys.stderr)


def measure(times: str) -> None:
    with throwaway_home():
        django.setup()
        from company import build  # noqa: PLC0415

        call_command("migrate", verbosity=0)
        company = build(year=YEAR, times=int(times))
        company.play(date(YEAR, 4, 1), date(YEAR, 5, 31))
        runs = [reconcile_on(date(YEAR, 5, 31), f"{times} times") for _repeat in range(2)]
        if times == "1":
            a_year_on(company)
        print(json.dumps(min(runs)))


def main() -> int:
    usual, tenfold = (
        json.loads(subprocess.check_output([sys.executable, __file__, "measure", times]))
        for times in ("1", "10")
    )
    time_ratio, memory_ratio = (many / few for few, many in zip(usual, tenfold, strict=True))
    print(f"Ten times the company: {time_ratio:.1f} times the time, {memory_ratio:.2f} the memory")
    return int(time_ratio > MOST_TIME or memory_ratio > MOST_MEMORY)


if __name__ == "__main__":
    step, *arguments = sys.argv[1:] or ["main"]
    sys.exit({"main": main, "measure": measure, "reconcile": reconcile_here}[step](*arguments))
