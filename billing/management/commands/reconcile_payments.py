from billing.findings import SUBJECT
from delivery.reconciliation.command import ReconcileCommand


class Command(ReconcileCommand):
    help = "Compare Stripe's balance with the books, and look for what is unfinished in them."
    subject = SUBJECT
