"""The one module that uses Stripe's SDK.

The SDK is imported on first use, because it is slow to load and most commands never need it.
Every failure leaves as a RequestFailedError. Nothing is retried here: that is the outbox's job.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from billing.stripe import objects
from delivery.outbox.outcomes import RequestFailedError
from portal.outside import CONNECT_SECONDS, DeadlineError, deadline

if TYPE_CHECKING:
    from stripe import RequestsClient, StripeClient, StripeError

# For each request, from connecting to its last byte.
TIMEOUT_SECONDS = 15
SIGNATURE_SECONDS = 300
PAGE_SIZE = 100
REFUSED = "stripe_refused"

M = TypeVar("M", bound=BaseModel)


class NoSuchObjectError(RequestFailedError):
    """Stripe knows no such id under this key."""


def is_signed(body: bytes, header: str) -> bool:
    """Whether one of our secrets signed these bytes lately.

    The SDK's own message is dropped, since it may quote part of a secret.
    """
    import stripe

    for secret in settings.STRIPE_WEBHOOK_SECRETS:
        # The other two are a signature that is not ASCII, and a body that is not UTF-8.
        with suppress(stripe.SignatureVerificationError, TypeError, UnicodeError):
            stripe.WebhookSignature.verify_header(body, header, secret, SIGNATURE_SECONDS)
            return True
    return False


def create_session(
    *,
    invoice_id: str,
    title: str,
    yen: int,
    success_url: str,
    cancel_url: str,
    expires_at: datetime,
) -> objects.Session:
    """No `receipt_email` is given, or Stripe would send a receipt beside ours."""
    metadata = {objects.INVOICE_KEY: invoice_id, objects.AMOUNT_KEY: str(yen)}
    with _stripe() as client:
        session = client.v1.checkout.sessions.create(
            {
                "mode": "payment",
                "locale": "ja",
                "allowed_payment_method_types": ["card"],
                # Where it is on by default, Stripe would refuse the session or become the seller.
                "managed_payments": {"enabled": False},
                "line_items": [
                    {
                        "quantity": 1,
                        "price_data": {
                            "currency": "jpy",
                            "unit_amount": yen,
                            "product_data": {"name": title},
                        },
                    }
                ],
                "client_reference_id": invoice_id,
                "metadata": metadata,
                "payment_intent_data": {"metadata": metadata, "description": title},
                "success_url": success_url,
                "cancel_url": cancel_url,
                "expires_at": int(expires_at.timestamp()),
            },
            # A new key each time: a session whose answer was lost has an address that no one
            # knows, so it is harmless, while a reused key would replay a failure for a day.
            {"idempotency_key": f"keiji-checkout-{uuid4()}"},
        )
        return objects.Session.model_validate(session.to_dict())


def fetch_session(stripe_id: str) -> objects.Session:
    with _stripe() as client:
        session = client.v1.checkout.sessions.retrieve(stripe_id)
        return objects.Session.model_validate(session.to_dict())


def expire_session(stripe_id: str) -> None:
    """Stripe refuses if the session is no longer open."""
    with _stripe() as client:
        client.v1.checkout.sessions.expire(stripe_id)


def create_refund(*, payment_intent: str, yen: int, refund_id: str, key: str) -> objects.Refund:
    with _stripe() as client:
        refund = client.v1.refunds.create(
            {
                "payment_intent": payment_intent,
                "amount": yen,
                "metadata": {objects.REFUND_KEY: refund_id},
            },
            {"idempotency_key": key},
        )
        return objects.Refund.model_validate(refund.to_dict())


def list_refunds(payment_intent: str) -> list[objects.Refund]:
    with _stripe() as client:
        return list(_all(objects.Refund, client.v1.refunds.list, payment_intent=payment_intent))


def list_sessions(payment_intent: str) -> list[objects.Session]:
    with _stripe() as client:
        sessions = client.v1.checkout.sessions.list
        return list(_all(objects.Session, sessions, payment_intent=payment_intent))


def list_charges(payment_intent: str) -> list[objects.ListedCharge]:
    with _stripe() as client:
        charges = client.v1.charges.list
        return list(_all(objects.ListedCharge, charges, payment_intent=payment_intent))


def fetch_dispute(stripe_id: str) -> objects.Dispute:
    with _stripe() as client:
        return objects.Dispute.model_validate(client.v1.disputes.retrieve(stripe_id).to_dict())


def undelivered_events(*, since: datetime, types: Sequence[str]) -> list[objects.Event]:
    """Those that have yet to reach one of the account's endpoints, which need not be ours."""
    wanted = {"delivery_success": False, "types": types, "created": {"gte": int(since.timestamp())}}
    with _stripe() as client:
        return list(_all(objects.Event, client.v1.events.list, **wanted))


