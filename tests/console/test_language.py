from datetime import date

from django.template import Context, Template
from django.urls import reverse
from django.utils import translation

from scripts import catalogue

HOME = reverse("admin:index")


def test_the_switch_outranks_the_installation_and_the_browser_has_no_say(admin_client, settings):
    settings.LANGUAGE_CODE = "ja"
    assert "ログアウト" in admin_client.get(HOME, headers={"Accept-Language": "en"}).text

    page = admin_client.post(reverse("set_language"), {"language": "en", "next": HOME}, follow=True)

    assert "Log out" in page.text
    assert "日本語</button>" in page.text


def test_the_switch_is_there_before_signing_in(client, db):
    assert "日本語</button>" in client.get(reverse("admin:login")).text


def test_days_and_amounts_read_as_a_japanese_office_writes_them():
    template = Template("{% load humanize %}{{ day }} ¥{{ yen|intcomma }} #{{ yen }}")
    with translation.override("ja"):
        text = template.render(Context({"day": date(2027, 4, 1), "yen": 1234567}))
    assert text == "2027/04/01 ¥1,234,567 #1234567"


def test_updating_the_catalogue_keeps_translations_and_drops_unused_strings(tmp_path):
    path = tmp_path / "django.po"
    entries = 'msgid "First steps"\nmsgstr "はじめに"\n\nmsgid "Unused"\nmsgstr "不要"\n'
    path.write_text(catalogue.HEADER + entries, encoding="utf-8")

    updated = catalogue.updated(path)

    missing = {message.id for message in catalogue.untranslated(updated)}
    assert updated["First steps"].string == "はじめに"
    assert "Unused" not in updated
    assert "My findings" in missing
    assert "First steps" not in missing
