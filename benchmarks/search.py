"""The header's search on the demo, and at ten times the usual company when that is three years old.

    python benchmarks/search.py [THE MINISTRY'S LISTS...]

The lists' schools, repeated, take the place of the 60,000 made-up ones, in a copy of the database.
A figure is the processor time of Django and PostgreSQL for the quickest of seven requests, as a
superuser, without HTTP. It needs Linux. Exits 1 if a search takes more than three times as long as
on the demo.
"""

import io
import sys

from aged import DEMO, TEN_TIMES, aged_companies, copy, processor_ms, run, use
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from pages import signed_in

SCHOOLS, REPEATS, MOST_RATIO = 60_000, 7, 3
WITH_LISTS = "with_lists"
TERMS = (
    *(
        "膳所高校",
        "高橋",
        "髙",
        "さくら",
        "大津 中学",
        "どこにもない",
    ),  # Of the ministry's schools.
    *(
        "高校",
        "学校",
        "市",
        "見本",
        "建設",
        "見本学院2",
        "見本 学院",
        "ﾐﾎﾝ",
    ),  # The commonest, and ours.
    *("SAMPLEーC0002", "inv-000003", "D125220100017", "1", "2026"),
    "0b9f6c52-7d1e-4a38-9c44-5e2f8a61d7b3",
)

MORE_SCHOOLS = """
    INSERT INTO portal_school (code, name, address, prefecture, kind, postal_code)
    SELECT 'Y' || lpad((row_number() OVER ())::text, 12, '0'), name, address, prefecture, kind, ''
    FROM generate_series(1, 60) copy, portal_school WHERE signage_id IS NULL
    ORDER BY copy LIMIT greatest(0, %s - (SELECT count(*) FROM portal_school))
"""


def add_lists(lists: list[str]) -> None:
    copy(TEN_TIMES, to=WITH_LISTS)
    run("SET session_replication_role = replica")  # Nothing refers to them.
    run("DELETE FROM portal_school WHERE signage_id IS NULL; RESET session_replication_role")
    for path in lists:
        call_command("import_sheet", "schools", path, stdout=io.StringIO(), stderr=io.StringIO())
    run(MORE_SCHOOLS, [SCHOOLS])
    run("VACUUM ANALYZE portal_school")


def measure(database: str) -> list[float]:
    use(database)
    client = signed_in()
    request(client, "見本")  # A new connection has yet to read the catalogue.
    return [request(client, term) for term in TERMS]


def request(client: Client, term: str) -> float:
    began = processor_ms()
    response = client.get(reverse("admin:search"), {"q": term})
    if response.status_code not in {200, 302}:
        sys.exit(f"{term} answered {response.status_code}")
    return processor_ms() - began


def compare(demo: str, large: str) -> int:
    rounds: dict[str, list[list[float]]] = {demo: [], large: []}
    for database in [demo, large] * REPEATS:
        rounds[database].append(measure(database))
    few, many = (dict(zip(TERMS, map(min, *each), strict=True)) for each in rounds.values())
    for term in TERMS:
        print(f"{many[term] / few[term]:5.1f}x {few[term]:4.0f} → {many[term]:5.0f} ms  {term}")
    return int(any(many[term] > MOST_RATIO * few[term] for term in TERMS))


if __name__ == "__main__":
    with aged_companies():
        if sys.argv[1:]:
            add_lists(sys.argv[1:])
        sys.exit(compare(DEMO, WITH_LISTS if sys.argv[1:] else TEN_TIMES))
