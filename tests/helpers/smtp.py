"""A real SMTP server on loopback, which can go down, come back and refuse."""

import asyncio
import logging
import socket
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from portal.project.environment import mail_server

logging.getLogger("mail.log").setLevel(logging.ERROR)


class SmtpServer:
    """Use as a context manager. `url` is an EMAIL_URL, and `messages` is what it accepted."""

    def __init__(self, **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.messages, self.raw = [], []
        # While it is "hangs" or "drips", no sender gets a whole answer.
        self.stall = None
        self.refused = {}
        # Set one to an answer, such as "451 Try later", to give it at that step.
        self.sender_answer = self.data_answer = None
        # The step at which to hang up without a word: "DATA" (having kept the mail) or "QUIT".
        self.hang_up_at = None
        self._options = options
        self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        if not self._controller:
            self._controller = Controller(
                self,
                hostname="127.0.0.1",
                port=self.port,
                server_hostname="mail.example.com",
                ready_timeout=30,
                **self._options,
            )
            self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def refuse(self, address, answer="550 5.1.1 No such user"):
        self.refused[address] = answer

    def with_subject(self, word):
        return [message for message in self.messages if word in message["Subject"]]

    async def handle_MAIL(self, server, session, envelope, address, options):  # noqa: N802
        while self.stall:
            if self.stall == "drips":
                await server.push("250-Still thinking")
            await asyncio.sleep(0.2)
        if not self.sender_answer:
            envelope.mail_from = address
        return self.sender_answer or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address not in self.refused:
            envelope.rcpt_tos.append(address)
        return self.refused.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if not self.data_answer:
            self.raw.append(envelope.content)
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.hang_up_at == "DATA":
            server.transport.abort()
        return self.data_answer or "250 OK"

    async def handle_QUIT(self, server, session, envelope):  # noqa: N802
        if self.hang_up_at == "QUIT":
            server.transport.abort()
        return "221 Bye"


def body_of(message):
    return message.get_body(("plain",)).get_content()


def pdf_of(message):
    (attachment,) = message.iter_attachments()
    assert attachment.get_content_type() == "application/pdf"
    return attachment.get_content()


@pytest.fixture
def smtp(settings):
    with SmtpServer() as server:
        settings.MAIL_SERVER = mail_server(server.url)
        yield server
