"""A proxy before the receiver, which spoils the next deliveries in the ways that it is told."""

import json
import random
import re
import socket
import time
from collections import deque
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread, Timer

NAMES_A_PLACEMENT = re.compile(rb'"(placement_id|portalPlacementId)"')


class Network(ThreadingHTTPServer):
    def __init__(self, *, receiver_port, faults, delay, on_fault, kill):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.receiver_port, self.delay = receiver_port, delay
        self.faults, self.on_fault, self.kill = faults, on_fault, kill
        self.armed = deque()
        self.down = False
        self.kept, self.hollow_until = (200, b'{"results": []}'), 0
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def next_fault(self):
        with suppress(IndexError):
            return self.armed.popleft()


class Exchange(BaseHTTPRequestHandler):
    """Each fault returns a status and a body, or None to hang up."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.down:
            answer = None
        elif self.body and time.monotonic() < self.server.hollow_until:
            answer = self.hollow_answer()
        elif NAMES_A_PLACEMENT.search(self.body) and (fault := self.server.next_fault()):
            self.server.on_fault(fault)
            answer = self.server.faults[fault](self)
        else:
            answer = self.forward()
        if answer is None:
            self.close_connection = True
            return
        self.send_response(answer[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(answer[1]))
        self.end_headers()
        self.wfile.write(answer[1])

    do_GET = do_POST  # noqa: N815

    def handle(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError):  # The worker was killed.
            super().handle()

    def forward(self, *, cut_at=None):
        receiver = HTTPConnection("127.0.0.1", self.server.receiver_port, timeout=30)
        try:
            receiver.request(self.command, self.path, self.body[:cut_at], dict(self.headers))
            if cut_at:
                receiver.sock.shutdown(socket.SHUT_WR)
            answer = receiver.getresponse()
            return answer.status, answer.read()
        except (OSError, HTTPException):
            return None
        finally:
            receiver.close()

    def drop_answer(self):
        self.forward()

    def delay_request(self):
        time.sleep(self.server.delay)
        return self.forward()

    def delay_answer(self):
        answer = self.forward()
        time.sleep(self.server.delay)
        return answer

    def repeat_request(self):
        Timer(self.server.delay, self.forward).start()
        return self.forward()

    def repeat_answer(self):
        """An earlier batch's answer stands in, and nothing arrives."""
        return self.server.kept

    def swallow(self):
        """A well-formed 200, and nothing arrives.

        It lasts a second, since a single request is often the retry of one that did arrive.
        """
        self.server.hollow_until = time.monotonic() + 1
        return self.hollow_answer()

    def hollow_answer(self):
        said = {"batch_id": json.loads(self.body)["batch_id"], "results": []}
        return 200, json.dumps(said).encode()

    def cut_answer(self):
        answer = self.forward()
        return answer and (answer[0], answer[1][: len(answer[1]) // 2])

    def garble_results(self):
        answer = self.forward()
        if not answer or answer[0] != 200:
            return answer
        self.server.kept = answer
        said = json.loads(answer[1])
        spoils = [{"status": "ok"}, {"revision": 0}, {"item_id": "0"}, {"ads": 99}, {}]
        said["results"] = [each | spoils[n % 5] for n, each in enumerate(said["results"])]
        return 200, json.dumps(said).encode()

    def kill_sender(self):
        self.forward()
        self.server.kill()

    def kill_receiver(self):
        Timer(random.uniform(0, 0.05), self.server.kill).start()
        return self.forward()

    def cut_request(self):
        return self.forward(cut_at=len(self.body) // 2)

    def log_message(self, *arguments):
        pass


FAULTS = {
    "request dropped": lambda exchange: None,
    "request delayed past its lease": Exchange.delay_request,
    "request repeated late": Exchange.repeat_request,
    "answer dropped": Exchange.drop_answer,
    "answer delayed past its lease": Exchange.delay_answer,
    "answer of another batch": Exchange.repeat_answer,
    "answer of 200 with nothing stored": Exchange.swallow,
    "answer cut short": Exchange.cut_answer,
    "answer with garbled results": Exchange.garble_results,
    "answer of HTML with 200": lambda exchange: (200, b"<h1>Under maintenance</h1>"),
    "answer of 502": lambda exchange: (502, b"Bad Gateway"),
    "kill -9 of all workers mid-send": Exchange.kill_sender,
}
