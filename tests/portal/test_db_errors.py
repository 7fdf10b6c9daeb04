"""Each kind of error, raised by a real PostgreSQL."""

import re

import psycopg
import pytest
from django.apps import apps
from django.db import connection, transaction

from portal.db.constraint_names import find_declared, find_field
from portal.db_errors import DATABASE_ERRORS, Kind, StaleEditError, classify
from portal.models import Advertiser, Category, Contract, Creative
from tests.conftest import database_url
from tests.helpers import factories
from tests.helpers.concurrency import in_background, uncommitted
from tests.helpers.refused_writes import execute

pytestmark = pytest.mark.django_db


def error_of(write):
    with pytest.raises(DATABASE_ERRORS) as caught, transaction.atomic():  # noqa: PT012
        write()
        connection.check_constraints()
    return caught.value


def problem_of(write, **options):
    return classify(error_of(write), **options)


def raise_state(sqlstate):
    execute(
        f"DO $$ BEGIN RAISE EXCEPTION '重複 duplicate key' USING ERRCODE = '{sqlstate}'; END $$"
    )


def test_a_duplicate_says_what_exists():
    factories.AdvertiserFactory(code="A")

    problem = problem_of(lambda: factories.AdvertiserFactory(code="A"))

    assert (problem.kind, problem.sqlstate, problem.field) == (Kind.DUPLICATE, "23505", "code")
    assert problem.constraint == "advertiser_code_unique"
    assert problem.message == "This code is already in use."


def test_a_duplicate_under_a_key_that_django_named_names_its_field():
    factories.UserFactory(username="same")

    problem = problem_of(lambda: factories.UserFactory(username="same"))

    assert problem.message == "Another user with the same “username” already exists."


def test_a_link_made_twice_is_called_that():
    user = factories.UserFactory(permissions=["portal.view_school"])
    link = user.user_permissions.through.objects.get()
    link.pk = None

    assert problem_of(link.save).message == "These two records are already linked."


def test_a_missing_reference_is_named_and_not_worth_retrying():
    problem = problem_of(lambda: factories.AdvertiserFactory(category_id=-1))

    assert (problem.kind, problem.field) == (Kind.MISSING_REFERENCE, "category")
    assert "“category” of this advertiser" in problem.message
    assert not problem.retry_helps


@pytest.mark.parametrize(
    "delete",
    [lambda: execute("DELETE FROM portal_category"), lambda: Category.objects.all().delete()],
    ids=["by the database", "by Django"],
)
def test_deleting_a_row_in_use_says_what_uses_it(delete):
    factories.AdvertiserFactory(category=factories.CategoryFactory())
    connection.check_constraints()

    problem = problem_of(delete, deleting=True)

    assert problem.kind is Kind.STILL_REFERENCED
    assert "advertisers" in problem.message


def test_a_broken_check_gives_its_own_message():
    problem = problem_of(lambda: factories.PlacementFactory(seconds=0))

    assert problem.kind is Kind.RULE_BROKEN
    assert problem.message == "An ad lasts from 1 to 300 seconds."


def test_a_broken_rule_names_its_subject():
    factories.CreativeFactory(title="100% 見本")

    problem = problem_of(lambda: Creative.objects.update(caption="new"))

    assert (problem.kind, problem.constraint) == (Kind.RULE_BROKEN, "creative_frozen_once_approved")
    assert problem.message.startswith("“100% 見本” has been approved")


def test_an_overlap_names_its_constraint():
    execute(
        "CREATE TABLE stay (days int4range, CONSTRAINT apart EXCLUDE USING gist (days WITH &&))"
    )

    problem = problem_of(lambda: execute("INSERT INTO stay VALUES ('[1,3]'), ('[2,4]')"))

    assert problem.kind is Kind.OVERLAP
    assert "“apart”" in problem.message


@pytest.mark.parametrize(
    ("write", "sqlstate", "words"),
    [
        (lambda: Advertiser.objects.update(name=None), "23502", "“company name”"),
        (lambda: execute("SELECT 'soon'::date"), "22007", "soon"),
        (lambda: Advertiser.objects.update(name="x" * 201), "22001", "200"),
        (lambda: Advertiser.objects.update(name="a\0"), None, "NUL"),
    ],
)
def test_an_invalid_value_is_described(write, sqlstate, words):
    factories.AdvertiserFactory()

    problem = problem_of(write)

    assert (problem.kind, problem.sqlstate) == (Kind.INVALID_VALUE, sqlstate)
    assert words in problem.message


