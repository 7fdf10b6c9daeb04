"""Bringing schools over under their ids, and telling of them as the platform does."""

import io
from datetime import timedelta

import pytest
from django.utils import timezone

from delivery.receiver.kimiterrace.schools import SITES
from delivery.receiver.models import Screen, Site
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.pages import form_values, url_of
from tests.helpers.sample_media import upload
from tests.helpers.stand_in_portal import new_id, read_error, read_hierarchy, read_schools
from tests.helpers.wire import get, post

pytestmark = pytest.mark.django_db

EAST, WEST = new_id(), new_id()
CODE = "D125210000001"
SHEET = f"id,name,prefecture,code\n{EAST},東高校,滋賀県,{CODE}\n{WEST.upper()},西高校,京都,"


def load(text, kind=SITES):
    return import_sheet(kind, io.BytesIO(text.encode()))


def test_an_operator_imports_the_platforms_list_and_then_the_screens(role_client, client):
    operator, url = role_client("operations"), url_of(Site, "import")
    preview = operator.post(url, {"file": upload(SHEET.encode(), "schools.csv")})
    operator.post(url, form_values(preview))

    east, west = read_schools(get(client, "schools"))["schools"]
    assert (east["id"], east["prefecture"], east["code"]) == (EAST, "滋賀県", CODE)
    assert (west["id"], west["prefecture"]) == (WEST, "京都府")
    assert load(f"学校コード,モニター名\n{west['code']},昇降口", KINDS["screens"]).created == 1
    answer = read_hierarchy(get(client, f"schools/{WEST}/hierarchy"))
    assert (answer["code"], answer["monitors"][0]["label"]) == (None, "昇降口")

    export = operator.get("/admin/receiver/site/export.csv").getvalue()
    assert (load(SHEET).unchanged, import_sheet(SITES, io.BytesIO(export)).unchanged) == (2, 2)


def test_a_code_cannot_be_given_to_a_second_id_until_the_first_gives_it_up():
    load(SHEET)
    right = f"id,name,prefecture,code\n{new_id()},東高校,25,{CODE}"
    [error] = load(right).errors
    assert EAST in error.cause
    assert load(SHEET.replace(CODE, "")).updated == 1
    assert load(right).created == 1
    assert "not an id" in load(SHEET.replace(EAST, EAST[:8])).errors[0].cause


def test_a_school_that_a_keiji_registered_has_its_prefecture_from_its_code(client):
    post(client, "schools", {"schools": [{"code": code, "name": "見本"} for code in (CODE, "S1")]})
    listed = get(client, "schools").json()["schools"]
    assert [school["prefecture"] for school in listed] == ["滋賀県", None]


def test_a_screens_status_is_how_long_it_has_been_silent(client):
    load(SHEET)
    now = timezone.now()
    for name, minutes in {"a": 1, "b": 20, "c": 200, "d": None}.items():
        heard = minutes and now - timedelta(minutes=minutes)
        Screen.objects.create(school_id=EAST, name=name, last_seen_at=heard)
    revoked = Screen.objects.create(school_id=EAST, name="e", revoked_at=now)
    response = get(client, f"schools/{EAST}/hierarchy")
    statuses = [each["status"] for each in read_hierarchy(response)["monitors"]]
    assert statuses == ["online", "quiet", "down", "never"]
    assert revoked.token not in response.text


def test_an_error_has_the_platforms_code_and_keeps_its_released_status(client):
    assert read_error(client.get("/api/partner/schools")) == (401, "unauthorized")
    assert read_error(get(client, "schools/x/hierarchy")) == (400, "invalid_school_id")
    assert read_error(get(client, f"schools/{EAST}/hierarchy")) == (404, "not_found")
    assert read_error(get(client, f"advertisers/{EAST}/metrics?ym=2027-04")) == (404, "not_found")
    assert read_error(get(client, f"advertisers/{EAST}/metrics?ym=4")) == (422, "invalid_ym")
    bad_id = get(client, "advertisers/x/metrics?ym=2027-04")
    assert (bad_id.status_code, bad_id.json()["error"]) == (422, "invalid_advertiser_id")
