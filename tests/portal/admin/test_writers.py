"""Every kind of writer can write each audited table, against the real foreign keys."""

from contextlib import nullcontext

import pghistory
import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission

from portal import models
from portal.booking import rebooking
from portal.models.users import GroupPermission, Membership, TrackedGroup, UserPermission
from tests.helpers import factories
from tests.helpers.pages import submit, url_of

pytestmark = pytest.mark.django_db

AUDITED = [
    model
    for model in apps.get_app_config("portal").get_models()
    if hasattr(model, "pgh_event_model")
]
# Django's own tables, which have no column for an author.
UNSIGNED = {models.User, TrackedGroup, GroupPermission, Membership, UserPermission}


@pytest.mark.parametrize("is_superuser", [False, True], ids=["operator", "superuser"])
def test_a_person_can_enter_everything_and_is_credited(transactional_db, client, is_superuser):
    person = factories.UserFactory(is_superuser=is_superuser)
    person.user_permissions.set(
        Permission.objects.filter(content_type__app_label__in=["portal", "auth"])
    )
    client.force_login(person)

    def add(model, **typed):
        page = submit(client, url_of(model, "add"), **typed)
        assert page.redirect_chain, page.context["errors"]
        return model.objects.latest("pk").pk

    day = "2026-04-01"
    add(models.User, username="new", password1="sample-phrase", password2="sample-phrase")
    permission = Permission.objects.first().pk
    group = add(Group, name="見本", permissions=[permission])
    new = url_of(models.User.objects.get(username="new"))
    submit(client, new, groups=[group], user_permissions=[permission])
    school = add(models.School, code="Z" * 13, name="見本", prefecture=1)
    loop = add(models.Loop, code="L", name="見本", add_schools=[school])
    category = add(models.Category, name="見本")
    advertiser = add(models.Advertiser, code="A", name="見本", category=category)
    fee = {"fees-0-starts_on": day, "fees-0-monthly_yen": 0}
    contract = add(models.Contract, code="C", advertiser=advertiser, starts_on=day, **fee)
    placement = add(
        models.Placement,
        code="P",
        contract=contract,
        chosen_schools=[school],
        loop=loop,
        starts_on=day,
    )
    assert models.Booking.objects.live().count() == 1
    add(models.Veto, placement=placement, school=school, reason="見本")
    rows = {
        "bans-TOTAL_FORMS": 1,
        "bans-0-category": category,
        "closed_periods-TOTAL_FORMS": 1,
        "closed_periods-0-starts_on": day,
        "closed_periods-0-ends_on": day,
        "contacts-TOTAL_FORMS": 1,
        "contacts-0-name": "見本",
        "extra_days-TOTAL_FORMS": 1,
        "extra_days-0-day": day,
    }
    summer = {"breaks-0-name": "夏休み", "breaks-0-starts_on": day, "breaks-0-ends_on": day}
    add(models.Calendar, name="見本", **summer)
    submit(client, url_of(models.School.objects.get()), **rows)

    not_granted = set() if is_superuser else {Membership, UserPermission}
    # Uploads, and the swaps that need one, have tests of their own.
    for model in set(AUDITED) - {models.Creative, models.Swap} - not_granted:
        assert model.pgh_event_model.objects.latest("pk").pgh_context.metadata["user"] == person.pk
        assert model in UNSIGNED or model.objects.latest("pk").created_by == person


@pytest.mark.parametrize(
    "context",
    [nullcontext, lambda: pghistory.context(user=None, url="/api/")],
    ids=["cron", "webhook or API"],
)
def test_a_program_can_write_every_audited_table_with_no_user(transactional_db, context):
    with context():
        group = Group.objects.create(name="見本")
        group.permissions.add(Permission.objects.first())
        factories.UserFactory(permissions=["portal.view_school"]).groups.add(group)
        placement = factories.placement_on_loop(
            contract__advertiser__category=factories.CategoryFactory()
        )
        creative = factories.CreativeFactory(advertiser=placement.contract.advertiser)
        placement.swaps.create(creative=creative, due_on="2026-08-01")
        school = placement.primary_school
        with rebooking():
            placement.schools.add(school)
            school.vetoes.create(placement=placement, reason="見本")
            school.bans.create(category=placement.contract.advertiser.category)
            school.closed_periods.create(starts_on="2026-08-01", ends_on="2026-08-31")
        factories.ContactFactory(school=school)
        calendar = models.Calendar.objects.create(name="見本")
        calendar.breaks.create(name="夏休み", starts_on="2026-08-01", ends_on="2026-08-31")
        calendar.extra_days.create(day="2026-08-20")

    for model in AUDITED:
        assert model.pgh_event_model.objects.exists(), model
        assert model in UNSIGNED or not model.objects.exclude(created_by=None).exists()
