"""Staff in the ready-made groups: sales, review, accounting, operations and read_only."""

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from portal.access.roles import ROLES
from portal.models import User


@pytest.fixture
def role_user(db):
    """`role_user("sales")` is the same person each time; give a `username` for a colleague."""

    def user_in(role, *, username=None):
        name = username or role
        user, _made = User.objects.get_or_create(
            username=name, defaults={"is_staff": True, "email": f"{name}@example.com"}
        )
        user.groups.add(Group.objects.get(name=ROLES[role]))
        return user

    return user_in


@pytest.fixture
def role_client(role_user):
    """`role_client("sales")` is a new test client, signed in."""

    def client_as(role, *, username=None):
        client = Client()
        client.force_login(role_user(role, username=username))
        return client

    return client_as


@pytest.fixture
def role_page(page, live_server, role_client):
    """`role_page("sales")` signs the test's one `page` in as that role, and returns it."""

    def page_as(role, *, username=None):
        cookies = role_client(role, username=username).cookies
        page.context.add_cookies(
            [
                {"name": name, "value": cookie.value, "url": live_server.url}
                for name, cookie in cookies.items()
            ]
        )
        return page

    return page_as