def transactions_since(moment: datetime) -> Iterator[objects.ListedTransaction]:
    """Newest first, so those that are added during the read move no page."""
    return _transactions(created={"gte": int(moment.timestamp())})


def transactions_of(source: str) -> Iterator[objects.ListedTransaction]:
    return _transactions(source=source)


def _transactions(**filters: object) -> Iterator[objects.ListedTransaction]:
    with _stripe() as client:
        listing = client.v1.balance_transactions.list
        yield from _all(objects.ListedTransaction, listing, expand=["data.source"], **filters)


def _all(model: type[M], listing: Callable[..., Any], **filters: object) -> Iterator[M]:
    """The SDK's own paging stops quietly at an empty page, and follows a repeating one for ever."""
    seen: set[object] = set()
    cursor: dict[str, object] = {}
    while True:
        answer = listing({**filters, **cursor, "limit": PAGE_SIZE})
        page = objects.Page.model_validate(answer.to_dict())
        for row in page.data:
            read = model.model_validate(row)
            if row["id"] in seen:
                detail = _("Stripe listed %(id)s twice.") % {"id": row["id"]}
                raise RequestFailedError("unreadable_answer", detail)
            seen.add(row["id"])
            yield read
        if not page.has_more:
            return
        if not page.data:
            detail = _("Stripe gave an empty page, and said that there was more.")
            raise RequestFailedError("unreadable_answer", detail)
        cursor = {"starting_after": page.data[-1]["id"]}


def probe() -> None:
    """Raise unless Stripe answers and takes our key. Even a refusal shows that much."""
    try:
        with _stripe() as client:
            client.v1.refunds.list({"limit": 1})
    except RequestFailedError as failure:
        if not failure.permanent:
            raise


@contextmanager
def _stripe() -> Iterator["StripeClient"]:
    import stripe

    stripe.enable_telemetry = False
    try:
        yield stripe.StripeClient(
            settings.STRIPE_SECRET_KEY,
            base_addresses={"api": settings.STRIPE_API_BASE},
            http_client=_http_client()(timeout=(CONNECT_SECONDS, 2 * TIMEOUT_SECONDS)),
            max_network_retries=0,
        )
    except stripe.StripeError as error:
        raise _failure(error) from None  # The SDK's error may quote the key.
    except DeadlineError as error:
        raise RequestFailedError("timeout", f"Stripe: {error}") from None
    except ValidationError as error:
        raise RequestFailedError("unreadable_answer", objects.faults_in(error)) from error


@cache
def _http_client() -> type["RequestsClient"]:
    import stripe

    class Client(stripe.RequestsClient):
        def request(self, *arguments: Any, **options: Any) -> Any:
            with deadline(TIMEOUT_SECONDS), closing(self):  # Each needs a connection of its own.
                return super().request(*arguments, **options)

    return Client


def _failure(error: "StripeError") -> RequestFailedError:
    status = error.http_status
    words = " ".join(str(error).replace(settings.STRIPE_SECRET_KEY, "[key]").split())
    if status is None:
        return RequestFailedError("no_connection", words)
    detail = _("Stripe answered %(status)d: %(words)s") % {"status": status, "words": words}
    if status in {400, 402, 404} and error.error is not None:
        refusal = NoSuchObjectError if error.code == "resource_missing" else RequestFailedError
        return refusal(REFUSED, detail, permanent=True)
    return RequestFailedError(f"http_{status}", detail, throttled=status == 429)
