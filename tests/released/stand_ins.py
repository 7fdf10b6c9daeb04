"""Stripe, mail and Slack on loopback. Only this file here imports the other tests' helpers."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from tests.smtp import SmtpServer, body_of, pdf_of
from tests.stripe_stand_in import StripeStandIn

__all__ = ["SmtpServer", "StripeStandIn", "body_of", "pdf_of"]

STRIPE_TABLES = ("sessions", "charges", "refunds", "disputes", "balance_transactions", "events")


@contextmanager
def stripe_as_at(release):
    """Holding what it held when the release's backup was made."""
    with StripeStandIn() as stripe:
        for table, rows in json.loads(release.read("stripe.json")).items():
            getattr(stripe, table).update(rows)
        yield stripe


class SlackRequest(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.texts.append(message["text"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")


@contextmanager
def slack_webhook():
    with HTTPServer(("127.0.0.1", 0), SlackRequest) as slack:
        slack.texts = []
        slack.url = f"http://127.0.0.1:{slack.server_port}/sample"
        Thread(target=slack.serve_forever, args=[0.01]).start()
        try:
            yield slack
        finally:
            slack.shutdown()
