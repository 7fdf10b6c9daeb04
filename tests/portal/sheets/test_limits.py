"""Input past a limit is refused while the process may grow by only so much."""

import io
import resource
import zipfile
from contextlib import contextmanager

import psutil
import pytest
from django.test import Client

from portal.sheets import files
from portal.sheets.files import MEGABYTE
from tests.helpers.sample_sheets import load
from tests.helpers.screens import add_screen
from tests.helpers.stripe_stand_in import WEBHOOK_PATH, signature
from tests.helpers.wire import KEY, register

pytestmark = pytest.mark.django_db


@contextmanager
def memory_cap(megabytes):
    before = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + megabytes * MEGABYTE
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


class Endless(io.RawIOBase):
    def readinto(self, buffer):
        return len(buffer)


@pytest.fixture
def paths(settings):
    settings.PARTNER_API_KEYS = [KEY]
    plays = f"/screen/{add_screen(register(1)[0]).token}/plays"
    return ["/api/partner/deliveries", "/api/partner/schools", plays, WEBHOOK_PATH]


def test_the_cap_holds():
    with memory_cap(64), pytest.raises(MemoryError):
        bytearray(512 * MEGABYTE)


def test_a_body_of_ten_gigabytes_is_refused(paths):
    request = {"wsgi.input": Endless(), "CONTENT_LENGTH": str(10 * 1024 * MEGABYTE)}
    client = Client(headers={"X-Partner-Key": KEY})
    with memory_cap(64):
        answers = [client.post(path, b"{}", "application/json", **request) for path in paths]
    assert {answer.status_code for answer in answers} == {413}


@pytest.mark.parametrize(
    "body", [b"[" * 500_000, b'{"a":' * 100_000, b'{"a":%s}' % (b"9" * 500_000)], ids=len
)
def test_deep_nesting_and_endless_numbers_are_refused(paths, stripe, body):
    client = Client(headers={"X-Partner-Key": KEY, "Stripe-Signature": signature(body)})
    with memory_cap(64):
        answers = [client.post(path, body, "application/json") for path in paths]
    assert {answer.status_code for answer in answers} <= {400, 422}


def zip_bomb():
    content = io.BytesIO()
    with (
        zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(files.MAX_UNPACKED_BYTES // MEGABYTE + 1):
            part.write(bytes(MEGABYTE))
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "refusal"),
    [
        (lambda: bytes(files.MAX_BYTES + 1), "larger than"),
        (zip_bomb, "unpacks to more than"),
        (lambda: b"a\n" * (files.MAX_ROWS * 10), "rows"),
        (lambda: b"," * files.MAX_BYTES, "cells"),
        (lambda: b"\n" * files.MAX_BYTES, "cells"),
    ],
    ids=["bytes", "unpacked bytes", "rows", "one row of cells", "empty rows"],
)
def test_a_sheet_past_a_limit_is_refused(make, refusal):
    content = make()
    with memory_cap(256):
        (error,) = load(content).errors
    assert refusal in str(error)
