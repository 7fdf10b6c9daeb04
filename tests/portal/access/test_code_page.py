"""Turning one-time codes on and off: twice, at once, from a stale page, and for a lost phone."""

from base64 import b32decode
from copy import deepcopy
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from portal.access import codes
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.delivering import command
from tests.helpers.factories import UserFactory
from tests.helpers.pages import form_values, messages_of, run_action, submit, url_of
from tests.helpers.signing_in import PASSWORD, SECRET, app_code, device_of, gets_in, is_signed_in

PAGE = "/admin/codes/"


def filled_in(client):
    page = client.get(PAGE)
    code = app_code(b32decode(page.context["secret"]).hex())
    return form_values(page) | {"password": PASSWORD, "code": code}


def shown(client):
    return client.get(PAGE).context.get("recovery_codes")


def test_a_double_tap_a_reload_and_a_stale_tab_all_show_the_stored_codes(user):
    client = device_of(user)
    form, stale_tab = filled_in(client), filled_in(client)
    cookies = deepcopy(client.cookies)

    client.post(PAGE, form)
    client.cookies = cookies  # The browser drops the first answer.
    first = client.post(PAGE, form, follow=True).context["recovery_codes"]
    again = client.post(PAGE, stale_tab, follow=True)

    assert len(first) == codes.recovery_codes_left(user) == 10
    assert again.context["recovery_codes"] == first
    assert messages_of(again) == ["One-time codes were on already, so nothing was changed."]
    assert gets_in(code=first[0])
    assert shown(client) == first[1:]


def test_of_two_requests_at_once_the_first_ones_codes_stand(transactional_db, user):
    client = device_of(user)
    form, session = filled_in(client), client.session.session_key

    with uncommitted(lambda: codes.turn_on(user, secret=SECRET, keep_session=session)) as first:
        second = in_background(lambda: client.post(PAGE, form, follow=True))
        wait_until_blocked()

    assert "recovery_codes" not in second.result().context
    assert gets_in(code=first.result()[0])
    assert gets_in(code=app_code())


def test_recovery_codes_leave_the_page_after_ten_minutes_or_once_kept(user):
    client = device_of(user)
    client.post(PAGE, filled_in(client))
    held = dict(client.session)
    with time_machine.travel(timezone.now() + timedelta(minutes=11)):
        assert not shown(client)

    session = client.session
    session.update(held)
    session.save()
    assert "Recovery codes left: 10" in submit(client, PAGE).text
    assert not shown(client)


def test_a_stale_turn_off_form_changes_nothing(user):
    page = device_of(user).post(PAGE, {"password": PASSWORD}, follow=True)

    assert messages_of(page) == ["One-time codes were off already, so nothing was changed."]


@pytest.mark.parametrize("by", ["the user", "an administrator", "a command"])
def test_turning_codes_off_signs_the_lost_phone_out(user, admin_client, by):
    codes.turn_on(user, secret=SECRET)
    phone, laptop, colleague = device_of(user), device_of(user), device_of(UserFactory())

    if by == "the user":
        submit(laptop, PAGE, password=PASSWORD)
    elif by == "an administrator":
        run_action(admin_client, "turn_codes_off", [user])
    else:
        assert command("turn_off_codes", "sales") == (0, {"turned_off": True})
        assert command("turn_off_codes", "sales") == (0, {"turned_off": False})
        assert command("turn_off_codes", "nobody")[0] == 1

    assert not is_signed_in(phone)
    assert is_signed_in(laptop) == (by == "the user")
    assert is_signed_in(colleague)
    assert gets_in()


def test_turning_codes_on_signs_out_whoever_got_in_without_one(user):
    here, elsewhere = device_of(user), device_of(user)

    here.post(PAGE, filled_in(here))

    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)


@pytest.mark.parametrize("tick", ["is_active", "is_staff"])
def test_a_session_does_not_come_back_with_its_user(user, admin_client, tick):
    phone = device_of(user)

    submit(admin_client, url_of(user), **{tick: []})
    submit(admin_client, url_of(user), **{tick: "on"})

    assert not is_signed_in(phone)
    assert gets_in()


def test_another_edit_of_a_user_signs_nobody_out_and_a_new_password_does(user, admin_client):
    phone, new = device_of(user), "another sample phrase"

    submit(admin_client, url_of(user), last_name="Sample")
    assert is_signed_in(phone)

    submit(admin_client, f"/admin/portal/user/{user.pk}/password/", password1=new, password2=new)
    assert not is_signed_in(phone)
