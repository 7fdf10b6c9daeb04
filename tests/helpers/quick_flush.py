"""Empties the database after a transactional test in milliseconds.

Django truncates every table and then makes the permissions again, which takes longer than most of
these tests do. This deletes only what the test added. Django also closes the connection, and a new
one must read the catalogue and compile every trigger again. This resets its session instead.
"""

import pytest
from django.db import connection, transaction
from django.test import TransactionTestCase

from portal.tuning import tune_connection

MADE_BY_MIGRATE = ("auth_group", "auth_group_permissions", "auth_permission", "django_content_type")
# A test may edit what migrations put here, so those rows are put back. Tests then run in any order.
SEEDED = ("portal_calendar", "portal_calendarevent")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        tables = connection.introspection.django_table_names(only_existing=True)
        deletes = {table: f"DELETE FROM {table}" for table in tables}
        for table in MADE_BY_MIGRATE:
            cursor.execute(f"SELECT COALESCE(max(id), 0) FROM {table}")
            deletes[table] += f" WHERE id > {cursor.fetchone()[0]}"
        seeds = {}
        for table in SEEDED:
            cursor.execute(f"SELECT json_agg({table})::text FROM {table}")
            seeds[table] = cursor.fetchone()

    def flush(_test_case):
        with transaction.atomic(), connection.cursor() as cursor:
            # As a replica, the server fires no trigger and checks no foreign key.
            cursor.execute("SET LOCAL session_replication_role = replica")
            cursor.execute(";".join(deletes.values()))
            for table, rows in seeds.items():
                source = f"json_populate_recordset(NULL::{table}, %s)"
                cursor.execute(f"INSERT INTO {table} SELECT * FROM {source}", rows)
        connection.connection.execute("DISCARD ALL")
        connection.init_connection_state()
        tune_connection(connection)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", flush)
        patch.setattr(TransactionTestCase, "_should_reload_connections", lambda _test_case: False)
        yield
