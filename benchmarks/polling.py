"""How many screens one server carries, on a throwaway private database.

Makes 5,000 screens (or the number given), five to a school with ten ads, and calls `keiji serve`
over HTTP on loopback. The callers run on the same machine, and take some of its processor.
"""

import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from throwaway import KEIJI, throwaway_home

CALLERS = 8
REACH, AIM = 0.5, 0.8
POLL_SECONDS = 30
REPORT_SECONDS = 300

SEED = """
import json, uuid
from django.db import connection
from django.utils import timezone
from delivery.receiver.models import *

now = timezone.now()
advertiser = AdvertiserRecord.objects.create(id=uuid.uuid4(), version=1, status="active")
contract = advertiser.contracts.create(id=uuid.uuid4(), version=1, monthly_fee=0, started_at=now)
schools = Site.objects.bulk_create(Site(uuid.uuid4(), str(n), "Sample") for n in range({schools}))
placements = PlacementRecord.objects.bulk_create(
    PlacementRecord(uuid.uuid4(), 1, contract.pk, now) for _ in schools * 2
)
ads = {{s: [placements[(2 * n + k) % len(placements)] for k in range(10)]
       for n, s in enumerate(schools)}}
Ad.objects.bulk_create(
    Ad(portal_placement=p, school=s, media_type="image", duration_sec=7, display_order=1,
       starts_at=now, title="Sample", asset_fetch_url=f"https://ads.example/{{p.pk}}.png",
       link_url=f"https://ads.example/{{p.pk.int % 200}}")
    for s in schools for p in ads[s]
)
PlacementSchool.objects.bulk_create(
    PlacementSchool(placement=p, school=s) for s in schools for p in ads[s]
)
screens = Screen.objects.bulk_create(Screen(school=s, name="Sample") for s in schools * 5)
connection.cursor().execute("ANALYZE")
day = str(timezone.localdate())
print(json.dumps([
    {{"token": s.token, "day": day, "ads": [str(p.pk) for p in ads[s.school]]}} for s in screens
]))
"""

Screen = dict[str, Any]


def keiji(*arguments: str) -> bytes:
    return subprocess.run([*KEIJI, *arguments], check=True, stdout=subprocess.PIPE).stdout


def call(port: int, screen: Screen, name: str, body: str | None = None) -> int:
    """On a new connection, as a screen's would have timed out since its last call."""
    server = http.client.HTTPConnection("127.0.0.1", port)
    headers = {"If-None-Match": screen.get("etag", "")}
    server.request("POST" if body else "GET", f"/screen/{screen['token']}/{name}", body, headers)
    response = server.getresponse()
    if b'"rejected"' in response.read():
        raise RuntimeError("A count was rejected.")
    server.close()
    screen["etag"] = response.getheader("ETag", "")
    return response.status


def counts(screen: Screen) -> str:
    totals = {"tally_id": "a", "day": screen["day"], "plays": 1, "seconds": 7}
    return json.dumps({"counts": [totals | {"placement_id": ad} for ad in screen["ads"]]})


def measure(name: str, screens: list[Screen], act: Callable[[Screen], int], status: int) -> float:
    def timed(screen: Screen) -> float:
        began = time.perf_counter()
        if (answered := act(screen)) != status:
            raise RuntimeError(f"{name}: answered {answered}, not {status}")
        return 1000 * (time.perf_counter() - began)

    began = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as pool:
        cuts = statistics.quantiles(pool.map(timed, screens), n=100)
    rate = len(screens) / (time.perf_counter() - began)
    print(f"{name}: {rate:.0f} a second, median {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms")
    return rate


def run(port: int, screens: list[Screen]) -> None:
    measure("first playlist", screens, lambda each: call(port, each, "playlist"), 200)
    polls = measure("unchanged", screens, lambda each: call(port, each, "playlist"), 304)
    empty = measure("empty view", screens, lambda each: call(port, dict(each), "empty"), 304)
    print(f"unchanged, beside the empty view: {polls / empty:.2f}× (reach {REACH}×, aim {AIM}×)")
    posts = measure("counts", screens, lambda each: call(port, each, "plays", counts(each)), 200)
    with_counts = 1 / (1 / POLL_SECONDS / polls + 1 / REPORT_SECONDS / posts)
    print(f"carries {polls * POLL_SECONDS:.0f} screens polling, {with_counts:.0f} with counts")


def main(count: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*KEIJI, "serve", "--port", str(port)], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            server.stdout.readline()  # It first speaks when it is ready.
            seed = SEED.format(schools=count // 5)
            run(port, json.loads(keiji("shell", "--no-imports", "-c", seed)))
        finally:
            server.terminate()


if __name__ == "__main__":
    with throwaway_home():
        os.environ["DJANGO_SETTINGS_MODULE"] = "with_empty_view"
        os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent)
        main(int(sys.argv[1]) if sys.argv[1:] else 5000)
