import re
from datetime import date

import pytest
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


def test_the_switch_names_english_in_english(client, db, settings):
    settings.LANGUAGE_CODE = "ja"
    assert "English</button>" in client.get(reverse("admin:login")).text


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


@pytest.fixture(scope="module")
def japanese():
    return catalogue.updated()


def placeholders(text):
    return set(re.findall(r"%\(\w+\)[sd]|%[sd%]|\{\w*\}|</?\w+", text))


def last_form(text):
    """Japanese has one form, which answers to the English plural."""
    return text if isinstance(text, str) else text[-1]


def test_every_string_is_translated(japanese):
    assert [message.id for message in catalogue.untranslated(japanese)] == []


def test_every_translation_keeps_its_placeholders_and_tags(japanese):
    translated = [each for each in japanese if each.id and each.string]
    pairs = [(last_form(each.id), last_form(each.string)) for each in translated]
    assert [pair for pair in pairs if placeholders(pair[0]) != placeholders(pair[1])] == []


def test_the_compiled_catalogue_is_loaded_and_leaves_djangos_change_alone():
    with translation.override("ja"):
        assert translation.gettext("Availability") == "空き状況"
        assert translation.gettext("Change") == "変更"
