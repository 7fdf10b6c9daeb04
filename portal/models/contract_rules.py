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
            "The creative of placement %(subject)s must belong to its contract's advertiser."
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
