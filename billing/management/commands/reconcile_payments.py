from billing.findings import SUBJECT
from delivery.reconciliation.command import ReconcileCommand


class Command(ReconcileCommand):
    help = "Compare Stripe's balance with the books, and look for loose ends in them."
    subject = SUBJECT
