"""Time of the rule against overselling at its worst, on a throwaway private database.

One connection first uses the rule while the tables are nearly empty and analysed as such. It then
books many placements on loops of 3 schools in one transaction, and the rule alone is timed.
"""

import sys
import time
from importlib import import_module

import django
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone
from throwaway import throwaway_home


def check() -> float:
    with connection.cursor() as cursor:
        cursor.execute("SELECT tgname FROM pg_trigger WHERE tgname LIKE '%never_oversold%'")
        (name,) = cursor.fetchone()
        began = time.perf_counter()
        cursor.execute(f"SET CONSTRAINTS {name} IMMEDIATE")
    return time.perf_counter() - began


def main(sizes: list[int]) -> None:
    add_placements = import_module("delivery.demo.sales").add_placements
    placements = import_module("portal.models").Placement.objects
    call_command("migrate", verbosity=0)
    for _ in range(6):  # PL/pgSQL settles on a plan after five uses.
        add_placements(1, starts_on=timezone.localdate())
        connection.cursor().execute("ANALYZE")
    for size in sizes:
        with transaction.atomic():
            last = add_placements(size, starts_on=timezone.localdate())[-1]
            many = check()
            connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
            placements.filter(pk=last.pk).update(seconds=8)
            print(f"{size} placements: {many:.2f} s, then one edit: {check():.3f} s")
            transaction.set_rollback(True)


if __name__ == "__main__":
    with throwaway_home():
        django.setup()
        main([int(size) for size in sys.argv[1:]] or [1_000, 10_000])
