"""One Keiji sells, and sends in the kimiterrace protocol to another, which only receives."""

from uuid import uuid4

import httpx
import psycopg
import pytest
import time_machine

from delivery.protocol import site_id_for, start_of
from delivery.publishing.kimiterrace.linking import link_schools, read_links
from delivery.receiver.models import Screen
from delivery.reconciliation.runs import reconcile
from portal.booking import rebooking
from portal.models import Veto
from tests.conftest import database_url
from tests.helpers.browser import open_page
from tests.helpers.factories import LoopFactory, SchoolFactory
from tests.helpers.https import certificate, https_front
from tests.helpers.kimiterrace import catch_up
from tests.helpers.servers import running
from tests.helpers.watching import booked, expect_idle, expect_on, today, tune_in

KEY = "sample-partner-key-0123456789"


@pytest.fixture
def receiver(template_database, bare_env, live_server, transactional_db, settings):
    """A real server on a database of its own. This process is the one that sells."""
    name = f"receiver_{uuid4().hex}"
    with psycopg.connect(database_url("postgres"), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template_database}")
    with https_front(live_server.url) as front:
        env = bare_env | {
            "DATABASE_URL": database_url(name),
            "RECEIVE_ONLY": "1",
            "PARTNER_API_KEYS": KEY,
            "PARTNER_ASSET_ORIGINS": front.url,
            "SSL_CERT_FILE": str(certificate()),
        }
        with (
            running("serve", env=env) as server,
            psycopg.connect(database_url(name), autocommit=True) as server.database,
        ):
            settings.SIGNAGE_PROTOCOL, settings.BASE_URL = "kimiterrace", front.url
            settings.SIGNAGE_URL, settings.SIGNAGE_KEY = server.url, KEY
            yield server


def screen_there(receiver, school):
    screen = Screen(school_id=site_id_for(school.code), name="昇降口")
    httpx.post(
        f"{receiver.url}/api/partner/schools",
        json={"schools": [{"code": school.code, "name": school.name}]},
        headers={"X-Partner-Key": KEY},
    ).raise_for_status()
    receiver.database.execute(
        "INSERT INTO receiver_screen (id, school_id, name, token, created_at) "
        "VALUES (%s, %s, %s, %s, now())",
        [screen.pk, screen.school_id, screen.name, screen.token],
    )
    return screen


def test_an_ad_starts_and_ends_on_its_days_and_comes_down_on_a_veto(receiver, browser, admin_user):
    schools = SchoolFactory.create_batch(2, signage_id=None)
    screens = [screen_there(receiver, school) for school in schools]
    pairs = {each.theirs.id: each.ours for each in read_links().suggestions if each.is_sure}
    assert link_schools(pairs, rotation_seconds=None, by=admin_user).count == 2
    staying, leaving = [tune_in(open_page(browser, base_url=receiver.url), s) for s in screens]
    first, after = today(2), today(5)
    loop = LoopFactory(schools=schools)
    placement = booked(primary_school=None, loop=loop, starts_on=first, ends_on=today(4))

    catch_up()
    assert receiver.database.execute("SELECT FROM receiver_ad").rowcount == 0

    with time_machine.travel(start_of(first)):
        catch_up()
        for page in (staying, leaving):
            expect_on(page, placement)
        assert staying.locator("[data-placement] img").first.evaluate("img => img.naturalWidth")

        with rebooking():
            Veto.objects.create(placement=placement, school=schools[1], reason="見本")
        catch_up()
        expect_idle(leaving)
        expect_on(staying, placement)
        run = reconcile("ads")
        assert (run.status, run.figures["contracts"]) == ("partial", 1)

    with time_machine.travel(start_of(after)):
        catch_up()
        expect_idle(staying)

    [(told,)] = receiver.database.execute("""SELECT "values" -> 'schools' FROM delivery_finding""")
    assert told == [schools[1].name]
