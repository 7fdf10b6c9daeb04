import re
from base64 import b32decode
from datetime import timedelta

import pytest
import time_machine
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.test import Client
from django.utils import timezone
from django_otp.plugins.otp_static.models import StaticDevice
from django_otp.plugins.otp_totp.models import TOTPDevice

from delivery.models import Attempt, OutboxItem
from portal.access import codes
from tests.helpers.delivering import drain
from tests.helpers.factories import UserFactory
from tests.helpers.pages import messages_of, run_action, url_of
from tests.helpers.signing_in import PASSWORD, SECRET, app_code, attempt, gets_in, lock_out
from tests.helpers.smtp import body_of

RESET = "/admin/password_reset/"


def test_five_failures_lock_a_name_from_any_address_and_nobody_else(user, admin_user):
    assert [page.status_code for page in lock_out()] == [200, 200, 200, 200, 429]

    assert "locked for up to 15 minutes" in attempt(Client()).text
    assert not gets_in()
    assert gets_in(username="admin", password="password")


def test_a_lock_runs_out_however_often_it_is_tried(user):
    lock_out()
    start = timezone.now()
    with time_machine.travel(start + timedelta(minutes=14)):
        assert not gets_in()
    with time_machine.travel(start + timedelta(minutes=16)):
        assert gets_in()


def test_operations_unlocks(user, role_client):
    lock_out()

    run_action(role_client("operations"), "unlock", [AccessAttempt.objects.first()])

    assert gets_in()


@pytest.mark.parametrize("username", ["", "a\0b", "x" * 5000, "<b>"])
def test_a_strange_username_is_only_refused(db, username):
    assert attempt(Client(), username=username).status_code == 200


def test_with_codes_on_a_password_is_not_enough_and_a_code_works_once(user):
    recovery = codes.turn_on(user, secret=SECRET)
    code = app_code()

    assert not gets_in()
    assert not gets_in(password="wrong", code=code)
    assert gets_in(code=code.translate(str.maketrans("0123456789", "０１２３４５６７８９")))
    assert not gets_in(code=code)
    assert gets_in(code=recovery[0].upper())
    assert not gets_in(code=recovery[0])


def test_wrong_codes_lock_too_and_nothing_typed_is_kept(user):
    codes.turn_on(user, secret=SECRET)
    for _ in range(5):
        attempt(Client(), code="guessed")

    assert not gets_in(code=app_code())
    assert not re.search(f"guessed|{PASSWORD}", AccessAttempt.objects.get().post_data)


def test_turning_codes_on_and_off_takes_the_password(user, client):
    client.force_login(user)
    code = app_code(b32decode(client.get("/admin/codes/").context["secret"]).hex())

    def uses_codes_after(**typed):
        client.post("/admin/codes/", typed)
        user.refresh_from_db()
        return user.uses_codes

    assert not uses_codes_after(password="wrong", code=code)
    assert not uses_codes_after(password=PASSWORD, code="12345")
    assert uses_codes_after(password=PASSWORD, code=code)
    assert uses_codes_after(password="wrong")
    assert not uses_codes_after(password=PASSWORD)


def test_only_someone_with_all_a_users_rights_turns_their_codes_off(user, client, admin_client):
    codes.turn_on(user, secret=SECRET)
    client.force_login(UserFactory(permissions=["portal.change_user"]))

    assert (
        "permission that you lack" in messages_of(run_action(client, "turn_codes_off", [user]))[1]
    )
    assert not gets_in()

    run_action(admin_client, "turn_codes_off", [user])
    assert gets_in()


def test_no_admin_page_shows_the_secrets_behind_codes():
    assert not any(map(admin.site.is_registered, [TOTPDevice, StaticDevice]))


def test_a_mailed_link_resets_once_unlocks_and_is_stored_nowhere(transactional_db, user, smtp):
    lock_out()
    client = Client()
    answers = [
        client.post(RESET, {"email": email}).url
        for email in (user.email, user.email, "x@y.example")
    ]
    drain()

    assert len(set(answers)) == 1
    (mail,) = smtp.messages
    link, token = re.search(rf"({RESET}\w+/([\w-]+)/)", body_of(mail)).groups()
    assert token not in str([*OutboxItem.objects.values(), *Attempt.objects.values()])
    new = "another sample phrase"
    client.post(client.get(link).url, {"new_password1": new, "new_password2": new})
    assert gets_in(password=new)
    assert not Client().get(link, follow=True).context["validlink"]


@pytest.mark.parametrize("before", [4, 5])
def test_a_reset_gives_no_fresh_guesses_at_the_code(transactional_db, user, smtp, before):
    codes.turn_on(user, secret=SECRET)
    for _ in range(before):
        attempt(Client(), code="guessed")
    client, new = Client(), "another sample phrase"
    client.post(RESET, {"email": user.email})
    drain()
    link = re.search(rf"{RESET}\w+/[\w-]+/", body_of(smtp.messages[0]))[0]
    typed = {"new_password1": new, "new_password2": new}
    page = client.post(client.get(link).url, typed, follow=True)
    user.refresh_from_db()
    assert user.check_password(new)
    assert ("you stay locked out until" in page.text) == (before == 5)

    assert attempt(Client(), password=new, code="guessed").status_code == 429
    assert not gets_in(password=new, code=app_code())


def test_a_reset_is_not_sent_to_someone_who_has_since_got_in(transactional_db, user, smtp):
    Client().post(RESET, {"email": user.email})
    assert gets_in()

    drain()

    assert smtp.messages == []
    assert OutboxItem.objects.get().state == "superseded"


def test_without_a_mail_server_the_reset_page_says_who_can_help(user, client):
    assert "Ask an administrator" in client.post(RESET, {"email": user.email}).text
    assert not OutboxItem.objects.exists()


def test_the_code_that_turned_codes_on_is_spent(user, client):
    client.force_login(user)
    code = app_code(b32decode(client.get("/admin/codes/").context["secret"]).hex())
    client.post("/admin/codes/", {"password": PASSWORD, "code": code})

    assert not gets_in(code=code)


def test_a_switched_off_user_with_more_permissions_cannot_be_taken_over(user, client):
    user.is_active = False
    user.save()
    manager = UserFactory(is_staff=True)
    manager.user_permissions.add(Permission.objects.get(codename="change_user"))
    client.force_login(manager)

    assert client.post(url_of(user), {"username": "sales", "is_active": "on"}).status_code == 403
    assert client.get(f"/admin/portal/user/{user.pk}/password/").status_code == 403


def test_a_lock_holds_for_other_spellings_of_the_name(user):
    for spelling in ("ｓａｌｅｓ", " sales", "sales ", "sａles", "saleｓ"):
        attempt(Client(), username=spelling, password="wrong")

    assert not gets_in()
    assert not gets_in(username="ｓales")
