import csv
import io

import pytest
import time_machine
from django.contrib import admin
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from portal.admin import list_export
from portal.admin.base import BaseAdmin
from portal.models import Advertiser, Contract, Placement, School
from tests.helpers.factories import (
    AdvertiserFactory,
    CreativeFactory,
    PlacementFactory,
    SchoolFactory,
)
from tests.helpers.sample_sheets import as_csv, counts
from tests.helpers.team_sheets import SHEETS, load, move_in

pytestmark = pytest.mark.django_db
IMPORT = "/admin/portal/advertiser/import/"
AWKWARD = ["=1+1", "'=1", "-見本", '="007"', "#N/A", "###", "ＡＢＣ　ｶﾅ", " a\r\n\r\nb ", "'tis"]


def fetch(client, url):
    response = client.get(url)
    assert response.status_code == 200, url
    return b"".join(response.streaming_content)


def table(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def preview(client, rows=SHEETS["advertisers"]):
    return client.post(IMPORT, {"file": SimpleUploadedFile("広告主.csv", as_csv(rows))})


def apply(client, page):
    return client.post(IMPORT, {"previewed": page.context["previewed"]}, follow=True)


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_every_export_imports_again_unchanged(
    admin_client, admin_user, settings, language, extension
):
    move_in()
    for number, text in enumerate(AWKWARD):
        AdvertiserFactory(code=f"Ｘ　{number}", name=text, note=text, account_owner=admin_user)
    SchoolFactory(name="見本第１高校", address="=町　１", kind="D1", listed_as_closed=True)
    placed = PlacementFactory(
        code="+1", contract__code="@1", creative__title="＝春 (#1)", contract__advertiser__code="-1"
    )
    CreativeFactory(advertiser=placed.contract.advertiser, title=placed.creative.title)
    Contract.objects.filter(code="C-1").update(billing_cycle=0, billing_timing="arrears")
    admin_client.cookies[settings.LANGUAGE_COOKIE_NAME] = language
    for kind in SHEETS:
        content = fetch(admin_client, f"/admin/portal/{kind[:-1]}/export.{extension}")
        outcome = load(kind, content)
        assert (outcome.errors, outcome.warnings, outcome.changes) == ([], [], [])
        assert outcome.created == 0 < outcome.unchanged
    assert outcome.unchanged == Placement.objects.count()


def test_a_csv_restores_formula_like_text_without_its_apostrophe(admin_client):
    names = ["=1+1", "'=1", "-見本", '="007"', "#N/A", "'tis"]
    for number, name in enumerate(names):
        AdvertiserFactory(code=f"A{number}", name=name)
    content = fetch(admin_client, "/admin/portal/advertiser/export.csv")
    Advertiser.objects.all().delete()
    assert counts(load("advertisers", content)) == (len(names), 0, 0)
    assert list(Advertiser.objects.values_list("name", flat=True)) == names


def test_a_template_has_the_headings_that_an_import_reads(admin_client):
    for kind in SHEETS:
        outcome = load(kind, fetch(admin_client, f"/admin/portal/{kind[:-1]}/template.xlsx"))
        assert [str(error) for error in outcome.errors] == ["There are no rows under the header."]
        assert outcome.warnings == []


def test_every_list_exports(admin_client):
    PlacementFactory()
    for model, model_admin in admin.site._registry.items():
        assert isinstance(model_admin, BaseAdmin), model
        assert table(fetch(admin_client, reverse(model_admin.export_view_name, args=["csv"])))[0]


def test_an_export_keeps_the_lists_search_and_holds_no_markup(admin_client):
    placed = PlacementFactory(code="P&<1>")
    PlacementFactory()
    url = f"/admin/portal/booking/export.csv?q={placed.primary_school.code}"
    _header, row = table(fetch(admin_client, url))
    assert row[1:4] == ["P&<1>", str(placed.primary_school), "On its way"]


def test_too_long_a_list_is_refused_and_not_cut(admin_client, monkeypatch):
    monkeypatch.setattr(list_export, "MAX_ROWS", 1)
    SchoolFactory.create_batch(2)
    page = admin_client.get("/admin/portal/school/export.csv", follow=True)
    assert "Narrow the list" in page.text
    assert page.context["cl"].model is School


def test_a_preview_saves_nothing_and_is_applied_once(role_client, media_root):
    client = role_client("sales")
    page = preview(client)
    assert "2 to add" in page.text
    assert not Advertiser.objects.exists()
    assert "2 created" in apply(client, page).text
    assert {one.created_by.username for one in Advertiser.objects.all()} == {"sales"}
    assert not list((media_root / "imports").iterdir())
    assert "already imported" in apply(client, page).text


def test_a_preview_that_is_out_of_date_is_shown_again(admin_client):
    page = preview(admin_client)
    AdvertiserFactory(code="A-1", name="先に登録")
    again = apply(admin_client, page)
    assert "changed since the preview" in again.text
    assert "先に登録" in again.text
    assert Advertiser.objects.count() == 1
    assert "1 created, 1 updated" in apply(admin_client, again).text


def test_a_preview_is_for_its_owner_and_importing_needs_permission(admin_client, role_client):
    page = preview(admin_client)
    assert "expired" in apply(role_client("sales"), page).text
    assert preview(role_client("read_only")).status_code == 403
    assert not Advertiser.objects.exists()


def test_an_abandoned_upload_is_dropped_after_a_day(admin_client, media_root):
    preview(admin_client)
    with time_machine.travel(timezone.now().timestamp() + 25 * 3600):
        preview(admin_client)
    assert len(list((media_root / "imports").iterdir())) == 1
