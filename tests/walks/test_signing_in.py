from base64 import b32decode

from django_otp.oath import totp
from playwright.sync_api import expect

PASSWORD = "a long sample phrase"


def test_sales_turns_codes_on_and_signs_in_with_a_recovery_code(page, role_user):
    user = role_user("sales")
    user.set_password(PASSWORD)
    user.save()

    def sign_in(code=""):
        page.get_by_label("Username").fill("sales")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("One-time code").fill(code)
        page.get_by_role("button", name="Log in").click()

    page.goto("/admin/")
    sign_in()
    page.get_by_role("link", name="One-time codes").click()
    page.get_by_label("Your password").fill(PASSWORD)
    secret = b32decode(page.locator("#secret").inner_text())
    page.get_by_label("One-time code").fill(f"{totp(secret):06}")
    page.get_by_role("button", name="Turn on").click()
    recovery_code = page.locator("#recovery-codes code").first.inner_text()

    page.context.clear_cookies()
    page.goto("/admin/")
    sign_in()
    expect(page.locator(".errornote")).to_contain_text("one-time code is wrong")
    sign_in(recovery_code)
    expect(page.locator("#user-tools")).to_contain_text("sales")
