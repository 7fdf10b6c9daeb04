"""Stripe's API, Checkout page and webhooks, as a real HTTP server on loopback.

Outside pytest: `with StripeStandIn() as stripe`, give Keiji `stripe.env`, set `webhook_url`, and
call `deliver_all()` whenever events should arrive.
"""

import copy
import hmac
import json
import operator
import re
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from tests.helpers.stripe_account import Account, RefusedError, missing
from tests.helpers.stripe_types import unknown_to_the_sdk

KEY = "sk_test_sample"
WEBHOOK_SECRET = "whsec_sample"
WEBHOOK_PATH = "/billing/stripe/webhook"

# What `faults` may hold for a POST, besides an HTTP status.
LOSE_ANSWER = "carry it out, then hang up"
FAIL_AFTERWARDS = "carry it out, then answer 500"

_CHECKOUT_PAGE = """<!DOCTYPE html><meta charset="utf-8"><title>Stand-in Checkout</title>
<link rel="icon" href="data:,"><h1>¥{amount_total:,}</h1>
<form method="post"><button>Pay</button></form>"""


def signature(body, *, secret=WEBHOOK_SECRET, at=None):
    at = int(time.time() if at is None else at)
    return f"t={at},v1={hmac.new(secret.encode(), b'%d.%s' % (at, body), 'sha256').hexdigest()}"


class StripeStandIn(Account):
    def __init__(self):
        super().__init__()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Request)
        self._server.stripe = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "STRIPE_SECRET_KEY": KEY,
            "STRIPE_WEBHOOK_SECRETS": WEBHOOK_SECRET,
            "STRIPE_API_BASE": self.url,
        }
        self.webhook_url = None
        self.down = self.throttled = False
        self.faults = []  # One for each of the next POSTs.
        self.answers = {}  # By idempotency key. Clear it to let a day pass.
        self.requests = []
        self.page_size = 100  # Lower it to page a short list.
        self.spoil_page = lambda page, parameters: page

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def post(self, body, headers):
        return httpx.post(
            self.webhook_url, content=body, headers=headers, timeout=30, trust_env=False
        )

    def deliver(self, event):
        """Sign and send an event. Like Stripe, keep it for another try unless it gets a 2xx."""
        body = json.dumps(event, ensure_ascii=False, indent=2).encode()
        headers = {"Stripe-Signature": signature(body), "Content-Type": "application/json"}
        status = self.post(body, headers).status_code
        with self.lock:
            if 200 <= status < 300 and event in self.undelivered:
                self.undelivered.remove(event)
        return status

    def deliver_all(self):
        return [self.deliver(event) for event in list(self.undelivered)]

    def answer(self, method, path, parameters, *, key):
        """A status and a body, or None to hang up."""
        self.requests.append((method, path))
        if unknown := unknown_to_the_sdk(method, path, parameters):
            return 400, RefusedError(f"Received unknown parameter: {unknown[0]}").body
        if method == "GET" and self.throttled:
            return 429, RefusedError("Too many requests.", code="rate_limit").body
        if method == "GET":
            return self._carry_out(method, path, parameters)
        if key in self.answers:
            asked, answer = self.answers[key]
            if asked == (path, parameters):
                return answer
            return 400, RefusedError("The key had other parameters.", kind="idempotency_error").body
        fault = self.faults.pop(0) if self.faults else None
        failure = RefusedError("A sample failure.", kind="api_error").body
        answer = (
            (fault, failure) if type(fault) is int else self._carry_out(method, path, parameters)
        )
        if fault == FAIL_AFTERWARDS:
            answer = 500, failure
        if key and answer[0] != 429:
            self.answers[key] = (path, parameters), answer
        return None if fault == LOSE_ANSWER else answer

    def _carry_out(self, method, path, parameters):
        try:
            return 200, copy.deepcopy(self._route(method, path, parameters))
        except RefusedError as refusal:
            return refusal.status, refusal.body

    def _route(self, method, path, parameters):
        tables = {
            "sessions": self.sessions,
            "charges": self.charges,
            "refunds": self.refunds,
            "disputes": self.disputes,
            "balance_transactions": self.balance_transactions,
            "events": self.events,
        }
        match [method, *path.removeprefix("/v1/").removeprefix("checkout/").split("/")]:
            case ["POST", "sessions"]:
                return self.open_session(parameters, origin=self.url)
            case ["POST", "sessions", session_id, "expire"] if session_id in self.sessions:
                return self.expire(session_id)["data"]["object"]
            case ["POST", "refunds"]:
                payment, yen = parameters["payment_intent"], int(parameters["amount"])
                event = self.refund(payment, yen, metadata=parameters.get("metadata"))
                return event["data"]["object"]
            case ["GET", "events"] if parameters.get("delivery_success") == "false":
                types = parameters["types"].values()
                waiting = {each["id"]: each for each in self.undelivered if each["type"] in types}
                return _page(waiting, parameters, most=self.page_size) | {"url": path}
            case ["GET", name] if name in tables:
                page = _page(tables[name], parameters, most=self.page_size) | {"url": path}
                if "data.source" in parameters.get("expand", {}).values():
                    sources = self.charges | self.refunds | self.disputes | self.payouts
                    page["data"] = [
                        row | {"source": sources.get(row["source"])} for row in page["data"]
                    ]
                return self.spoil_page(page, parameters)
            case ["GET", name, stripe_id] if stripe_id in tables.get(name, ()):
                return tables[name][stripe_id]
        raise missing(path)


