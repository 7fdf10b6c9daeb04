"""Someone can always manage users."""

from contextlib import nullcontext

import pgtrigger
import pytest
from django.contrib.messages import get_messages
from django.db import IntegrityError, transaction

from portal.models import User
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.factories import AdvertiserFactory, UserFactory
from tests.helpers.pages import choose, confirm, form_values, messages_of, submit, url_of
from tests.helpers.signing_in import device_of, is_signed_in

REFUSAL = "no superuser could sign in"
TICKS = ["is_superuser", "is_active", "is_staff"]


def superusers():
    return User.objects.filter(**dict.fromkeys(TICKS, True))


@pytest.mark.parametrize("tick", TICKS)
def test_the_last_one_cannot_be_unticked_until_there_is_another(admin_user, admin_client, tick):
    other = UserFactory(is_superuser=True, is_active=False)

    assert (
        f"without admin, {REFUSAL}" in submit(admin_client, url_of(admin_user), **{tick: []}).text
    )
    assert list(superusers()) == [admin_user]
    assert is_signed_in(admin_client)

    submit(admin_client, url_of(other), is_active="on")
    submit(admin_client, url_of(admin_user), **{tick: []})
    assert list(superusers()) == [other]


def test_the_last_one_cannot_be_deleted(admin_user, admin_client):
    (said,) = messages_of(submit(admin_client, url_of(admin_user, "delete")))

    assert REFUSAL in said
    assert list(superusers()) == [admin_user]


def test_someone_who_made_records_is_told_to_be_switched_off(admin_user, admin_client):
    AdvertiserFactory(created_by=admin_user)
    assert "Untick “Active”" in admin_client.get(url_of(admin_user, "delete")).text


def test_all_of_them_cannot_be_deleted_together(admin_user, admin_client):
    rows = [admin_user, UserFactory(is_superuser=True), UserFactory()]
    page = choose(admin_client, "delete_selected", rows)

    (said,) = messages_of(confirm(admin_client, page, _selected_action=[row.pk for row in rows]))

    assert REFUSAL in said
    assert User.objects.count() == 3


def test_the_last_password_cannot_be_disabled_nor_left_to_someone_with_none(
    admin_user, admin_client
):
    User.objects.create_superuser("no-password")
    disabling = {"usable_password": "false", "unset-password": "1"}

    page = submit(admin_client, f"/admin/portal/user/{admin_user.pk}/password/", **disabling)

    (said,) = messages_of(page)
    assert REFUSAL in said
    assert REFUSAL in submit(admin_client, url_of(admin_user), is_superuser=[]).text


def test_a_program_is_refused_too(admin_user):
    with pytest.raises(IntegrityError, match="a_superuser_remains"), transaction.atomic():
        User.objects.update(is_active=False)


@pytest.mark.parametrize("guarded", [True, False], ids=["with the rule", "control"])
def test_the_second_of_two_removals_at_once_sees_the_first(transactional_db, guarded):
    one, two = UserFactory.create_batch(2, is_superuser=True)

    def remove(user):
        with nullcontext() if guarded else pgtrigger.ignore("portal.User:a_superuser_remains"):
            User.objects.filter(pk=user.pk).update(is_superuser=False)

    with uncommitted(lambda: remove(one)):
        second = in_background(lambda: remove(two))
        if guarded:
            wait_until_blocked()
        else:
            second.result()

    assert isinstance(second.exception(), IntegrityError) == guarded
    assert list(superusers()) == ([two] if guarded else [])


def test_two_who_delete_each_other_at_once_leave_one_and_are_told_why(transactional_db):
    one, two = UserFactory.create_batch(2, is_superuser=True)

    def deleting(by, whom):
        client, url = device_of(by), url_of(whom, "delete")
        form = form_values(client.get(url))
        return lambda: client.post(url, form)

    requests = [deleting(one, two), deleting(two, one)]
    with uncommitted(lambda: User.objects.update(is_staff=True)):  # Holds both back.
        answers = [in_background(request) for request in requests]
        wait_until_blocked(2)

    said = [str(each) for answer in answers for each in get_messages(answer.result().wsgi_request)]
    assert superusers().count() == 1
    assert [REFUSAL in each for each in said].count(True) == 1
