"""Fails any test in which Keiji's code connects to a server with no deadline."""

import sys
from pathlib import Path

import pytest

from portal.outside import has_deadline

ROOT = Path(__file__).resolve().parents[2]
KEIJI = tuple(f"{ROOT / package}/" for package in ("portal", "delivery", "billing"))
TESTS = f"{ROOT / 'tests'}/"

_unbounded = []


def _on_event(event, arguments):
    if event != "socket.connect" or not isinstance(arguments[1], tuple) or has_deadline():
        return
    frame = sys._getframe(1)
    while frame and not frame.f_code.co_filename.startswith((*KEIJI, TESTS)):
        frame = frame.f_back
    if frame and frame.f_code.co_filename.startswith(KEIJI):
        _unbounded.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")


sys.addaudithook(_on_event)


@pytest.fixture(autouse=True)
def calls_without_deadline():
    _unbounded.clear()
    yield _unbounded
    assert not _unbounded, "Connect inside portal.outside.deadline()."
