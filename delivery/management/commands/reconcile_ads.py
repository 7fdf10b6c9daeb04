from delivery.reconciliation.command import ReconcileCommand


class Command(ReconcileCommand):
    help = "Compare what is booked, what the outbox recorded and what the receiver holds."
    subject = "ads"
