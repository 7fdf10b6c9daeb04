"""Incident 4, in an import: a missing reference, a duplicate and a broken rule are told apart."""

import pytest
from django.db import connection

from portal.db_errors import Kind
from portal.models import School, User
from portal.sheets.saving import CHUNK_ROWS
from tests.helpers.factories import UserFactory
from tests.helpers.sample_sheets import CLOSED, ROWS, counts, load, many

# Foreign keys are checked at COMMIT, which a test inside a transaction never reaches.
pytestmark = pytest.mark.django_db(transaction=True)


def refusal(rows, **options):
    outcome = load(rows, **options)
    assert (outcome.created, School.objects.count()) == (0, 0)
    (error,) = outcome.errors
    return error


def refusal_under(constraint, rows):
    """The sheet's own checks cover today's rules, so the database gets one that they lack."""
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE portal_school ADD CONSTRAINT local_rule {constraint}")
        try:
            return refusal(rows)
        finally:
            cursor.execute("ALTER TABLE portal_school DROP CONSTRAINT local_rule")


def vanished_operator():
    user = UserFactory()
    User.objects.filter(pk=user.pk).delete()
    return user


def test_three_codes_give_three_kinds_three_messages_and_three_log_lines(caplog):
    errors = [
        refusal(ROWS, by=vanished_operator()),
        refusal_under("UNIQUE (name)", many(2)),
        refusal_under("CHECK (prefecture <> 25)", ROWS),
    ]
    assert [e.kind for e in errors] == [Kind.MISSING_REFERENCE, Kind.DUPLICATE, Kind.RULE_BROKEN]
    assert len({error.cause for error in errors}) == 3
    assert not any("conflict" in error.cause.lower() for error in errors)
    assert "created by" in errors[0].cause
    assert "SQLSTATE 23503, constraint portal_school_created_by" in caplog.text
    assert "SQLSTATE 23505, constraint local_rule" in caplog.text
    assert "SQLSTATE 23514, constraint local_rule" in caplog.text


def test_a_dry_run_meets_what_only_the_commit_would():
    assert refusal(ROWS, by=vanished_operator(), dry_run=True).kind is Kind.MISSING_REFERENCE


def test_a_refusal_in_a_later_chunk_undoes_the_earlier_ones():
    error = refusal_under("CHECK (prefecture <> 25)", [*many(CHUNK_ROWS), CLOSED])
    assert error.kind is Kind.RULE_BROKEN


@pytest.mark.parametrize("writer", ["operator", "superuser", "cron"])
def test_every_kind_of_writer_can_import(writer):
    user = None if writer == "cron" else UserFactory(is_superuser=writer == "superuser")
    assert counts(load(ROWS, by=user)) == (2, 0, 0)
    assert {school.created_by for school in School.objects.all()} == {user}
