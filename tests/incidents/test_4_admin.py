"""Incident 4, in the admin: a missing reference was reported as a conflict."""

import logging

import pytest

from portal.models import Advertiser
from tests.helpers.factories import AdvertiserFactory
from tests.helpers.pages import form_values, messages_of, submit, url_of
from tests.helpers.refused_writes import side_effect

# Each spoils the new row after the form has been validated, so only the database can object.
FAULTS = {
    "23503": ("created_by_id = -1", "missing_reference", "Trying again will not help"),
    "23505": ("code = 'TAKEN'", "duplicate", "This code is already in use."),
    "23514": ("name = ''", "rule_broken", "An advertiser needs a name."),
}


@pytest.mark.parametrize("at_commit", [False, True], ids=["at once", "at commit"])
@pytest.mark.parametrize("sqlstate", FAULTS)
def test_each_refusal_has_its_own_kind_and_words_and_is_logged(
    transactional_db, admin_client, caplog, sqlstate, at_commit
):
    AdvertiserFactory(code="TAKEN")
    spoil, kind, words = FAULTS[sqlstate]
    statement = f"UPDATE portal_advertiser SET {spoil} WHERE id = NEW.id"

    with side_effect("portal_advertiser", statement, at_commit=at_commit):
        page = submit(admin_client, url_of(Advertiser, "add"), code="NEW", name="見本書店")

    problem = page.context["problem"]
    assert (problem.kind, problem.sqlstate, problem.retry_helps) == (kind, sqlstate, False)
    assert [text for *_, text in FAULTS.values() if text in page.text] == [words]
    assert "conflict" not in page.text.lower()
    assert messages_of(page) == []
    assert form_values(page)["name"] == "見本書店"
    assert Advertiser.objects.count() == 1
    (logged,) = [record for record in caplog.records if record.name == "portal.db_errors"]
    assert logged.levelno == logging.ERROR
    assert f"SQLSTATE {sqlstate}, constraint {problem.constraint}" in logged.getMessage()
    assert "advertiser" in problem.constraint
