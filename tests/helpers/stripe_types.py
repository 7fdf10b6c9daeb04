"""Checks a request's parameters against the types in Stripe's own SDK."""

from functools import cache
from importlib import import_module
from typing import Literal, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

_TYPES = {
    ("POST", "checkout/sessions"): "checkout.SessionCreateParams",
    ("GET", "checkout/sessions"): "checkout.SessionListParams",
    ("POST", "refunds"): "RefundCreateParams",
    ("GET", "refunds"): "RefundListParams",
    ("GET", "charges"): "ChargeListParams",
    ("GET", "events"): "EventListParams",
    ("GET", "balance_transactions"): "BalanceTransactionListParams",
}


def unknown_to_the_sdk(method, path, parameters):
    """Each name that the SDK lacks, and each value outside its choices. Other calls take none."""
    if not (name := _TYPES.get((method, path.removeprefix("/v1/")))):
        return list(parameters)
    module, _dot, name = f"stripe.params.{name}".rpartition(".")
    return list(_faults(parameters, getattr(import_module(module), name), ""))


@cache
def _fields(kind):
    # The SDK imports these only for type checkers.
    return get_type_hints(kind, localns={"StripeContext": object, "Mapping": dict})


def _faults(value, kind, where):
    if is_typeddict(kind):
        for name, inner in value.items() if isinstance(value, dict) else ():
            if name in _fields(kind):
                yield from _faults(inner, _fields(kind)[name], f"{where}[{name}]")
            else:
                yield f"{where}[{name}]"
    elif get_origin(kind) is Literal:
        yield from () if value in get_args(kind) else [f"{where}={value}"]
    elif get_origin(kind) is list:
        for inner in value.values():
            yield from _faults(inner, get_args(kind)[0], where)
    elif get_origin(kind) is not dict and (choices := get_args(kind)):
        fitting = (
            [each for each in choices if is_typeddict(each)] if isinstance(value, dict) else []
        )
        yield from min((list(_faults(value, each, where)) for each in fitting or choices), key=len)
