from billing.models.bank import BankLayout, BankStatement, Deposit, PayerName
from billing.models.books import AccountNames, ClosedMonth
from billing.models.charges import Charge
from billing.models.disputes import Dispute, DisputeMovement
from billing.models.documents import Document, DocumentFile, Line
from billing.models.invoices import BilledMonth, CreditNote, Invoice, OpeningBalance
from billing.models.issuer import Issuer, Picture
from billing.models.mending import Adjustment, Withdrawal
from billing.models.payments import Account, Allocation, Payment, Receipt, Refund
from billing.models.post import Letter
from billing.models.proposals import CreditProposal, DarkDay, MissedDay, Outage
from billing.models.quotes import Quote, QuoteFile
from billing.models.stripe import CheckoutSession, StripeEvent, StripeMovement

__all__ = [
    "Account",
    "AccountNames",
    "Adjustment",
    "Allocation",
    "BankLayout",
    "BankStatement",
    "BilledMonth",
    "Charge",
    "CheckoutSession",
    "ClosedMonth",
    "CreditNote",
    "CreditProposal",
    "DarkDay",
    "Deposit",
    "Dispute",
    "DisputeMovement",
    "Document",
    "DocumentFile",
    "Invoice",
    "Issuer",
    "Letter",
    "Line",
    "MissedDay",
    "OpeningBalance",
    "Outage",
    "PayerName",
    "Payment",
    "Picture",
    "Quote",
    "QuoteFile",
    "Receipt",
    "Refund",
    "StripeEvent",
    "StripeMovement",
    "Withdrawal",
]
