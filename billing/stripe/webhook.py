"""Verifies, stores and answers. Posting is the worker's, so nothing else can fail here."""

import logging

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from billing.stripe import sdk
from billing.stripe.inbox import store_event
from billing.stripe.objects import faults_in
from billing.stripe.undelivered import UNDELIVERED
from portal.db_errors import DATABASE_ERRORS, classify
from portal.troubles import clear_trouble

MAX_BODY_BYTES = 1024 * 1024

logger = logging.getLogger(__name__)


@csrf_exempt
@require_POST
def webhook(request: HttpRequest) -> JsonResponse:
    body = request.read(MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        return _refuse(413, "too_large", f"The body is over {MAX_BODY_BYTES} bytes.")
    if not sdk.is_signed(body, request.headers.get("Stripe-Signature", "")):
        detail = (
            "Stripe-Signature is missing, matches no secret in STRIPE_WEBHOOK_SECRETS, "
            f"or is over {sdk.SIGNATURE_SECONDS} seconds old."
        )
        return _refuse(400, "bad_signature", detail)
    try:
        is_new = store_event(body)
    except ValidationError as error:
        return _refuse(400, "unreadable_event", faults_in(error))
    except DATABASE_ERRORS as error:
        problem = classify(error)
        return _refuse(503 if problem.retry_helps else 500, problem.kind, problem.message)
    clear_trouble(UNDELIVERED)
    return JsonResponse({"status": "stored" if is_new else "duplicate"})


def _refuse(status: int, error: str, detail: str) -> JsonResponse:
    logger.warning("A Stripe event was not stored (%s): %s", error, detail)
    return JsonResponse({"error": error, "detail": detail}, status=status)
