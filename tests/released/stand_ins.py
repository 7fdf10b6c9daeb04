"""Stripe, mail and Slack on loopback. Only this file here imports the other tests' helpers."""

import json
from contextlib import contextmanager

from tests.helpers.slack import slack_webhook
from tests.helpers.smtp import SmtpServer, body_of, pdf_of
from tests.helpers.stripe_stand_in import StripeStandIn

__all__ = ["SmtpServer", "StripeStandIn", "body_of", "pdf_of", "slack_webhook"]

STRIPE_TABLES = ("sessions", "charges", "refunds", "disputes", "balance_transactions", "events")


@contextmanager
def stripe_as_at(release):
    """Holding what it held when the release's backup was made."""
    with StripeStandIn() as stripe:
        for table, rows in json.loads(release.read("stripe.json")).items():
            getattr(stripe, table).update(rows)
        yield stripe
