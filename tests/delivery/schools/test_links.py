"""A link is random, scoped, expiring and revocable, and is kept out of logs and referrers."""

import logging
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal.models import Consent, Contact
from portal.project.logs import hide_secrets
from tests.helpers.delivering import drain, edit
from tests.helpers.links import answer, form_for, link_in, visitor
from tests.helpers.pages import run_action

WRONG = "/link/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/ads/"


def test_opening_it_writes_nothing_and_tells_nobody_the_address(asked):
    with CaptureQueriesContext(connection) as queries:
        page = visitor().get(asked.link)

    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert (page["Referrer-Policy"], page.cookies) == ("no-referrer", {})
    assert "noindex" in page["X-Robots-Tag"]
    assert "no-store" in page["Cache-Control"]


def test_the_token_is_in_no_table_and_no_log(asked, capsys, caplog):
    token = asked.link.split("/")[2]
    answer(asked.link, asked.creative, "agree")
    with caplog.at_level(logging.WARNING):
        visitor().post(asked.link, {})
    call_command("dumpdata")

    assert len(token) == 32
    assert token not in capsys.readouterr().out
    assert token in caplog.text
    assert token not in hide_secrets(caplog.text)


def test_it_can_be_read_in_either_language(asked):
    assert "お断りする" in visitor().get(asked.link, {"lang": "ja"}).text
    assert "Refuse" in visitor().get(asked.link, {"lang": "xx"}).text


def test_an_expired_one_takes_no_answer_and_mails_another_once(asked, smtp, time_machine):
    agreeing = form_for(asked.link, asked.creative) | {"answer": "agree"}
    time_machine.shift(timedelta(days=61))

    assert "Mail me a new link" in visitor().get(asked.link).text
    assert "Your answer was not recorded" in visitor().post(asked.link, agreeing).text
    assert not Consent.objects.exists()
    for _twice in range(2):
        assert "on its way" in visitor().post(asked.link, {"renew": "yes"}).text
    drain()

    [_first, mail] = smtp.messages
    assert mail["To"] == asked.contact.email
    assert visitor().get(link_in(mail)).status_code == 200


@pytest.mark.parametrize("change", [{"email": "right@example.com"}, {"gives_consent": False}, None])
def test_it_stops_when_revoked_or_when_its_address_or_role_goes(asked, role_client, smtp, change):
    if change:
        edit(asked.contact, **change)
    else:
        run_action(role_client("sales"), "revoke_links", list(Contact.objects.all()))

    for page in (visitor().get(asked.link), visitor().post(asked.link, {"renew": "yes"})):
        assert (page.status_code, asked.school.name in page.text) == (410, False)
    drain()
    assert len(smtp.messages) == 1


def test_it_opens_no_page_of_another_role(asked):
    assert visitor().get(asked.link.replace("/ads/", "/report/1/")).status_code == 404


def test_guessing_is_limited_for_the_guesser_alone_and_for_a_while(asked, time_machine):
    statuses = [visitor().get(WRONG).status_code for _guess in range(21)]
    assert statuses == [404] * 20 + [429]
    assert visitor().get(asked.link, headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 429
    assert visitor().get(asked.link, REMOTE_ADDR="192.0.2.1").status_code == 200
    time_machine.shift(timedelta(minutes=11))
    assert visitor().get(asked.link).status_code == 200


def test_behind_the_proxy_a_visitor_is_the_last_address_that_it_gives(asked, settings):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    for guess in range(20):
        visitor().get(WRONG, headers={"X-Forwarded-For": f"198.51.100.{guess}, 192.0.2.1"})
    opened = [
        visitor().get(asked.link, headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in (1, 2)
    ]
    assert [page.status_code for page in opened] == [429, 200]
