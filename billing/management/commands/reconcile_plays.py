from billing.plays.underdelivery.findings import SUBJECT
from delivery.reconciliation.command import ReconcileCommand


class Command(ReconcileCommand):
    help = "Compare what was sold with what the screens played, and propose credits."
    subject = SUBJECT
