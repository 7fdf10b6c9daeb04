"""The header's search on the demo, and at ten times the usual company with a year's invoices.

    python benchmarks/search.py [THE MINISTRY'S LISTS...]

The lists' schools, or else made-up ones, are repeated until there are 60,000. A figure is the
processor time of Django and PostgreSQL for the quickest of seven requests, as a superuser, without
HTTP. It needs Linux. Exits 1 if a search takes more than three times as long as on the demo.
"""

import io
import sys
import time
from pathlib import Path

import django
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.urls import reverse
from throwaway import throwaway_home

SCHOOLS, MONTHS, REPEATS, MOST_RATIO = 60_000, 12, 7, 3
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

SOME_SCHOOLS = """
    INSERT INTO portal_school (code, name, address, prefecture, kind, postal_code)
    SELECT 'X' || lpad(n::text, 12, '0'), '例示市立第' || n || '小学校',
           '例示県例示市本町１丁目' || n, mod(n, 47) + 1, 'B1', ''
    FROM generate_series(1, 1000) n
"""
MORE_SCHOOLS = """
    INSERT INTO portal_school (code, name, address, prefecture, kind, postal_code)
    SELECT 'Y' || lpad((row_number() OVER ())::text, 12, '0'), name, address, prefecture, kind, ''
    FROM generate_series(1, 60) copy, portal_school WHERE signage_id IS NULL
    ORDER BY copy LIMIT greatest(0, %s - (SELECT count(*) FROM portal_school))
"""
# Issuing and paying a year's would take half an hour, so the first month's invoices are copied,
# past the triggers, and each is given a payment and a deposit.
A_YEAR_OF_MONEY = """
    SET session_replication_role = replica;
    CREATE TEMPORARY TABLE copies AS
    SELECT id AS original, gen_random_uuid() AS id, 30 * n AS days,
           count(*) OVER () + row_number() OVER (ORDER BY n, serial) AS serial
    FROM billing_document, generate_series(1, %(months)s - 1) n;
    INSERT INTO billing_document (id, kind, series, serial, number, issued_on, advertiser_id,
                                  issuer, recipient, line_count, taxes, subtotal, tax, total)
    SELECT copies.id, kind, series, copies.serial, 'INV-' || lpad(copies.serial::text, 6, '0'),
           issued_on + days, advertiser_id, issuer, recipient, 1, taxes, subtotal, tax, total
    FROM copies JOIN billing_document ON billing_document.id = original ORDER BY copies.serial;
    INSERT INTO billing_invoice (document_ptr_id, month, due_on, pay_token)
    SELECT id, month, due_on + days, id FROM copies
    JOIN billing_invoice ON document_ptr_id = original;
    INSERT INTO billing_payment (id, advertiser_id, method, yen, received_on, reference,
                                 payment_intent)
    SELECT id, advertiser_id, 'bank', total, issued_on, 'ｶ)ﾐﾎﾝ' || mod(serial, 2000), ''
    FROM billing_document;
    INSERT INTO billing_allocation (payment_id, invoice_id, yen) SELECT id, id, yen
    FROM billing_payment;
    INSERT INTO billing_bankstatement (file_name, layout, account, starts_on, ends_on, breaks)
    VALUES ('sample.csv', 'sample', '', '2026-04-01', '2027-03-31', '[]');
    INSERT INTO billing_deposit (statement_id, payment_id, received_on, yen, payer, remark,
                                 is_correction, is_doubtful, status)
    SELECT (SELECT max(id) FROM billing_bankstatement), id, received_on, yen, reference, '振込',
           false, false, 'booked'
    FROM billing_payment;
    RESET session_replication_role
"""


def use(database: str) -> None:
    connection.close()
    connection.settings_dict["NAME"] = database


def run(statement: str, params: object = None) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)


def grow(lists: list[str]) -> None:
    from company import build  # noqa: PLC0415 - after django.setup()

    build(year=2026, times=10)
    call_command("issue_invoices", month="2026-04", stdout=io.StringIO())
    run(A_YEAR_OF_MONEY, {"months": MONTHS})
    for path in lists:
        call_command("import_sheet", "schools", path, stdout=io.StringIO(), stderr=io.StringIO())
    if not lists:
        run(SOME_SCHOOLS)
    run(MORE_SCHOOLS, [SCHOOLS])


def measure(database: str) -> list[float]:
    use(database)
    run("SET max_parallel_workers_per_gather = 0")  # Their time would go uncounted.
    users, client = apps.get_model("portal.User").objects, Client(headers={"host": "localhost"})
    client.force_login(users.get_or_create(username="timer", is_staff=True, is_superuser=True)[0])
    request(client, "見本")  # A new connection has yet to read the catalogue.
    return [request(client, term) for term in TERMS]


def processor_ms() -> float:
    server = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    return time.process_time() * 1e3 + int(server.read_text().split()[0]) / 1e6


def request(client: Client, term: str) -> float:
    began = processor_ms()
    response = client.get(reverse("admin:search"), {"q": term})
    if response.status_code not in {200, 302}:
        sys.exit(f"{term} answered {response.status_code}")
    return processor_ms() - began


def compare(demo: str, large: str) -> int:
    rounds: dict[str, list[list[float]]] = {demo: [], large: []}
    for database in rounds:
        use(database)
        run("VACUUM ANALYZE")
    for database in [demo, large] * REPEATS:
        rounds[database].append(measure(database))
    few, many = (dict(zip(TERMS, map(min, *each), strict=True)) for each in rounds.values())
    for term in TERMS:
        print(f"{many[term] / few[term]:5.1f}x {few[term]:4.0f} → {many[term]:5.0f} ms  {term}")
    return int(any(many[term] > MOST_RATIO * few[term] for term in TERMS))


def main() -> int:
    call_command("migrate", verbosity=0)
    demo = connection.settings_dict["NAME"]
    run(f"CREATE DATABASE large TEMPLATE {demo}")
    call_command("seed_demo", showcase=True, verbosity=0)
    use("large")
    grow(sys.argv[1:])
    return compare(demo, "large")


if __name__ == "__main__":
    with throwaway_home():
        django.setup()
        sys.exit(main())
