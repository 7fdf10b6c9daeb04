import pytest
from django.contrib.auth.models import Permission
from django.utils import timezone

from delivery.demo.sales import add_placements
from delivery.demo.showcase import deliver
from portal.models import User


@pytest.fixture
def placements(transactional_db, admin_user):
    """Five placements at three schools, all delivered."""
    made = add_placements(5, starts_on=timezone.localdate().replace(day=1))
    deliver()
    return made


@pytest.fixture
def viewer(db):
    user = User.objects.create(username="viewer", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_run", "view_finding"]))
    return user
