import re
from datetime import date
from uuid import uuid4

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import strip_tags
from django.utils.timezone import now

from billing.models import Invoice
from delivery.models import OutboxItem
from delivery.receiver.models import AdvertiserRecord, ContractRecord
from portal.booking import rebooking
from portal.console.search import COLUMNS, _hits
from portal.db import search
from portal.models import Advertiser, Contract, Placement, School
from tests.helpers import factories
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.pages import url_of
from tests.portal.access.test_who_may import records  # noqa: F401 - a fixture

SEARCH = reverse("admin:search")


def found(client, term):
    lists = client.get(SEARCH, {"q": term}).context["found"]
    return [hit.record for each in lists for hit in each.hits]


def listed(client, model, term):
    return list(client.get(url_of(model), {"q": term}).context["cl"].result_list)


def test_the_header_lists_and_pickers_take_the_same_spellings(admin_client):
    wanted = factories.AdvertiserFactory(name="㈱髙橋ｻｰﾋﾞｽ")
    factories.AdvertiserFactory(name="株式会社高橋")
    typed = "株式会社高橋　さ-びす"
    picker = {"app_label": "portal", "model_name": "contract", "field_name": "advertiser"}

    offered = admin_client.get(reverse("admin:autocomplete"), picker | {"term": typed}).json()

    assert admin_client.get(SEARCH, {"q": typed}).url == url_of(wanted)
    assert listed(admin_client, Advertiser, typed) == [wanted]
    assert [each["id"] for each in offered["results"]] == [str(wanted.pk)]


def test_codes_numbers_and_ids_are_found_with_the_imes_dash(admin_client):
    contract, invoice = factories.ContractFactory(code="K-2026-001"), issued_invoice()
    factories.ContractFactory(code="K-2026-010")

    assert admin_client.get(SEARCH, {"q": "Kー2026ー001"}).url == url_of(contract)
    assert listed(admin_client, Contract, str(contract.pk).replace("-", "ー")) == [contract]
    assert listed(admin_client, Invoice, invoice.number.replace("-", "ｰ").lower()) == [invoice]


def test_the_outbox_takes_a_whole_code_in_any_spelling(admin_client):
    placement = factories.PlacementFactory(contract__code="K-2026-001")
    item = OutboxItem.objects.get(key=str(placement.pk))

    assert item in listed(admin_client, OutboxItem, "ｋー２０２６ー００１")
    assert listed(admin_client, OutboxItem, "Kー2026") == []


def test_every_list_can_be_searched(admin_client):
    for model in admin.site._registry:
        response = admin_client.get(url_of(model), {"q": "ｶﾞ １ 'x \\ ・ [(*"}, follow=True)
        assert response.status_code == 200, model


def test_a_name_finds_records_of_every_kind(admin_client):
    contract = factories.ContractFactory(advertiser__name="ミホン工業")
    loop = factories.LoopFactory(name="ﾐﾎﾝ線")
    assert found(admin_client, "ミホン") == [contract.advertiser, loop, contract]


def test_a_record_of_that_name_comes_before_those_found_through_it(admin_client):
    placement = factories.PlacementFactory(primary_school__name="見本北高等学校")
    assert found(admin_client, "見本北高校") == [placement.primary_school, placement]


def test_a_single_match_opens_its_page(admin_client):
    loop, invoice = factories.LoopFactory(), issued_invoice()
    assert admin_client.get(SEARCH, {"q": f" {loop.pk} "}).url == url_of(loop)
    assert admin_client.get(SEARCH, {"q": invoice.number}).url == url_of(invoice)


@pytest.mark.django_db
def test_it_finds_only_what_the_user_may_read(client):
    loops = factories.LoopFactory.create_batch(2, name="見本")
    factories.AdvertiserFactory(name="見本")
    client.force_login(factories.UserFactory(permissions=["portal.view_loop"]))
    assert set(found(client, "見本")) == set(loops)


@pytest.mark.parametrize(
    ("term", "said"),
    [("", "Type a name"), ("<b>\0", "matches “&lt;b&gt;”"), ("x" * 201, "at most 200")],
)
def test_it_says_why_nothing_is_shown(admin_client, term, said):
    assert said in admin_client.get(SEARCH, {"q": term}).text


def test_a_renamed_school_is_found_by_its_new_name_and_through_its_placement(admin_client):
    placement = factories.PlacementFactory(code="abc-１")
    school = placement.primary_school
    type(school).objects.filter(pk=school.pk).update(name="ｻﾝﾌﾟﾙ第９小学校")

    assert set(found(admin_client, "サンプル第9")) == {school, placement}
    assert placement in found(admin_client, "ABC-1")


