"""Slack's incoming webhook, on loopback."""

import json
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

SLACK_SECRET = "sample-webhook-secret"


class SlackRequest(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.drips:
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
                while self.server.drips:
                    self.wfile.write(b".")
                    time.sleep(0.2)
            return
        status, body = self.server.answer or ((200, "ok") if message else (400, "no_text"))
        if (status, body) == (200, "ok"):
            self.server.texts.append(message["text"])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def slack_webhook():
    """Set `answer` to a status and a body to break it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SlackRequest) as server:
        server.texts, server.answer, server.drips = [], None, False
        server.url = f"http://127.0.0.1:{server.server_port}/T/B/{SLACK_SECRET}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def slack(settings):
    with slack_webhook() as server:
        settings.SLACK_WEBHOOK_URL = server.url
        yield server
