"""A signage partner on loopback. It is the real receiver, behind a script that can misbehave."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest
from django.db import connection

from delivery.receiver import api

KEY = "sample-partner-key-0123456789"


@dataclass
class Reply:
    status: int
    body: bytes | dict = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)


def receive(batch):
    """What the real receiver answers to a batch."""
    return json.loads(api.answer("POST", "deliveries", content=json.dumps(batch).encode()))


def answer_with(batch, results):
    return {"batch_id": batch["batch_id"], "results": results}


def rejected(item, reason, *, retryable, detail="A sample refusal."):
    return {
        "item_id": item["item_id"],
        "status": "rejected",
        "reason": reason,
        "retryable": retryable,
        "detail": detail,
    }


def rejecting(refusal):
    """A script that rejects the items for which `refusal(item)` gives a result."""

    def script(batch):
        refusals = [(item, refusal(item)) for item in batch["items"]]
        answer = receive(batch | {"items": [item for item, result in refusals if not result]})
        answer["results"] += [result for _item, result in refusals if result]
        return answer

    return script


class Partner(ThreadingHTTPServer):
    """`script(batch)` answers deliveries, with a dict or a Reply. `other` answers the rest."""

    daemon_threads = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"SIGNAGE_URL": self.url, "SIGNAGE_KEY": KEY}
        self.batches = []
        self.behave()

    def behave(self):
        self.script = receive
        self.other = lambda method, name, content: json.loads(
            api.answer(method, name, content=content)
        )

    @property
    def items(self):
        return [item for batch in self.batches for item in batch["items"]]


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond(urlsplit(self.path).query.encode())

    def do_POST(self):
        self.respond(self.rfile.read(int(self.headers["Content-Length"])))

    def respond(self, content):
        try:
            reply = self.decide(urlsplit(self.path).path.rpartition("/api/partner/")[2], content)
        finally:
            connection.close()
        reply = reply if isinstance(reply, Reply) else Reply(200, reply)
        if reply is HANG_UP:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):  # Some tests kill the caller first.
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def decide(self, name, content):
        if name != "deliveries":
            return self.server.other(self.command, name, content)
        batch = json.loads(content)
        self.server.batches.append(batch)
        return self.server.script(batch)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def partner(settings, transactional_db):
    with Partner() as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        settings.SIGNAGE_URL, settings.SIGNAGE_KEY = server.url, KEY
        yield server
        server.shutdown()
