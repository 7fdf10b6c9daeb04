"""Factories for what is sold. A placement comes on air, booked at schools the receiver knows."""

import datetime

import factory
from django.contrib.auth.models import Permission
from factory.django import DjangoModelFactory, Password

from delivery.protocol import site_id_for
from delivery.receiver.models import Site
from portal import models
from portal.booking import rebooking

FIRST_DAY = datetime.date(2026, 4, 1)
PASSWORD = "sample-password"


class SalesFactory(DjangoModelFactory):
    """Makes a record and all that it needs in one commit, with the bookings that follow."""

    class Meta:
        abstract = True
        skip_postgeneration_save = True

    @classmethod
    def _generate(cls, strategy, params):
        if strategy != factory.CREATE_STRATEGY:
            return super()._generate(strategy, params)
        with rebooking():
            return super()._generate(strategy, params)


class UserFactory(DjangoModelFactory):
    """Staff. `permissions=["portal.view_school"]` grants some, `is_superuser=True` all."""

    class Meta:
        model = models.User
        skip_postgeneration_save = True

    username = factory.Sequence(lambda n: f"sample-user-{n}")
    email = factory.LazyAttribute(lambda user: f"{user.username}@example.com")
    password = Password(PASSWORD)
    is_staff = True

    @factory.post_generation
    def permissions(self, create, names):
        for name in names or ():
            app_label, codename = name.split(".")
            self.user_permissions.add(
                Permission.objects.get(content_type__app_label=app_label, codename=codename)
            )


class SchoolFactory(DjangoModelFactory):
    """Connected. `signage_id=None` is not; `registered=False` is unknown to the receiver."""

    class Meta:
        model = models.School
        skip_postgeneration_save = True

    code = factory.Sequence(lambda n: f"Z1{n:011}")
    name = factory.Sequence(lambda n: f"見本第{n}高等学校")
    prefecture = 21
    rotation_seconds = 3600
    signage_id = factory.LazyAttribute(lambda school: site_id_for(school.code))

    @factory.post_generation
    def registered(self, create, wanted):
        if create and self.signage_id and wanted is not False:
            Site.objects.create(id=self.signage_id, code=self.code, name=self.name)


class ContactFactory(DjangoModelFactory):
    """A school's, who answers about ads and gets reports."""

    class Meta:
        model = models.Contact

    school = factory.SubFactory(SchoolFactory)
    name = "教頭（見本）"
    email = factory.Sequence(lambda n: f"school-{n}@example.com")
    gives_consent = gets_reports = True


class ConsentFactory(DjangoModelFactory):
    """Give it a school and a creative."""

    class Meta:
        model = models.Consent

    agreed = True
    channel = "staff"
    answered_by = "教頭（見本）"
    advertiser_name = factory.SelfAttribute("creative.advertiser.name")


class LoopFactory(SalesFactory):
    """`schools=[...]` gives it members."""

    class Meta:
        model = models.Loop

    code = factory.Sequence(lambda n: f"L-{n}")
    name = factory.Sequence(lambda n: f"見本ループ{n}")

    @factory.post_generation
    def schools(self, create, schools):
        if schools:
            self.schools.add(*schools)


class CategoryFactory(DjangoModelFactory):
    class Meta:
        model = models.Category

    name = factory.Sequence(lambda n: f"見本業種{n}")


class AdvertiserFactory(DjangoModelFactory):
    class Meta:
        model = models.Advertiser

    code = factory.Sequence(lambda n: f"A-{n}")
    name = factory.Sequence(lambda n: f"見本商事{n}")


class ContractFactory(SalesFactory):
    """Active, with a fee from its first day: `monthly_yen=...` sets it."""

    class Meta:
        model = models.Contract

    code = factory.Sequence(lambda n: f"C-{n}")
    advertiser = factory.SubFactory(AdvertiserFactory)
    status = "active"
    starts_on = FIRST_DAY

    @factory.post_generation
    def monthly_yen(self, create, yen):
        if create:
            self.fees.create(starts_on=self.starts_on, monthly_yen=30_000 if yen is None else yen)


class CreativeFactory(DjangoModelFactory):
    """Approved. Its file is only a name: nothing is stored."""

    class Meta:
        model = models.Creative

    advertiser = factory.SubFactory(AdvertiserFactory)
    title = factory.Sequence(lambda n: f"見本広告{n}")
    file = factory.Sequence(lambda n: f"creatives/{n:064x}.png")
    media_type = "image"
    byte_size = 100
    width = 1920
    height = 1080
    is_measured = True
    transparency = "harmless"
    status = "approved"


class PlacementFactory(SalesFactory):
    class Meta:
        model = models.Placement

    code = factory.Sequence(lambda n: f"P-{n}")
    contract = factory.SubFactory(ContractFactory)
    primary_school = factory.SubFactory(SchoolFactory)
    creative = factory.SubFactory(
        CreativeFactory, advertiser=factory.SelfAttribute("..contract.advertiser")
    )
    status = "confirmed"
    starts_on = factory.SelfAttribute("contract.starts_on")
    ends_on = factory.SelfAttribute("contract.ends_on")
    seconds = 7


def placement_on_loop(schools=3, **fields):
    """A placement on a new loop, of the given schools or of that many new ones."""
    if isinstance(schools, int):
        schools = SchoolFactory.create_batch(schools)
    return PlacementFactory(primary_school=schools[0], loop=LoopFactory(schools=schools), **fields)
