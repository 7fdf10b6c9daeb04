"""Time and queries of the admin's pages, on the demo's data and then on a large installation.

The large one has 60,000 schools, 10,000 placements (each with its own advertiser and contract)
and a million attempts. Times are the quickest of three requests, as a superuser, without HTTP.
Exits 1 if a page takes more than three times as long.
"""

import sys
import time
from importlib import import_module

import django
from django.apps import apps
from django.contrib import admin
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from throwaway import throwaway_home

SCHOOLS, PLACEMENTS, ITEMS, ATTEMPTS_PER_ITEM = 60_000, 10_000, 250_000, 4
REPEATS = 3
MOST_RATIO = 3

ADD_SCHOOLS = """
    INSERT INTO portal_school (code, name, address, prefecture, kind, postal_code)
    SELECT 'Y' || lpad(n::text, 12, '0'), '例示市立第' || n || '小学校',
           '例示県例示市本町１丁目' || n, n %% 47 + 1, 'B1', ''
    FROM generate_series(1, %s - (SELECT count(*) FROM portal_school)) n
"""
ADD_ATTEMPTS = """
    WITH items AS (
        INSERT INTO delivery_outboxitem (kind, key, state, finished_at)
        SELECT 'ad', gen_random_uuid(), 'sent', now() FROM generate_series(1, %s) RETURNING id
    )
    INSERT INTO delivery_attempt (item_id, worker, result)
    SELECT id, 'benchmark', 'sent' FROM items, generate_series(1, %s)
"""


def grow() -> None:
    placements = PLACEMENTS - apps.get_model("portal.Placement").objects.count()
    call_command("seed_demo", placements=placements, verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute(ADD_SCHOOLS, [SCHOOLS])
        cursor.execute(ADD_ATTEMPTS, [ITEMS, ATTEMPTS_PER_ITEM])


def addresses() -> list[str]:
    """Home, searches, every list, and a record's page from each."""
    urls = [reverse("admin:index")]
    for name in ("search", "portal_school_changelist", "portal_placement_changelist"):
        urls += [reverse(f"admin:{name}", query={"q": term}) for term in ("見本", "sample-p0007")]
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        urls.append(reverse(f"{name}_changelist"))
        if record := model._default_manager.first():
            urls.append(reverse(f"{name}_change", args=[record.pk]))
    return urls


def measure(client: Client, urls: list[str]) -> dict[str, tuple[float, int]]:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    return {url: min(request(client, url) for _ in range(REPEATS)) for url in urls}


def request(client: Client, url: str) -> tuple[float, int]:
    began = time.perf_counter()
    with CaptureQueriesContext(connection) as queries:
        response = client.get(url, follow=True)
    if response.status_code != 200:
        sys.exit(f"{url} answered {response.status_code}")
    return (time.perf_counter() - began) * 1000, len(queries)


def main() -> int:
    call_command("migrate", verbosity=0)
    demo = import_module("portal.management.commands.demo")
    demo.make_login()
    call_command("seed_demo", showcase=True, verbosity=0)
    client = Client(headers={"host": "localhost"})
    client.force_login(apps.get_model("portal.User").objects.get(username=demo.USERNAME))
    urls = addresses()
    small = measure(client, urls)
    grow()
    large = measure(client, urls)
    ratios = {url: large[url][0] / small[url][0] for url in urls}
    for url in sorted(urls, key=ratios.__getitem__):
        (few_ms, few), (many_ms, many) = small[url], large[url]
        times = f"{few_ms:4.0f} → {many_ms:5.0f} ms"
        print(f"{ratios[url]:5.1f}x {times} {few:3} → {many:3} queries  {url}")
    return int(max(ratios.values()) > MOST_RATIO)


if __name__ == "__main__":
    with throwaway_home():
        django.setup()
        sys.exit(main())
