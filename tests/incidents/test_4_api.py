"""Incident 4 in the partner API: three different faults were all reported as a conflict."""

import logging

import pytest
from django.db import connection

from delivery.receiver.models import Site
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.wire import (
    APRIL,
    KEY,
    deliver,
    make_batch,
    make_item,
    new_id,
    post,
    register,
    shown_at,
)


def logged_as_error(caplog, *words):
    errors = [each.getMessage() for each in caplog.records if each.levelno >= logging.ERROR]
    return any(all(word in message for word in words) for message in errors)


def school_key(table):
    with connection.cursor() as cursor:
        found = connection.introspection.get_constraints(cursor, table)
    [name] = [name for name in found if found[name]["foreign_key"] == ("receiver_site", "id")]
    return name


def test_three_codes_give_three_reasons_and_three_messages(db, client, settings, caplog):
    settings.PARTNER_API_KEYS = [KEY]
    [school] = register(1)
    batch = make_batch(
        make_item([new_id()]),
        make_item([school, school]),
        make_item([school], ad={"endsAt": APRIL}),
    )

    results = post(client, "deliveries", batch).json()["results"]

    assert [each["reason"] for each in results] == ["unknown_school", "duplicate_ad", "rule_broken"]
    assert len({each["detail"] for each in results}) == 3
    assert not any(each["retryable"] or "conflict" in each["detail"].lower() for each in results)
    assert logged_as_error(caplog, "missing_reference", school_key("receiver_ad"))
    assert logged_as_error(caplog, "duplicate", "receiver_ad_once_per_school")
    assert logged_as_error(caplog, "rule_broken", "receiver_ad_ends_after_start")
    assert "SQLSTATE" not in caplog.text  # The database was never asked.


def test_an_unknown_target_school_is_logged_under_its_own_key(db, caplog):
    deliver(make_item(register(1), contract={"targetV2SchoolIds": [new_id()]}))
    assert logged_as_error(caplog, "missing_reference", school_key("receiver_contractschool"))


def test_a_school_that_vanishes_before_commit_is_unknown_and_fails_alone(transactional_db, caplog):
    kept, lost = register(2)
    neighbour = new_id()
    items = [make_item([lost]), make_item([kept], placement=neighbour)]

    with uncommitted(lambda: Site.objects.filter(id=lost).delete()):
        batch = in_background(lambda: deliver(*items))
        wait_until_blocked()  # At COMMIT, where the deferred foreign key is checked.

    bad, good = batch.result()
    assert (bad["reason"], bad["retryable"], good["status"]) == (
        "unknown_school",
        False,
        "accepted",
    )
    assert (shown_at(), shown_at(neighbour)) == ([], [kept])
    assert logged_as_error(caplog, "missing_reference", "23503", "_fk_receiver_site_id")


@pytest.mark.parametrize(
    ("rule", "sqlstate", "reason"),
    [
        ("CHECK (title <> 'refused')", "23514", "rule_broken"),
        ("UNIQUE (title)", "23505", "duplicate_ad"),
        ("FOREIGN KEY (caption) REFERENCES receiver_site (code)", "23503", "unknown_school"),
    ],
)
def test_a_refusal_that_only_the_database_sees_keeps_its_kind(db, caplog, rule, sqlstate, reason):
    schools = register(2)
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE receiver_ad ADD CONSTRAINT local_rule {rule}")
    items = [make_item(schools[:1], placement=new_id(), ad={"title": str(n)}) for n in range(6)]
    items.insert(4, make_item(schools, ad={"title": "refused", "caption": "no such code"}))

    results = deliver(*items)

    refused = results.pop(4)
    assert (refused["reason"], refused["retryable"]) == (reason, False)
    assert "conflict" not in refused["detail"].lower()
    assert [each["status"] for each in results] == ["accepted"] * 6
    assert shown_at() == []
    assert logged_as_error(caplog, sqlstate, "local_rule")
