"""Decides each item's result before anything is written.

The constraints have the last word, but a statement that breaks one fails for the whole batch.
Foreseeing the usual faults here keeps a batch with bad items as cheap as one without.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.db.models import BaseConstraint
from django.utils.translation import gettext as _

from delivery.protocol import Delivery, Item, ItemResult, Reason, Status
from delivery.receiver.models import AD_PERIOD, CONTRACT_PERIOD, ONE_AD_PER_SCHOOL
from portal.db.queries import array_of
from portal.db_errors import Kind

logger = logging.getLogger(__name__)

_MAX_NAMED_IDS = 20
# Django names foreign keys itself; a test checks these against the database.
_AD_SCHOOL_KEY = "receiver_ad_school_id_5b4f1bc9_fk_receiver_site_id"
_TARGET_SCHOOL_KEY = "receiver_contractschool_school_id_99adff6d_fk_receiver_site_id"

_HELD = """
    SELECT id, revision,
        ARRAY(SELECT school_id FROM receiver_ad WHERE portal_placement_id = held.id),
        EXISTS (SELECT FROM receiver_portalplacement WHERE record_id = held.id)
    FROM receiver_placementrecord held WHERE id = ANY(%s::uuid[])
"""
_SITES = "SELECT id FROM receiver_site WHERE id = ANY(%s::uuid[])"


def rejection(item_id: str, *, reason: Reason, detail: str) -> ItemResult:
    logger.warning("Rejected item %.100r as %s: %r", item_id, reason, detail)
    return ItemResult(
        item_id=item_id,
        status=Status.REJECTED,
        reason=reason,
        retryable=reason is Reason.BUSY,
        detail=detail,
    )


def target_schools(delivery: Delivery) -> set[UUID]:
    return {*delivery.contract.target_v2_school_ids, *(ad.v2_school_id for ad in delivery.ads)}


class RejectedError(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class Holdings:
    """What the receiver holds for a batch's placements. Read it under their locks.

    Each accepted item moves it on, so a batch gives the same results as its items sent singly.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self.revisions: dict[UUID, int] = {}
        self.shown: defaultdict[UUID, set[UUID]] = defaultdict(set)
        self.the_portals: set[UUID] = set()
        named = {site for item in items if item.delivery for site in target_schools(item.delivery)}
        with connection.cursor() as cursor:
            cursor.execute(_HELD, [array_of(item.placement_id for item in items)])
            for placement_id, revision, schools, is_the_portals in cursor.fetchall():
                self.revisions[placement_id] = revision
                self.shown[placement_id] = set(schools)
                if is_the_portals:
                    self.the_portals.add(placement_id)
            cursor.execute(_SITES, [array_of(named)])
            self.sites = {site for (site,) in cursor.fetchall()}

    def judge(self, item: Item) -> ItemResult:
        if item.placement_id in self.the_portals:  # First, since its revision is not of our kind.
            detail = _(
                "This placement was delivered by the kimiterrace protocol, and only that can "
                "change it."
            )
            return rejection(item.item_id, reason=Reason.RULE_BROKEN, detail=detail)
        held = self.revisions.get(item.placement_id, 0)
        if item.revision <= held:
            return ItemResult(item_id=item.item_id, status=Status.DUPLICATE, revision=held)
        schools = {ad.v2_school_id for ad in item.ads}
        try:
            if item.delivery:
                self._check_schools_exist(item.delivery)
                _check_one_ad_per_school(item.delivery)
                _check_periods(item.delivery)
            self._check_none_left_out(item, schools=schools)
        except RejectedError as error:
            return rejection(item.item_id, reason=error.reason, detail=str(error))
        self.revisions[item.placement_id] = item.revision
        self.shown[item.placement_id] = schools
        return ItemResult(
            item_id=item.item_id, status=Status.ACCEPTED, revision=item.revision, ads=len(schools)
        )

    def _check_schools_exist(self, delivery: Delivery) -> None:
        if unknown := target_schools(delivery) - self.sites:
            in_ads = any(ad.v2_school_id in unknown for ad in delivery.ads)
            _log_foreseen(
                Kind.MISSING_REFERENCE, constraint=_AD_SCHOOL_KEY if in_ads else _TARGET_SCHOOL_KEY
            )
            detail = _("The receiver has no school with the id %(ids)s. Register it first.")
            raise RejectedError(Reason.UNKNOWN_SCHOOL, detail % {"ids": listed(unknown)})

    def _check_none_left_out(self, item: Item, *, schools: set[UUID]) -> None:
        """Absence never deletes: an item that came up short must not pass for a removal."""
        if left_out := self.shown[item.placement_id].difference(schools, item.removed_school_ids):
            detail = _(
                "This placement shows at %(ids)s, which is in neither ads nor "
                "removed_school_ids. Nothing was changed."
            )
            raise RejectedError(Reason.INCOMPLETE_TARGETS, detail % {"ids": listed(left_out)})


def _check_one_ad_per_school(delivery: Delivery) -> None:
    counts = Counter(ad.v2_school_id for ad in delivery.ads)
    if repeated := [school_id for school_id, count in counts.items() if count > 1]:
        _log_foreseen(Kind.DUPLICATE, constraint=ONE_AD_PER_SCHOOL.name)
        detail = _("The item has more than one ad for the school %(ids)s.")
        raise RejectedError(Reason.DUPLICATE_AD, detail % {"ids": listed(repeated)})


def _check_periods(delivery: Delivery) -> None:
    contract = delivery.contract
    _check_period(contract.started_at, contract.ended_at, rule=CONTRACT_PERIOD, field="endedAt")
    for ad in delivery.ads:
        _check_period(ad.starts_at, ad.ends_at, rule=AD_PERIOD, field="endsAt")


def _check_period(
    start: datetime, end: datetime | None, *, rule: BaseConstraint, field: str
) -> None:
    if end is not None and end <= start:
        _log_foreseen(Kind.RULE_BROKEN, constraint=rule.name)
        raise RejectedError(Reason.RULE_BROKEN, f"{field}: {rule.violation_error_message}")


def _log_foreseen(kind: Kind, *, constraint: str) -> None:
    logger.error("%s, refused before writing (it would break the constraint %s)", kind, constraint)


def listed(ids: Collection[UUID]) -> str:
    named = ", ".join(str(each) for each in sorted(ids)[:_MAX_NAMED_IDS])
    if (more := len(ids) - _MAX_NAMED_IDS) > 0:
        return _("%(ids)s and %(count)d more") % {"ids": named, "count": more}
    return named
