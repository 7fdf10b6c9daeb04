"""People outside the company, and the links by which they reach us without a login."""

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.db.rules import check, unique
from portal.models.advertisers import Advertiser
from portal.models.base import Record, with_history
from portal.models.schools import School


class Role(models.TextChoices):
    """Each is a field of `Contact`."""

    CONSENT = "gives_consent", _("answers about ads")
    REPORTS = "gets_reports", _("gets reports")
    SCREENS = "minds_screens", _("looks after the screens")
    ORDERS = "places_orders", _("places orders")
    CREATIVES = "sends_creatives", _("sends creatives")
    INVOICES = "gets_invoices", _("gets invoices")


SCHOOL_ROLES = (Role.CONSENT, Role.REPORTS, Role.SCREENS)
ADVERTISER_ROLES = (Role.ORDERS, Role.CREATIVES, Role.INVOICES, Role.REPORTS)


def _has_none_of(*roles: Role) -> models.Q:
    return models.Q(**{role.value: False for role in roles})


@with_history()
class Contact(Record):
    school = models.ForeignKey(
        School,
        models.CASCADE,
        verbose_name=_("school"),
        null=True,
        blank=True,
        related_name="contacts",
    )
    advertiser = models.ForeignKey(
        Advertiser,
        models.CASCADE,
        verbose_name=_("advertiser"),
        null=True,
        blank=True,
        related_name="contacts",
    )
    name = models.CharField(_("name or post"), max_length=100)
    email = models.EmailField(_("mail address"), blank=True)
    phone = models.CharField(_("phone"), max_length=30, blank=True)
    gives_consent = models.BooleanField(Role.CONSENT.label, default=False)
    gets_reports = models.BooleanField(Role.REPORTS.label, default=False)
    minds_screens = models.BooleanField(Role.SCREENS.label, default=False)
    places_orders = models.BooleanField(Role.ORDERS.label, default=False, db_default=False)
    sends_creatives = models.BooleanField(Role.CREATIVES.label, default=False, db_default=False)
    gets_invoices = models.BooleanField(Role.INVOICES.label, default=False, db_default=False)

    class Meta:
        verbose_name = _("contact")
        verbose_name_plural = _("contacts")
        ordering = ("id",)
        constraints = (
            check(
                "contact_has_one_party",
                models.Q(school__isnull=True) ^ models.Q(advertiser__isnull=True),
                _("A contact belongs to a school or to an advertiser."),
            ),
            check("contact_name_given", ~models.Q(name=""), _("A contact needs a name or a post.")),
            check(
                "contact_mailed_has_address",
                ~models.Q(email="") | models.Q(gives_consent=False, gets_reports=False),
                _("A contact who answers about ads or gets reports needs a mail address."),
            ),
            check(
                "contact_of_advertiser_has_address",
                ~models.Q(email="") | _has_none_of(Role.ORDERS, Role.CREATIVES, Role.INVOICES),
                _("A contact for orders, creatives or invoices needs a mail address."),
            ),
            check(
                "contact_roles_suit_party",
                models.Q(school=None) | _has_none_of(Role.ORDERS, Role.CREATIVES, Role.INVOICES),
                _("Orders, creatives and invoices are for an advertiser's contacts."),
            ),
            models.UniqueConstraint(
                "school",
                "advertiser",
                Lower("email"),
                name="contact_address_once",
                condition=~models.Q(email=""),
                nulls_distinct=False,
                violation_error_message=_(
                    "Another of its contacts has this mail address. Give that one both roles."
                ),
            ),
        )

    def __str__(self) -> str:
        return self.name

    @property
    def party(self) -> School | Advertiser:
        party = self.school or self.advertiser
        assert party
        return party

    @property
    def roles(self) -> list[Role]:
        return [role for role in Role if getattr(self, role)]


class Link(models.Model):
    """Lets one contact act in one role. Only a digest is kept, so a backup opens no page."""

    contact = models.ForeignKey(
        Contact, models.CASCADE, verbose_name=_("contact"), related_name="links"
    )
    role = models.CharField(_("role"), max_length=20, choices=Role)
    # Where it was sent. Correcting a mistyped address must lock the stranger out.
    email = models.EmailField(_("mail address"))
    digest = models.CharField(_("SHA-256"), max_length=64)
    made_at = models.DateTimeField(_("made at"), default=timezone.now)
    expires_at = models.DateTimeField(_("expires"))
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = _("link")
        default_permissions = ()  # Sending and revoking are changes to its contact's party.
        constraints = (unique("link_digest_unique", ["digest"], _("This link is in use.")),)

    def __str__(self) -> str:
        return f"{self.contact} ({self.get_role_display()})"


class LinkMiss(models.Model):
    """Someone opened a link that never existed. Kept only while it counts against them."""

    address = models.CharField(max_length=64, db_index=True)
    missed_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.address