@pytest.mark.parametrize(
    ("sqlstate", "kind"),
    [
        ("23505", Kind.DUPLICATE),
        ("23503", Kind.MISSING_REFERENCE),
        ("23001", Kind.STILL_REFERENCED),
        ("23514", Kind.RULE_BROKEN),
        ("23P01", Kind.OVERLAP),
        ("22003", Kind.INVALID_VALUE),
        ("40001", Kind.CONFLICT),
        ("40P01", Kind.CONFLICT),
        ("08006", Kind.UNAVAILABLE),
        ("53100", Kind.UNAVAILABLE),
        ("57014", Kind.UNAVAILABLE),
        ("55P03", Kind.UNAVAILABLE),
        ("42P01", Kind.UNKNOWN),
    ],
)
def test_the_kind_follows_the_sqlstate_and_not_the_servers_words(sqlstate, kind):
    problem = problem_of(lambda: raise_state(sqlstate))

    assert (problem.kind, problem.sqlstate) == (kind, sqlstate)
    assert problem.retry_helps == (kind in {Kind.CONFLICT, Kind.UNAVAILABLE})
    assert bool(re.search("(?i)conflict|someone else", problem.message)) == (kind is Kind.CONFLICT)
    assert "None" not in problem.message


def test_a_write_that_lost_a_race_is_a_conflict(transactional_db):
    factories.AdvertiserFactory()

    def overwrite():
        execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        Advertiser.objects.get()
        in_background(lambda: Advertiser.objects.update(note="theirs")).result()
        Advertiser.objects.update(note="mine")

    assert problem_of(overwrite).kind is Kind.CONFLICT


def test_a_stale_form_is_a_conflict():
    assert classify(StaleEditError()).kind is Kind.CONFLICT


def test_a_lock_that_is_not_given_in_time_is_unavailable(transactional_db):
    def impatient():
        execute("SET LOCAL lock_timeout = '10ms'")
        factories.CategoryFactory()

    with uncommitted(factories.CategoryFactory):
        problem = problem_of(impatient)

    assert (problem.kind, problem.sqlstate) == (Kind.UNAVAILABLE, "55P03")


def test_a_lost_connection_is_unavailable():
    lost = psycopg.connect(database_url("postgres"))
    lost.close()
    with pytest.raises(psycopg.OperationalError) as caught:
        lost.execute("SELECT 1")

    problem = classify(caught.value)

    assert (problem.kind, problem.sqlstate) == (Kind.UNAVAILABLE, None)
    assert "nothing was saved" in problem.message


def test_anything_else_gives_a_reference_to_the_logged_traceback(caplog):
    error = KeyError("surprise")

    reference = re.search(r"\b[0-9a-f]{8}\b", classify(error).message).group()

    (logged,) = caplog.records
    assert reference in logged.getMessage()
    assert logged.exc_info[1] is error


def test_an_error_is_found_however_deep_it_is_wrapped():
    error = error_of(lambda: factories.AdvertiserFactory(category_id=-1))
    for link in ("__cause__", "__context__", "__cause__"):
        wrapper = RuntimeError("wrapped")
        setattr(wrapper, link, error)
        error = wrapper

    assert classify(error).kind is Kind.MISSING_REFERENCE


def test_a_rule_checked_at_commit_is_classified(transactional_db):
    factories.ContractFactory(code="C")
    with pytest.raises(DATABASE_ERRORS) as caught, transaction.atomic():
        Contract.objects.update(starts_on="2020-01-01")

    assert classify(caught.value).message.startswith("Contract C needs a fee")


def our_tables():
    return [
        model._meta.db_table
        for model in apps.get_models()
        if model._meta.app_config.name.split(".")[0] in {"portal", "delivery", "billing"}
    ]


def from_catalogue(query):
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT * FROM ({query}) found (owner, name) WHERE owner = ANY(%s)", [our_tables()]
        )
        rows = cursor.fetchall()
    assert rows
    return rows


def has_own_message(table, name):
    declared = find_declared(table=table, name=name)
    # Django's default message only repeats the constraint's name.
    return declared is not None and name not in declared.message


def test_every_check_and_exclusion_in_the_database_has_a_message():
    checks = from_catalogue(
        "SELECT conrelid::regclass::text, conname FROM pg_constraint WHERE contype IN ('c', 'x')"
    )
    assert [check for check in checks if not has_own_message(*check)] == []


def test_every_key_in_the_database_has_a_message_or_names_its_field():
    keys = from_catalogue("""
        SELECT conrelid::regclass::text, conname FROM pg_constraint WHERE contype = 'f'
        UNION
        SELECT indrelid::regclass::text, indexrelid::regclass::text FROM pg_index WHERE indisunique
    """)
    assert [
        (table, name)
        for table, name in keys
        if not has_own_message(table, name) and not find_field(table=table, name=name)
    ] == []


def test_every_trigger_in_the_database_that_refuses_has_a_message():
    rules = from_catalogue("""
        SELECT tgrelid::regclass::text, substring(prosrc FROM $$CONSTRAINT = '(\\w+)'$$)
        FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid WHERE prosrc ~* '\\mRAISE\\s'
    """)
    assert [rule for rule in rules if not has_own_message(*rule)] == []
