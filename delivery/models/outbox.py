from typing import Self

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from portal.db.rules import check, unique

WAKE_CHANNEL = "keiji_outbox"


class ItemState(models.TextChoices):
    PENDING = "pending", _("Pending")
    SENDING = "sending", _("Sending")
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Will be retried")
    DEAD = "dead", _("Needs a person")
    SUPERSEDED = "superseded", _("Superseded")
    DISCARDED = "discarded", _("Discarded")


class Priority(models.IntegerChoices):
    URGENT = 0, _("Urgent")
    NORMAL = 1, _("Normal")


CLAIMABLE = ["pending", "sending", "failed"]


class OutboxItemQuerySet(models.QuerySet["OutboxItem"]):
    def unfinished(self) -> Self:
        # As two conditions, so that each can use its partial index.
        return self.filter(models.Q(state__in=CLAIMABLE) | models.Q(state=ItemState.DEAD))

    def in_flight(self) -> Self:
        """Will go out with no one's help."""
        return self.filter(state__in=CLAIMABLE)

    def due(self) -> Self:
        return self.in_flight().filter(due_at__lte=Now())

    def dead(self) -> Self:
        return self.filter(state=ItemState.DEAD)


class OutboxItem(models.Model):
    """Something that must follow a commit, written in that commit."""

    State = ItemState

    kind = models.CharField(_("kind"), max_length=40)
    key = models.CharField(_("key"), max_length=255)
    revision = models.BigIntegerField(_("revision"), db_default=1)
    payload = models.JSONField(_("payload"), db_default=models.Value({}, models.JSONField()))
    priority = models.SmallIntegerField(_("priority"), choices=Priority, db_default=1)
    state = models.CharField(_("state"), max_length=10, choices=State, db_default="pending")
    created_at = models.DateTimeField(_("created at"), db_default=Now())
    # While the item is being sent, this is when the lease runs out and it can be claimed again.
    due_at = models.DateTimeField(_("next try"), db_default=Now())
    finished_at = models.DateTimeField(_("finished at"), null=True, blank=True)
    attempts_used = models.IntegerField(_("attempts used"), db_default=0)
    # Leases that have run out in a row, with no result recorded.
    interruptions = models.IntegerField(_("interruptions"), db_default=0)
    lease_token = models.UUIDField(_("lease token"), null=True, blank=True)
    worker = models.CharField(_("last worker"), max_length=100, blank=True, db_default="")
    reason = models.CharField(_("reason"), max_length=200, blank=True, db_default="")
    detail = models.TextField(_("detail"), blank=True, db_default="")
    facts = models.JSONField(_("facts"), null=True, blank=True)

    objects = OutboxItemQuerySet.as_manager()

    class Meta:
        verbose_name = _("outbox item")
        verbose_name_plural = _("outbox")
        default_permissions = ("view",)
        permissions = (
            ("replay_outboxitem", _("Can replay outbox items")),
            ("discard_outboxitem", _("Can discard outbox items")),
        )
        constraints = (
            unique(
                "outbox_item_once", ["kind", "key", "revision"], _("This is already in the outbox.")
            ),
            check(
                "outbox_state_known",
                models.Q(state__in=ItemState.values),
                _("The status is not one of the known ones."),
            ),
            check(
                "outbox_leased_while_sending",
                models.Q(state="sending", lease_token__isnull=False)
                | ~models.Q(state="sending") & models.Q(lease_token__isnull=True),
                _("An item has a lease exactly while it is being sent."),
            ),
        )
        # Both are partial, so that finished items cost a claim or a dashboard nothing.
        indexes = (
            models.Index(
                name="outbox_claim_order",
                fields=["kind", "priority", "due_at", "id"],
                condition=models.Q(state__in=CLAIMABLE),
            ),
            models.Index(
                name="outbox_dead_by_cause",
                fields=["kind", "reason"],
                condition=models.Q(state="dead"),
            ),
        )

    def __str__(self) -> str:
        return _("Outbox item %(number)s") % {"number": self.pk}


class AttemptResult(models.TextChoices):
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Failed")
    DEAD = "dead", _("Failed for good")
    POSTPONED = "postponed", _("Postponed")
    INTERRUPTED = "interrupted", _("Interrupted")
    SUPERSEDED = "superseded", _("Superseded")


class Attempt(models.Model):
    """One try at one item. Postponed and interrupted tries are kept, but use up no attempt."""

    Result = AttemptResult

    item = models.ForeignKey(
        OutboxItem, models.CASCADE, verbose_name=_("outbox item"), related_name="attempts"
    )
    made_at = models.DateTimeField(_("made at"), db_default=Now())
    worker = models.CharField(_("worker"), max_length=100)
    result = models.CharField(_("result"), max_length=12, choices=Result)
    reason = models.CharField(_("reason"), max_length=200, blank=True, db_default="")
    detail = models.TextField(_("detail"), blank=True, db_default="")
    request = models.TextField(_("what was sent"), blank=True, db_default="")

    class Meta:
        verbose_name = _("attempt")
        verbose_name_plural = _("attempts")
        default_permissions = ()
        ordering = ("id",)

    def __str__(self) -> str:
        return self.get_result_display()


class Intervention(models.Model):
    """Who replayed or discarded an item."""

    class Action(models.TextChoices):
        REPLAYED = "replayed", _("Replayed")
        DISCARDED = "discarded", _("Discarded")

    item = models.ForeignKey(
        OutboxItem, models.CASCADE, verbose_name=_("outbox item"), related_name="interventions"
    )
    action = models.CharField(_("action"), max_length=10, choices=Action)
    made_at = models.DateTimeField(_("made at"), db_default=Now())
    # Null when a command did it.
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("by"), null=True, related_name="+"
    )
    reason = models.TextField(_("reason"), blank=True)

    class Meta:
        verbose_name = _("intervention")
        verbose_name_plural = _("interventions")
        default_permissions = ()
        ordering = ("id",)
        constraints = (
            check(
                "discard_has_reason",
                ~models.Q(action="discarded", reason=""),
                _("Discarding an item needs a reason."),
            ),
        )

    def __str__(self) -> str:
        return self.get_action_display()


class Destination(models.Model):
    """Somewhere that items go. While it is paused, its items wait and spend no attempts."""

    name = models.CharField(_("name"), primary_key=True, max_length=40)
    paused_at = models.DateTimeField(_("paused since"), null=True, blank=True)
    probe_at = models.DateTimeField(_("next probe"), null=True, blank=True)
    failures = models.IntegerField(_("failures in a row"), default=0)
    throttled = models.BooleanField(_("asked for the pause"), db_default=False)
    reason = models.CharField(_("reason"), max_length=200, blank=True)
    detail = models.TextField(_("detail"), blank=True)

    class Meta:
        verbose_name = _("destination")
        verbose_name_plural = _("destinations")
        default_permissions = ("view",)
        ordering = ("name",)
        constraints = (
            check(
                "destination_probed_while_paused",
                models.Q(paused_at__isnull=True, probe_at__isnull=True)
                | models.Q(paused_at__isnull=False, probe_at__isnull=False),
                _("A paused destination has a time for its next probe."),
            ),
        )

    def __str__(self) -> str:
        return self.name
