"""Servers on loopback that never finish answering, and a bucket that does."""

import re
import socket
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Event, Thread

from portal.project.environment import media_storage

HTTP = b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"
SMTP = b"220-"


@contextmanager
def serving(server):
    with server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        server.port = server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def never_finishing(start=b"", *, drip=True):
    """It sends `start`, and then a byte now and then or nothing. `called` is set by a caller."""
    over = Event()

    class Caller(BaseRequestHandler):
        def handle(self):
            self.server.called.set()
            with suppress(OSError):
                self.request.sendall(start)
                while not over.wait(0.05):
                    self.request.sendall(b" " * drip)
                self.request.shutdown(socket.SHUT_RDWR)

    with serving(ThreadingTCPServer(("127.0.0.1", 0), Caller)) as server:
        server.called, server.hang_up = Event(), over.set
        try:
            yield server
        finally:
            over.set()


def store_files_at(url, settings):
    bucket = media_storage(f"s3://sample:sample@media?endpoint_url={url}&region_name=sample")
    settings.STORAGES = settings.STORAGES | {"default": bucket}


class _BucketRequest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        self.server.files[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(200, b"")

    def do_GET(self):
        content = self.server.files.get(self.path)
        if content is None:
            self.reply(404, b"")
        elif part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            self.reply(206, content[int(part[1]) : int(part[2]) + 1])
        else:
            self.reply(200, content)

    do_HEAD = do_GET  # noqa: N815

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("Connection", self.headers.get("Connection", "keep-alive"))
        self.end_headers()
        if self.command == "GET":
            self.server.bytes_sent += len(body)
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def bucket(settings):
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), _BucketRequest)) as server:
        server.files, server.bytes_sent = {}, 0
        store_files_at(server.url, settings)
        yield server
