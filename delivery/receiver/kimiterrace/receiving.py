"""`POST delivery`: 200 only for what is stored, and 4xx only for what can never succeed."""

import json
from typing import Any

from django.db import connection
from django.utils.translation import gettext as _
from pydantic import ValidationError

from delivery.protocol import describe, read_json
from delivery.receiver.kimiterrace import refusals, storing, wire
from delivery.receiver.kimiterrace.files import copy_files
from delivery.receiver.kimiterrace.wire import Code, NotStoredError
from delivery.receiver.models import Ad, Site
from portal.db_errors import DATABASE_ERRORS, classify


def receive(body: bytes) -> bytes:
    """The answer to a request that is stored. Any other raises NotStoredError."""
    try:
        return _store_or_note(body, arrival=next_arrival())
    except DATABASE_ERRORS as error:
        # Not even the refusal could be kept, so the portal must try again.
        raise NotStoredError(Code.INTERNAL_ERROR, classify(error).message) from error


def next_arrival() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT nextval('receiver_arrival')")
        return int(cursor.fetchone()[0])


def _store_or_note(body: bytes, *, arrival: int) -> bytes:
    document = request = None
    try:
        document = _read(body)
        request = _validated(document)
        return _store(request, arrival=arrival)
    except NotStoredError as error:
        is_urgent = request is not None and _takes_down_what_plays(request)
        refusals.note(document, _as_urgent(error) if is_urgent else error, arrival=arrival)
        raise


def _takes_down_what_plays(request: wire.Request) -> bool:
    playing = Ad.objects.filter(
        portal_placement__in=request.placement_ids,
        portal_placement__contract__advertiser__status="active",
    )
    return request.advertiser.status == "paused" and playing.exists()


def _as_urgent(error: NotStoredError) -> NotStoredError:
    """Staff hear of it at once, and do not wait for a second failure."""
    still = _("It would have taken the ad down, so the ad is still on screens.")
    return NotStoredError(error.code, f"{still} {error}", needs_mending=True)


def _read(body: bytes) -> Any:
    try:
        return read_json(body)
    except ValueError as error:
        detail = _("The body is not readable JSON: %(cause)s") % {"cause": error}
        raise NotStoredError(Code.INVALID_JSON, detail) from error


def _validated(document: object) -> wire.Request:
    try:
        return wire.Request.model_validate(document)
    except ValidationError as error:
        raise NotStoredError(Code.INVALID_PAYLOAD, describe(error)) from error


def _store(request: wire.Request, *, arrival: int) -> bytes:
    try:
        storing.check(request)
        ads = storing.store(request, copy_files(request.ads), arrival=arrival)
    except DATABASE_ERRORS as error:
        raise wire.refusal_of(classify(error)) from error
    applied = {"advertisers": 1, "contracts": int(request.contract_id is not None), "ads": ads}
    advertiser_id = str(request.advertiser.portal_company_id)
    return json.dumps({"applied": applied, "advertiserId": advertiser_id}).encode()


def note_unauthorized(body: bytes, *, our_fault: NotStoredError | None) -> None:
    """The portal drops a request that gets 401. One that names a school of ours may be its."""
    try:
        request = _validated(_read(body))
        if not Site.objects.filter(pk=request.ads[0].v2_school_id).exists():
            return
        if our_fault:  # Under no placement, since nothing in the request is to be believed.
            refusals.note_no_keys(our_fault)
        else:
            refusals.note_wrong_key()
    except NotStoredError:
        return  # Not that portal's, and nobody's loss.
    except DATABASE_ERRORS as error:
        classify(error)