def _page(table, parameters, *, most):
    """Newest first, as Stripe lists."""
    rows = list(reversed(table.values()))
    if after := parameters.get("starting_after"):
        if after not in table:
            raise missing(after, status=400)
        rows = rows[rows.index(table[after]) + 1 :]
    for name in parameters.keys() & {"payment_intent", "source", "status", "type"}:
        rows = [row for row in rows if row.get(name) == parameters[name]]
    for bound, moment in parameters.get("created", {}).items():
        within = getattr(operator, bound.replace("te", "e"))
        rows = [row for row in rows if within(row["created"], int(moment))]
    limit = int(parameters.get("limit", 10))
    if not 1 <= limit <= 100:
        raise RefusedError("limit must be from 1 to 100.")
    limit = min(limit, most)
    return {"object": "list", "data": rows[:limit], "has_more": len(rows) > limit}


def _nested(form):
    """`a[b][0]=c` becomes {"a": {"b": {"0": "c"}}}."""
    parameters = {}
    for name, value in parse_qsl(form):
        *outer, last = re.findall(r"[^\[\]]+", name)
        place = parameters
        for part in outer:
            place = place.setdefault(part, {})
        place[last] = value
    return parameters


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond(urlsplit(self.path).query)

    def do_POST(self):
        self.respond(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())

    def respond(self, form):
        stripe, path = self.server.stripe, urlsplit(self.path).path
        if stripe.down:
            return
        if path.startswith("/pay/"):
            self.checkout(stripe, path.removeprefix("/pay/"))
        elif self.headers["Authorization"] != f"Bearer {KEY}":
            given = self.headers["Authorization"].removeprefix("Bearer ")
            self.reply(401, json.dumps(RefusedError(f"Invalid API Key provided: {given}").body))
        else:
            key = self.headers["Idempotency-Key"]
            with stripe.lock:
                answer = stripe.answer(self.command, path, _nested(form), key=key)
            if answer:
                self.reply(answer[0], json.dumps(answer[1]))

    def checkout(self, stripe, session_id):
        session = stripe.sessions.get(session_id)
        if not session or session["status"] != "open":
            self.reply(410, "This session is over.", kind="text/plain")
        elif self.command == "GET":
            self.reply(200, _CHECKOUT_PAGE.format(**session), kind="text/html")
        else:
            with stripe.lock:
                event = stripe.pay(session_id)
            if stripe.webhook_url:
                with suppress(httpx.TransportError):  # It stays undelivered.
                    stripe.deliver(event)
            back = session["success_url"].replace("{CHECKOUT_SESSION_ID}", session_id)
            self.reply(303, "", Location=back)

    def reply(self, status, text, *, kind="application/json", **headers):
        body = text.encode()
        headers |= {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stripe(settings):
    """Events go through Django's test client, unless the test sets `webhook_url`."""
    from django.test import Client  # noqa: PLC0415 - the stand-in itself needs no Django

    def post(body, headers):
        if server.webhook_url:
            return StripeStandIn.post(server, body, headers)
        client = Client(enforce_csrf_checks=True, raise_request_exception=False)
        return client.generic("POST", WEBHOOK_PATH, body, "application/json", headers=headers)

    with StripeStandIn() as server:
        server.post = post
        settings.STRIPE_SECRET_KEY = KEY
        settings.STRIPE_WEBHOOK_SECRETS = [WEBHOOK_SECRET]
        settings.STRIPE_API_BASE = server.url
        yield server
