"""The copy of each party that a document keeps."""

from typing import NotRequired, TypedDict

from billing.models import Issuer
from portal.models import Advertiser


class Party(TypedDict):
    name: str
    postal_code: str
    address: str
    email: str
    contact: NotRequired[str]
    phone: NotRequired[str]
    registration_number: NotRequired[str]
    bank_account: NotRequired[str]


def issuer_party(issuer: Issuer) -> Party:
    return Party(
        name=issuer.name,
        postal_code=issuer.postal_code,
        address=issuer.address,
        email=issuer.email,
        phone=issuer.phone,
        registration_number=issuer.registration_number,
        bank_account=issuer.bank_account,
    )


def recipient_party(advertiser: Advertiser) -> Party:
    return Party(
        name=advertiser.billing_name or advertiser.name,
        postal_code=advertiser.billing_postal_code,
        address=advertiser.billing_address,
        email=advertiser.billing_email,
        contact=advertiser.billing_contact,
    )
