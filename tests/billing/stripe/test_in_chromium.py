import re

from django.urls import reverse
from playwright.sync_api import expect

from billing.models import Invoice, StripeEvent
from tests.helpers.billing_factories import billable_contract
from tests.helpers.delivering import drain
from tests.helpers.smtp import body_of, pdf_of
from tests.helpers.stripe_stand_in import WEBHOOK_PATH

PHONE = {"width": 360, "height": 740}


def test_a_month_is_issued_paid_from_its_mail_and_receipted(
    admin_page, live_server, settings, smtp, stripe, tmp_path
):
    page = admin_page
    settings.BASE_URL = live_server.url
    stripe.webhook_url = live_server.url + WEBHOOK_PATH
    billable_contract()

    page.goto(reverse("admin:billing_invoice_issue_month", query={"month": "2026-04"}))
    expect(page.get_by_text("Stripe: test mode")).to_be_visible()
    page.get_by_role("button", name="1 for ¥33,000").click()
    page.wait_for_load_state()
    drain()
    (mail,) = smtp.with_subject("請求書")

    desktop = page.viewport_size
    page.set_viewport_size(PHONE)
    page.goto(re.search(r"http\S+/billing/pay/[\w-]+", body_of(mail))[0])
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.screenshot(path=tmp_path / "pay.png", full_page=True)
    page.get_by_role("button", name="カードで支払う").click()
    page.get_by_role("button", name="Pay").click()
    expect(page.get_by_role("status")).to_contain_text("お支払いを確認いたしました")

    drain()
    (receipt,) = smtp.with_subject("領収書")
    assert pdf_of(receipt).startswith(b"%PDF")
    page.set_viewport_size(desktop)
    page.goto(reverse("admin:billing_invoice_change", args=[Invoice.objects.get().pk]))
    expect(page.locator(".badge", has_text=re.compile("^Paid$")).first).to_be_visible()
    page.goto(reverse("admin:billing_stripeevent_change", args=[StripeEvent.objects.get().pk]))
    expect(page.locator(".badge", has_text="Applied")).to_be_visible()
