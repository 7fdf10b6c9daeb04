"""Delivery on the home page, besides the status checks."""

from collections.abc import Iterator
from datetime import date

from django.utils.translation import gettext as _

from delivery.models import Finding
from portal.console.display import list_url
from portal.console.home import Task
from portal.models import User


def tasks(user: User, today: date) -> Iterator[Task]:
    """An owner may read their findings without the permission."""
    mine = Finding.objects.open().filter(owner=user)
    yield Task(_("My findings"), mine.count(), list_url("delivery_finding", owner="me"))
