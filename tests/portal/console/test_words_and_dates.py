"""Each thing has one Japanese word, and a Japanese sentence has Japanese dates."""

import re
from datetime import UTC, date, datetime

import pytest
from django.utils import translation

from billing import findings
from billing.bank.coverage import Gap
from billing.invoicing.calendar import parse_month
from billing.models import BankStatement, ClosedMonth, Deposit, Outage, Payment, Refund
from billing.plays.underdelivery import findings as play_findings
from delivery.reconciliation.ads import kinds as ad_kinds
from portal.formats.dates import day_text, days_text, moment_text, month_text, months_text
from portal.models import Break, OpenDay
from scripts import catalogue

# 画面 stays for a page of the admin, and 掲載 for a placement.
RETIRED = re.compile("配信先|送信先|掲載枠|販売枠|設置校|発行者|指摘|自分の担当分|ワーカー")
DAY, LATER = date(2027, 4, 1), date(2027, 6, 30)
NIGHT = datetime(2027, 3, 31, 15, 30, 5, tzinfo=UTC)


@pytest.fixture
def in_japanese():
    with translation.override("ja"):
        yield


def test_no_retired_word_is_in_the_catalogue_the_guide_or_a_template():
    templates = (path for path in (catalogue.ROOT / "templates").rglob("*") if path.is_file())
    paths = [catalogue.CATALOGUE, catalogue.ROOT / "docs/guide/ja.md", *templates]
    found = {path.name: RETIRED.findall(path.read_text(encoding="utf-8")) for path in paths}
    assert {name: words for name, words in found.items() if words} == {}


def test_a_schools_screen_is_never_called_what_a_page_is():
    about_screens = (
        str(each.string) for each in catalogue.updated() if re.search(r"\b[Ss]creen", str(each.id))
    )
    assert [text for text in about_screens if re.search("(?<!管理)画面", text)] == []


@pytest.mark.parametrize(
    ("write", "japanese", "english"),
    [
        (lambda: day_text(DAY), "2027年4月1日", "2027-04-01"),
        (lambda: day_text("2027-04-01"), "2027年4月1日", "2027-04-01"),
        (lambda: day_text(NIGHT), "2027年4月1日", "2027-04-01"),
        (lambda: days_text(DAY, LATER), "2027年4月1日～2027年6月30日", "2027-04-01 – 2027-06-30"),
        (lambda: month_text("2027-04"), "2027年4月", "2027-04"),
        (lambda: months_text(DAY, DAY), "2027年4月", "2027-04"),
        (lambda: months_text(DAY, LATER), "2027年4月～2027年6月", "2027-04 – 2027-06"),
        (lambda: moment_text(NIGHT), "2027年4月1日 00:30", "2027-04-01 00:30"),
        (
            lambda: moment_text(str(NIGHT), seconds=True),
            "2027年4月1日 00:30:05",
            "2027-04-01 00:30:05",
        ),
    ],
)
def test_a_date_is_written_in_the_readers_language_and_japans_time(write, japanese, english):
    assert write() == english
    with translation.override("ja"):
        assert write() == japanese
    with translation.override(None):
        assert write() == english


@pytest.mark.parametrize(
    "thing",
    [
        BankStatement(starts_on=DAY, ends_on=LATER),
        Break(starts_on=DAY, ends_on=LATER),
        ClosedMonth(month=DAY),
        Deposit(received_on=DAY, yen=1),
        Gap(DAY, LATER),
        OpenDay(day=DAY),
        Outage(day=DAY),
        Payment(received_on=DAY, yen=1),
        Refund(refunded_on=DAY, yen=1),
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_a_name_has_japanese_dates(in_japanese, thing):
    assert "2027年4月" in str(thing)
    assert "2027-" not in str(thing)


@pytest.mark.parametrize(
    ("describe", "values"),
    [
        (findings.UNALLOCATED.describe, {"advertiser": "A", "yen": 1, "on": "2027-04-01"}),
        (findings.NOT_BILLED.describe, {"contract": "C", "yen": 1, "month": "2027-04"}),
        (findings.DISCARDED.describe, {"about": "¥1 (2027-04-01)"}),
        (play_findings._silent, {"screen": "S", "school": "H", "last_heard": "2027-04-01 09:00"}),
        (
            ad_kinds._different,
            {
                "record": "P",
                "fields": [{"field": "endsAt", "ours": "", "theirs": str(NIGHT), "schools": []}],
            },
        ),
    ],
)
def test_a_finding_stores_iso_and_reads_in_japanese(in_japanese, describe, values):
    assert "2027年4月" in describe(values)
    assert "2027-" not in describe(values)


def test_a_refusal_has_a_japanese_month(in_japanese):
    with pytest.raises(ValueError, match="2072年4月"):
        parse_month("2072-04", today=DAY)
