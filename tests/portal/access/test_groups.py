import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group, Permission

from delivery.receiver.models import Screen
from portal.access.roles import GRANTS, ROLES, granted, sync_groups
from portal.models import User
from tests.helpers.pages import messages_of, submit, url_of

pytestmark = pytest.mark.django_db


def test_every_line_of_the_table_names_something_that_exists():
    known = set(Permission.objects.values_list("content_type__app_label", "codename"))
    for name, line in GRANTS.items():
        if "." in name:
            meta = apps.get_model(name)._meta
            verbs = " ".join(line.values()).split()
            assert {(meta.app_label, f"{verb}_{meta.model_name}") for verb in verbs} <= known
    for role, name in ROLES.items():
        assert Group.objects.get(name=name).permissions.count() == len(known & {*granted(role)})


def test_migrating_puts_a_groups_permissions_right_and_keeps_its_members(role_user):
    reader = role_user("read_only")
    reader.groups.get().permissions.set(Permission.objects.filter(codename="change_user"))

    sync_groups()

    assert {name.split(".")[1].split("_")[0] for name in reader.get_all_permissions()} == {"view"}


def test_a_ready_made_group_cannot_be_edited(admin_client):
    assert admin_client.post(url_of(Group.objects.first()), {"name": "x"}).status_code == 403


def test_a_new_user_can_work_at_once_and_history_says_who_gave_the_role(
    transactional_db, admin_client
):
    sales = Group.objects.get(name=ROLES["sales"])
    passwords = dict.fromkeys(["password1", "password2"], "a long sample phrase")
    submit(admin_client, url_of(User, "add"), username="new", groups=[sales.pk], **passwords)
    user = User.objects.get(username="new", is_staff=True)

    for record, other in [(user, sales), (sales, user)]:
        entry = admin_client.get(url_of(record, "history")).context["entries"][0]
        assert (entry.who, entry.what) == ("admin", "Added group membership")
        assert str(other) in [change.after for change in entry.changes]


@pytest.mark.parametrize(("email", "warnings"), [("new@example.com", 1), ("", 2)])
def test_a_new_user_who_could_do_nothing_is_warned_of(client, role_user, email, warnings):
    manager = role_user("read_only")
    manager.user_permissions.set(Permission.objects.filter(codename__endswith="_user"))
    client.force_login(manager)
    passwords = dict.fromkeys(["password1", "password2"], "a long sample phrase")

    page = submit(client, url_of(User, "add"), username="new", email=email, **passwords)

    *said, _added = messages_of(page)
    assert (len(said), "can open nothing" in said[0]) == (warnings, True)


def test_every_record_that_a_form_edits_has_a_history(rf, admin_user):
    request = rf.get("/")
    request.user = admin_user
    untracked = []
    for model, pages in admin.site._registry.items():
        # These two keep Django's own log. History triggers stay off the receiver's tables.
        if model not in (Group, Screen) and pages.has_change_permission(request):
            inlines = [each for each in pages.get_inline_instances(request) if each.can_delete]
            parts = [
                model._meta.get_field(p).related_model for p in pages.history_parts if "." not in p
            ]
            untracked += [each.model for each in inlines if each.model not in parts]
            untracked += [] if hasattr(model, "pgh_event_model") else [model]
    assert untracked == []
