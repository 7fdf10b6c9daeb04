"""The comparison of names can fail, and fails only where a caller would."""

import enum
import sys
from dataclasses import dataclass
from types import ModuleType

import pytest

from tests.released.names import broken_calls, broken_names, read_signature


def compare(old, new):
    return broken_calls(read_signature(old), read_signature(new))


def test_a_signature_may_take_more():
    changes = [
        ("(a, *, b=1)", "(a, *, b=1)"),
        ("(a)", "(a, b=1, *, c=2)"),
        ("(a, b)", "(a, b=1)"),
        ("(*, a, b)", "(b, a)"),
        ("(a, /)", "(renamed)"),
        ("(a=...)", "(a=None)"),
        ("(a, *, b=1)", "(*args, **kwargs)"),
        ("(a, *rest, **more)", "(a, *args, b=1, **kwargs)"),
    ]
    assert [change for change in changes if compare(*change)] == []


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("(a, b=1)", "(a)", "b cannot be passed as before"),
        ("(a)", "(renamed)", "a cannot be passed as before"),
        ("(a, b)", "(b, a)", "a cannot be passed as before"),
        ("(a)", "(*, a)", "a cannot be passed as before"),
        ("(a)", "(a, /)", "a cannot be passed as before"),
        ("(a)", "(**kwargs)", "a cannot be passed as before"),
        ("(a)", "(a, *, b)", "b is new and required"),
        ("(a=...)", "(a)", "a is now required"),
        ("(a=1)", "(a=2)", "a now defaults to 2"),
        ("(**more)", "()", "no longer takes **more"),
        ("(*rest)", "(a=1, *rest)", "a takes the first of *rest"),
    ],
)
def test_a_signature_that_breaks_a_call_is_refused(old, new, fault):
    assert fault in compare(old, new)


class State(enum.Enum):
    SENT = "done"


@dataclass
class Base:
    yen: int

    def __post_init__(self):
        self.tax = self.yen // 10

    def total(self, *, rounded=True):
        return self.yen + self.tax


class Bill(Base):
    pass


def test_every_broken_name_is_listed_and_moved_ones_are_not(monkeypatch):
    class Proxy(ModuleType):
        def __getattr__(self, name):
            return getattr(sys.modules[__name__], name)

    monkeypatch.setitem(sys.modules, "sample_proxy", Proxy("sample_proxy"))
    kept = ["Bill(yen)", "Bill.yen", "Bill.tax", "Bill.total(*, rounded=True)", "compare(old, new)"]
    lost = ["GONE", "Bill.fee", "Gone.total()", "Bill.total(rounded)", "State.SENT = 'sent'"]

    assert broken_names("sample_proxy", kept) == []
    faults = broken_names("sample_proxy", kept + lost)
    assert [fault.partition(":")[0] for fault in faults] == [f"sample_proxy.{n}" for n in lost]
    assert broken_names("sample_gone", []) == ["sample_gone: No module named 'sample_gone'"]
