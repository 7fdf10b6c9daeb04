"""Names that come from a library or a setting still read as the rest of the console does."""

import re
from pathlib import Path

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import Group, Permission
from django.urls import reverse
from django.utils import translation

from delivery.models import DailyRun
from delivery.operations.daily import LAST_STEP, TITLES
from portal.console.menu import SECTIONS, Page
from tests.helpers.pages import url_of


@pytest.fixture
def in_japanese(admin_client, settings):
    settings.LANGUAGE_CODE = "ja"
    return lambda url: admin_client.get(url).text


def test_every_daily_step_has_a_title(settings):
    assert set(TITLES) == {*settings.DAILY_STEPS, LAST_STEP[0]}


def test_a_daily_run_shows_its_steps_by_title(in_japanese):
    steps = [{"name": name, "status": "ok"} for name in ("expire_holds", "retired")]
    page = in_japanese(url_of(DailyRun.objects.create(steps=steps)))
    assert "<td>期限切れの仮押さえのキャンセル</td>" in page
    assert "<td>retired</td>" in page


def test_every_permission_has_a_japanese_name(db):
    with translation.override("ja"):
        assert [name for name in map(str, Permission.objects.all()) if "Can " in name] == []


def test_a_groups_page_uses_those_names_whether_or_not_it_is_editable(in_japanese):
    for url in (url_of(Group, "add"), url_of(Group.objects.first())):
        assert "学校の閲覧" in in_japanese(url)


def test_a_lockouts_page_is_in_japanese(in_japanese):
    page = in_japanese(url_of(AccessAttempt.objects.create(username="a", failures_since_start=5)))
    assert "「a」のログイン失敗" in page
    assert not re.search("Axes|Attempted", page)


def test_the_sidebar_marks_one_entry(admin_client):
    pages = [each for section in SECTIONS for each in section.entries if isinstance(each, Page)]
    expected = {reverse(page.url_name): reverse(page.url_name) for page in pages}
    expected["/admin/portal/loop/add/"] = "/admin/portal/loop/"
    for url, entry in expected.items():
        page = admin_client.get(url).text
        assert re.findall(r'href="([^"]+)" aria-current="page"', page) == [entry]
        assert page.count("current-model") == 1


def test_the_menu_and_the_page_call_issuing_by_one_name(in_japanese):
    page = in_japanese(reverse("admin:billing_invoice_issue_month"))
    assert "<h1>月次の請求書を発行</h1>" in page
    assert ">月次の請求書を発行</a>" in page


def test_no_words_are_translated_inside_an_f_string():
    """The catalogue is not given those, so they would stay in English."""
    inside = re.compile(r"""\bf"[^"\n]*\{(_|n?p?gettext\w*)\('""")
    root = Path(__file__).resolve().parents[3]
    sources = (
        path for app in ("portal", "delivery", "billing") for path in (root / app).rglob("*.py")
    )
    assert [path.name for path in sources if inside.search(path.read_text())] == []
