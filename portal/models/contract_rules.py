"""What must hold between a contract and its fees and placements, checked at commit."""

from typing import Any

import pgtrigger
from django.utils.translation import gettext_lazy as _

from portal.db.rules import Rule


def fee_from_first_day(*, scope: str, **trigger: Any) -> Rule:
    return Rule(
        name="contract_has_fee",
        message=_(
            "Contract %(subject)s needs a fee that starts on or before its first day, or a total "
            "price. For a house ad, enter ¥0."
        ),
        offender=f"""
            SELECT code FROM portal_contract contract
            WHERE {scope} AND status <> 'draft' AND total_yen IS NULL AND NOT EXISTS (
                SELECT FROM portal_fee fee
                WHERE fee.contract_id = contract.id AND fee.starts_on <= contract.starts_on
            )
        """,  # noqa: S608
        timing=pgtrigger.Deferred,
        **trigger,
    )


def placement_inside_contract(*, scope: str, **trigger: Any) -> Rule:
    return Rule(
        name="placement_inside_contract",
        message=_("The period of placement %(subject)s must lie inside its contract's period."),
        offender=f"""
            SELECT placement.code FROM portal_placement placement
            JOIN portal_contract contract ON contract.id = placement.contract_id
            WHERE {scope} AND placement.status <> 'cancelled' AND (
                placement.starts_on < contract.starts_on
                OR COALESCE(placement.ends_on, 'infinity') > COALESCE(contract.ends_on, 'infinity')
            )
        """,  # noqa: S608
        timing=pgtrigger.Deferred,
        **trigger,
    )


def creative_of_same_advertiser(*, scope: str, **trigger: Any) -> Rule:
    return Rule(
        name="creative_of_same_advertiser",
        message=_(
            "The creative of placement %(subject)s must belong to its contract's advertiser. To "
            "correct a contract's advertiser, first empty the creative on its placements and "
            "cancel their planned swaps. Then change the advertiser, and choose one of its "
            "creatives."
        ),
        offender=f"""
            SELECT placement.code FROM portal_placement placement
            JOIN portal_contract contract ON contract.id = placement.contract_id
            JOIN portal_creative creative ON creative.id = placement.creative_id
            WHERE {scope} AND creative.advertiser_id <> contract.advertiser_id
        """,  # noqa: S608
        timing=pgtrigger.Deferred,
        **trigger,
    )


def ends_before_renewal() -> Rule:
    """Only lengthening and activating are checked, so an overlap from before can be mended.

    A draft whose placements have all been given up is in nobody's way.
    """
    return Rule(
        name="contract_ends_before_renewal",
        message=_(
            "A contract and its renewal (%(subject)s) would overlap, and those days would be "
            "billed twice. To extend the contract, first make its renewal start later."
        ),
        offender="""
            SELECT earlier.code || ' → ' || later.code FROM portal_contract earlier
            JOIN portal_contract later ON later.renews_id = earlier.id
            WHERE (earlier.id = NEW.id OR later.id = NEW.id)
            AND COALESCE(earlier.ends_on, 'infinity') >= later.starts_on
            AND NOT (later.status = 'draft' AND COALESCE((
                SELECT bool_and(status = 'cancelled') FROM portal_placement
                WHERE contract_id = later.id
            ), false))
        """,
        operation=pgtrigger.Update,
        condition=pgtrigger.Condition(
            "NEW.starts_on < OLD.starts_on OR OLD.status = 'draft' AND NEW.status = 'active'"
            " OR COALESCE(NEW.ends_on, 'infinity') > COALESCE(OLD.ends_on, 'infinity')"
        ),
        timing=pgtrigger.Deferred,
    )
