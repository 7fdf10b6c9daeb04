"""How documents and their mail write parties, days and amounts. Advertisers read Japanese."""

from collections.abc import Sequence
from datetime import date
from typing import NotRequired, TypedDict

from billing.models import Issuer
from billing.models.documents import DocumentKind
from portal.models import Advertiser

TITLES: dict[str, str] = {
    DocumentKind.INVOICE: "請求書",
    DocumentKind.CREDIT_NOTE: "返還請求書",
    DocumentKind.RECEIPT: "領収書",
}


def yen(amount: int) -> str:
    return f"{'-' if amount < 0 else ''}¥{abs(amount):,}"


def day(when: date) -> str:
    return f"{when.year}年{when.month}月{when.day}日"


def month(when: date) -> str:
    return f"{when.year}年{when.month}月"


def days_of_a_month(days: Sequence[date]) -> str:
    """4月13・14・15日"""
    return f"{days[0].month}月{'・'.join(str(each.day) for each in sorted(set(days)))}日"


def addressee(name: str, contact: str) -> list[str]:
    """The contact may be a department or a person, and only the company's honorific suits both."""
    honoured = name if name.endswith(("御中", "様")) else f"{name} 御中"
    return [honoured, f"（ご担当：{contact}）"] if contact else [honoured]


class Party(TypedDict):
    name: str
    postal_code: str
    address: str
    email: str
    contact: NotRequired[str]
    phone: NotRequired[str]
    registration_number: NotRequired[str]
    bank_account: NotRequired[str]
    by_post: NotRequired[bool]
    # Each names a `Picture`.
    logo: NotRequired[str]
    seal: NotRequired[str]


def issuer_party(issuer: Issuer) -> Party:
    party = Party(
        name=issuer.name,
        postal_code=issuer.postal_code,
        address=issuer.address,
        email=issuer.email,
        phone=issuer.phone,
        registration_number=issuer.registration_number,
        bank_account=issuer.bank_account,
    )
    if issuer.logo_id:
        party["logo"] = issuer.logo_id
    if issuer.seal_id:
        party["seal"] = issuer.seal_id
    return party


def recipient_party(advertiser: Advertiser) -> Party:
    party = Party(
        name=advertiser.billing_name or advertiser.name,
        postal_code=advertiser.billing_postal_code,
        address=advertiser.billing_address,
        email=advertiser.billing_email,
        contact=advertiser.billing_contact,
    )
    if advertiser.by_post:
        party["by_post"] = True
    return party
