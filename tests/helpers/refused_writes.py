"""Makes the real database refuse a write, at once or at COMMIT."""

from contextlib import contextmanager

from django.db import connection


def execute(statement, values=None):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


@contextmanager
def side_effect(table, statement, *, on="INSERT", at_commit=False):
    """While the block lasts, each such write to the table also runs the statement."""
    timing = "DEFERRED" if at_commit else "IMMEDIATE"
    execute(f"""
        CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {statement}; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER fault AFTER {on} ON {table} DEFERRABLE INITIALLY {timing}
        FOR EACH ROW EXECUTE FUNCTION fault()
    """)
    try:
        yield
    finally:
        execute("DROP FUNCTION fault CASCADE")
