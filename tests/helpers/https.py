"""https on loopback, with a certificate that lasts one run and that only the tests trust."""

import select
import socket
import ssl
import sys
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_FOLDER = TemporaryDirectory(prefix="keiji-certificate-")


@cache
def certificate():
    """The file, with its key. A real process trusts it as SSL_CERT_FILE."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Keiji's tests")])
    # Tests move the clock.
    first, last = datetime(2020, 1, 1, tzinfo=UTC), datetime(2049, 1, 1, tzinfo=UTC)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, first, last)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, Path(_FOLDER.name) / "loopback.pem"
    path.write_bytes(
        signed.public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    if outside := sys.modules.get("portal.outside"):
        outside._trusted_roots().load_verify_locations(path)
    return path


def client_context():
    return ssl.create_default_context(cafile=certificate())


class _Relay(BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(self.server.behind) as inner,
        ):
            other = {outer: inner, inner: outer}
            while True:
                for ready in [outer] if outer.pending() else select.select(other, [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)


class Front(ThreadingTCPServer):
    """Ends TLS and passes the bytes on, as a proxy does. It can start before what it serves."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(certificate())
        self.url = f"https://127.0.0.1:{self.server_address[1]}"

    def lead_to(self, url):
        self.behind = ("127.0.0.1", urlsplit(url).port)


@contextmanager
def https_front(url=None):
    with Front() as front:
        if url:
            front.lead_to(url)
        Thread(target=front.serve_forever, args=[0.01]).start()
        try:
            yield front
        finally:
            front.shutdown()