@pytest.mark.parametrize("many", [0, search.MANY])
def test_a_common_word_finds_what_a_rare_one_would(admin_client, monkeypatch, many):
    monkeypatch.setattr(search, "MANY", many)
    one, other, _neither = factories.PlacementFactory.create_batch(3)
    School.objects.filter(pk=one.primary_school_id).update(name="琵琶高等学校")
    chosen = factories.SchoolFactory(name="琵琶高校")
    with rebooking():
        other.chosen.create(school=chosen)
    Advertiser.objects.filter(pk=other.contract.advertiser_id).update(name="琵琶建設")
    invoice = issued_invoice()

    assert set(listed(admin_client, Placement, "琵琶高校")) == {one, other}
    assert listed(admin_client, Placement, "琵琶高校 建設") == [other]
    assert {one, other} == {
        each for each in found(admin_client, "琵琶高校") if type(each) is Placement
    }
    assert listed(admin_client, Invoice, invoice.number) == [invoice]


def test_our_schools_come_before_the_ministrys_with_their_town(admin_client):
    theirs = School.objects.bulk_create(
        School(code=f"A{n:012}", name="中央高等学校", prefecture=25) for n in range(6)
    )
    ours = factories.SchoolFactory(
        name="中央高校", address="滋賀県大津市膳所", signage_id=uuid4(), rotation_seconds=60
    )
    picker = {"app_label": "portal", "model_name": "placement", "field_name": "primary_school"}

    page = admin_client.get(SEARCH, {"q": "中央高校"})
    schools = page.context["found"][0]
    everything = admin_client.get(schools.list_url).context["cl"].result_list
    offered = admin_client.get(reverse("admin:autocomplete"), picker | {"term": "中央"}).json()

    assert [hit.record for hit in schools.hits] == [ours, *theirs[:4]]
    assert list(everything) == [ours, *theirs]
    assert "大津市" in page.text
    assert "大津市" in offered["results"][0]["text"]


def test_a_result_shows_its_period_amount_and_status(admin_client):
    factories.ContractFactory(
        advertiser__name="<b>ミホン</b>",
        status="active",
        starts_on=date(2026, 4, 1),
        ends_on=date(2027, 3, 31),
        total_yen=500_000,
    )

    page = admin_client.get(SEARCH, {"q": "みほん"})

    facts = {name: strip_tags(value) for name, value in page.context["found"][1].hits[0].facts}
    assert facts["Status"] == "Active"
    assert re.fullmatch(".*2026.* – .*2027.*", facts["Period"])
    assert "¥500,000 in all" in facts.values()
    assert "<b>ミホン" not in page.text


def test_a_record_of_every_kind_can_be_shown_as_a_result(records, rf, admin_user):  # noqa: F811
    request = rf.get(SEARCH)
    request.user = admin_user
    for label in COLUMNS:
        pages = admin.site.get_model_admin(apps.get_model(label))
        [hit] = _hits(pages, request, [records[label]])
        assert not search.id_in(hit.name), label


def test_the_receivers_copies_are_found_by_id_and_never_named_by_it(admin_client):
    held = AdvertiserRecord.objects.create(
        id=uuid4(), name="ミホン工業", status="active", version=1
    )
    ContractRecord.objects.create(
        id=uuid4(), advertiser=held, monthly_fee=1000, started_at=now(), version=1
    )

    lists = admin_client.get(SEARCH, {"q": held.pk}).context["found"]

    names = [hit.name for each in lists for hit in each.hits]
    assert len(names) == 2
    assert not any(map(search.id_in, names))
    assert found(admin_client, "ミホン") == []


def test_every_search_index_serves_the_header(admin_client):
    """An index whose expression differs from the lookup's by a letter is never used."""
    with CaptureQueriesContext(connection) as queries:
        admin_client.get(SEARCH, {"q": "髙"})
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
        plans = ""
        for statement in (each["sql"] for each in queries if "tsquery" in each["sql"]):
            cursor.execute(f"EXPLAIN {statement}")
            plans += str(cursor.fetchall())
        cursor.execute("SELECT tablename FROM pg_indexes WHERE indexname = tablename || '_search'")
        indexed = {table for (table,) in cursor}

    assert set(re.findall(r"Bitmap Index Scan on (\w+)_search", plans)) == indexed
    assert indexed.isdisjoint(re.findall(r"Seq Scan on (\w+)", plans))
