import hashlib
import io
from datetime import date

import pytest
from pypdf import PdfReader

from billing.documents.issuing import NewLine
from billing.documents.pdf.font import missing_glyphs
from billing.documents.pdf.layout import render
from billing.documents.pdf.pages import measure, wrap
from billing.documents.pdf.store import NoPdfError, stored_pdf
from billing.invoicing.credit_notes import void_invoice
from billing.models import DocumentFile
from tests.helpers.billing_factories import (
    REGISTRATION_NUMBER,
    BillableAdvertiserFactory,
    IssuerFactory,
    issued_invoice,
)
from tests.helpers.papers import issued_receipt, pages_of, text_of

pytestmark = pytest.mark.django_db


def test_an_invoice_shows_all_that_a_qualified_invoice_must():
    days = {"starts_on": date(2026, 4, 1), "ends_on": date(2026, 4, 30)}
    invoice = issued_invoice(lines=[NewLine("広告掲載料", 105, **days)] * 3)
    text = text_of(render(invoice))
    for required in (
        "適格請求書",
        "サンプル掲示株式会社",
        f"登録番号{REGISTRATION_NUMBER}",
        "広告掲載料2026/04/01〜2026/04/3010%¥105",
        "10%対象¥315¥31¥346",
        "".join(invoice.recipient["name"].split()) + "御中",
        "サンプル銀行",
    ):
        assert required in text


def test_without_a_registration_number_nothing_looks_qualified():
    IssuerFactory(registration_number="")
    text = text_of(render(issued_invoice()))
    assert "適格" not in text
    assert "登録番号" not in text


def test_a_return_invoice_gives_the_original_sale():
    invoice = issued_invoice()
    text = text_of(
        render(void_invoice(invoice, reason="宛名の誤り", by=None, today=date(2026, 5, 7)))
    )
    for required in ("適格返還請求書", invoice.number, "元の取引年月日2026/04/01", "2026年5月7日"):
        assert required in text


@pytest.mark.parametrize(("method", "words"), [("card", "クレジットカード"), ("bank", "銀行振込")])
def test_a_receipt_says_how_it_was_paid(method, words):
    assert f"お支払方法{words}" in text_of(render(issued_receipt(method=method)))


@pytest.mark.parametrize(
    "name", ["髙﨑𠮷" * 66, "葛\U000e0100城\ufa19社", "{nb}**<b>(a)\\__", "A" * 200], ids=range(4)
)
def test_long_rare_and_odd_names_come_out_whole(name):
    invoice = issued_invoice(advertiser=BillableAdvertiserFactory(billing_name=name))
    assert f"{name}御中" in text_of(render(invoice))


def test_many_lines_all_come_out_under_repeated_headings():
    lines = [NewLine(f"第{number}番の掲載", 1000) for number in range(120)]
    pages = pages_of(render(issued_invoice(lines=lines)))
    assert all(line.description in "".join(pages) for line in lines)
    assert all("金額（税抜）" in page for page in pages if "の掲載" in page)
    assert pages[-1].endswith(f"{len(pages)}/{len(pages)}")


def test_the_font_is_embedded():
    (page,) = PdfReader(io.BytesIO(render(issued_invoice()))).pages
    (font,) = page["/Resources"]["/Font"].values()
    assert "/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"]


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("髙﨑𠮷 ㈱①ｶﾞ\r\n\t\u200b", ""),
        ("カ\u3099", ""),
        ("a😀b😀\ue000", "😀\ue000"),
        ("葛\U000e01ef", "葛\U000e01ef"),
        ("\x07", "\x07"),
    ],
)
def test_missing_glyphs_are_named_once_each(text, missing):
    assert missing_glyphs(text) == missing


def test_wrapping_keeps_to_the_width_and_starts_no_line_with_a_stop():
    text = "ご請求、申し上げます。（INV-000001）" * 9
    lines = wrap(text, width=40, size=10)
    assert "".join(lines) == text
    assert all(measure(line, size=10) <= 40 and line[0] not in "、。）" for line in lines)


def test_a_pdf_is_stored_once_with_its_hash():
    invoice = issued_invoice()
    first = stored_pdf(invoice)
    assert stored_pdf(invoice, spell_out=True) == first
    assert DocumentFile.objects.get().sha256 == hashlib.sha256(first).hexdigest()


@pytest.mark.parametrize(
    "damage", [lambda file: file.write_bytes(b"%PDF"), lambda file: file.unlink()]
)
def test_an_altered_or_lost_pdf_is_reported_and_not_drawn_again(media_root, damage):
    invoice = issued_invoice()
    stored_pdf(invoice)
    damage(media_root / DocumentFile.objects.get().file.name)
    with pytest.raises(NoPdfError, match="missing or has been altered"):
        stored_pdf(invoice)
