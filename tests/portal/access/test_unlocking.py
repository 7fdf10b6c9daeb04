"""A new password lifts the lock, and a request for a reset is answered truly."""

import re
from io import StringIO

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from delivery.models import Destination, OutboxItem
from portal.access import codes
from tests.helpers.delivering import drain
from tests.helpers.factories import UserFactory
from tests.helpers.pages import confirm, messages_of, run_action, submit, url_of
from tests.helpers.signing_in import SECRET, app_code, attempt, device_of, gets_in, lock_out
from tests.helpers.smtp import body_of

RESET = "/admin/password_reset/"
NEW = "another sample phrase"
LIFTED = "They were locked out after failed sign-ins. The lock is lifted."


def ask(email):
    return Client().post(RESET, {"email": email}, follow=True)


def reset_by(mail):
    client, link = Client(), re.search(rf"{RESET}\w+/[\w-]+/", body_of(mail))[0]
    client.post(client.get(link).url, {"new_password1": NEW, "new_password2": NEW})


def test_the_users_page_and_list_tell_of_a_lock_and_the_page_lifts_it(user, admin_client):
    attempt(Client(), password="wrong")
    assert "locked out until" not in admin_client.get(url_of(user)).text
    lock_out()

    page = admin_client.get(url_of(user))
    assert "this user is locked out until" in page.text
    assert admin_client.get(url_of(type(user))).text.count(">locked</span>") == 1

    ((button, _label),) = page.context["buttons"]
    assert "locked out until" not in confirm(admin_client, admin_client.post(button)).text
    assert gets_in()
    assert "not locked out" in messages_of(run_action(admin_client, "unlock", [user]))[1]


def test_only_someone_with_all_a_users_rights_unlocks_them_there(user):
    lock_out()

    run_action(device_of(UserFactory(permissions=["portal.change_user"])), "unlock", [user])

    assert not gets_in()


def test_an_administrators_new_password_lifts_the_lock_and_says_so(user, admin_client):
    url = f"/admin/portal/user/{user.pk}/password/"
    lock_out()

    submit(admin_client, url, password1=NEW, password2="a slip")
    assert not gets_in()

    assert LIFTED in messages_of(submit(admin_client, url, password1=NEW, password2=NEW))
    assert gets_in(password=NEW)
    assert LIFTED not in messages_of(submit(admin_client, url, password1=NEW, password2=NEW))


def test_changepassword_lifts_the_lock_and_says_so(user, monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda prompt: NEW)
    lock_out()

    assert LIFTED in call_command("changepassword", "sales", stdout=StringIO())
    assert gets_in(password=NEW)


def test_a_reset_unlocks_a_user_of_codes_who_only_forgot_the_password(transactional_db, user, smtp):
    codes.turn_on(user, secret=SECRET)
    lock_out()
    ask(user.email)
    drain()

    reset_by(smtp.messages[0])

    assert not gets_in(password=NEW)
    assert gets_in(password=NEW, code=app_code())


@pytest.mark.parametrize("spent_by", ["its use", "signing in", "a new address"])
def test_a_second_reset_is_sent_once_the_first_link_is_spent(
    transactional_db, user, smtp, spent_by
):
    for _twice in range(2):
        ask(user.email)
        drain()
    (first,) = smtp.messages

    if spent_by == "its use":
        reset_by(first)
    elif spent_by == "signing in":
        assert gets_in()
    else:
        user.email = "new@example.com"
        user.save()
    for _twice in range(2):
        ask(user.email)
        drain()

    _first, second = smtp.messages
    reset_by(second)
    assert gets_in(password=NEW)


def test_a_mail_that_was_refused_does_not_stand_in_for_the_next_up_to_three(user, smtp):
    for _request in range(4):
        ask(user.email)
        OutboxItem.objects.update(state="dead")

    assert OutboxItem.objects.count() == 3


def test_the_answer_claims_no_mail_and_is_the_same_for_any_address(user, smtp):
    pages = [ask(email).text for email in (user.email, user.email, "nobody@example.com")]

    (page,) = {re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", each) for each in pages}
    assert "no second mail is sent" in page
    assert not re.search("emailed|reset sent|cannot be sent", page)

    Destination.objects.create(name="mail", paused_at=timezone.now(), probe_at=timezone.now())
    assert "Mail cannot be sent just now" in ask("nobody@example.com").text
