from billing.models.charges import Charge
from billing.models.disputes import Dispute, DisputeMovement
from billing.models.documents import Document, DocumentFile, Line
from billing.models.invoices import BilledMonth, CreditNote, Invoice
from billing.models.issuer import Issuer, Picture
from billing.models.mending import Adjustment, Withdrawal
from billing.models.payments import Account, Allocation, Payment, Receipt, Refund
from billing.models.post import Letter
from billing.models.proposals import CreditProposal, DarkDay, MissedDay, Outage
from billing.models.stripe import CheckoutSession, StripeEvent

__all__ = [
    "Account",
    "Adjustment",
    "Allocation",
    "BilledMonth",
    "Charge",
    "CheckoutSession",
    "CreditNote",
    "CreditProposal",
    "DarkDay",
    "Dispute",
    "DisputeMovement",
    "Document",
    "DocumentFile",
    "Invoice",
    "Issuer",
    "Letter",
    "Line",
    "MissedDay",
    "Outage",
    "Payment",
    "Picture",
    "Receipt",
    "Refund",
    "StripeEvent",
    "Withdrawal",
]
