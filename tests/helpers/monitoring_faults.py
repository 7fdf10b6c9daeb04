from django.db import connection

from delivery.models import OutboxItem
from delivery.operations.checks import run_checks, status_check


def dead_mail(key, reason="no_address"):
    return OutboxItem.objects.create(kind="mail", key=key, state="dead", reason=reason)


def failing():
    return {result.check.name: result.count for result in run_checks() if not result.ok}


def read_missing_table():
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM no_such_table")


@status_check("delivery.view_outboxitem")
def dead_items():
    read_missing_table()


def broken_step(day):
    read_missing_table()


def step_that_loses_the_database(day):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")
