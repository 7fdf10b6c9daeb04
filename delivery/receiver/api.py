"""The partner API without HTTP: bytes in, bytes out. The views and the local transport call it."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import ValidationError
from pydantic_core import to_json

from delivery import protocol
from delivery.protocol import NewSchool, School, Schools, site_id_for
from delivery.receiver import deliveries, ledger, metrics
from delivery.receiver.deliveries import lock_registration
from delivery.receiver.kimiterrace.schools import hierarchy, school_list
from delivery.receiver.models import Site
from portal.db_errors import DATABASE_ERRORS, Kind, classify

_METRICS = "advertisers/{id}/metrics"
_HIERARCHY = "schools/{id}/hierarchy"
# An answer's `error`, in the kimiterrace platform's words where it has any.
_ERRORS = {
    HTTPStatus.BAD_REQUEST: "invalid_json",
    HTTPStatus.UNAUTHORIZED: "unauthorized",
    HTTPStatus.NOT_FOUND: "not_found",
    HTTPStatus.METHOD_NOT_ALLOWED: "method_not_allowed",
    HTTPStatus.GONE: "gone",
    HTTPStatus.SERVICE_UNAVAILABLE: "internal_error",
}


class RefusedError(Exception):
    """The request is refused as a whole."""

    def __init__(
        self, status: HTTPStatus, detail: str, *, reason: str = "", code: str = ""
    ) -> None:
        super().__init__(detail)
        self.code = code or _ERRORS.get(status, "invalid_payload")
        self.reason = reason
        self.status = status

    def problem_details(self) -> bytes:
        """The RFC 9457 document."""
        problem = {
            "type": "about:blank",
            "title": self.status.phrase,
            "status": self.status.value,
            "detail": str(self),
            "error": self.code,
            **({"reason": self.reason} if self.reason else {}),
        }
        return json.dumps(problem).encode()


def answer(method: str, name: str, *, content: bytes) -> bytes:
    """Run an endpoint on a POST's body or a GET's query string, or raise RefusedError."""
    check_size(len(content))
    methods, arguments = route(name)
    try:
        return methods[method](content, *arguments)
    except metrics.NoSuchAdvertiserError as error:
        reason = protocol.UNKNOWN_ADVERTISER
        raise RefusedError(HTTPStatus.NOT_FOUND, str(error), reason=reason) from error
    except ValidationError as error:
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, protocol.describe(error)) from error
    except ledger.BadCursorError as error:
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from error
    except deliveries.DatabaseUnusableError as error:
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from error
    except DATABASE_ERRORS as error:
        problem = classify(error)
        ours = problem.retry_helps or problem.kind is Kind.UNKNOWN
        status = HTTPStatus.SERVICE_UNAVAILABLE if ours else HTTPStatus.UNPROCESSABLE_ENTITY
        raise RefusedError(status, problem.message) from error


def route(name: str) -> tuple[dict[str, Callable[..., bytes]], tuple[str, ...]]:
    """An address's functions by method, and the values that the address holds."""
    for pattern in (_METRICS, _HIERARCHY):
        if found := re.fullmatch(pattern.format(id="([^/]+)"), name):
            return ENDPOINTS[pattern], found.groups()
    if name not in ENDPOINTS:
        detail = _("The endpoints are %(names)s, with no slash at the end.")
        raise RefusedError(HTTPStatus.NOT_FOUND, detail % {"names": ", ".join(ENDPOINTS)})
    return ENDPOINTS[name], ()


def check_size(length: int, *, limit: int = protocol.MAX_BODY_BYTES) -> None:
    if length > limit:
        detail = _("A body may be at most %(limit)d MiB.")
        raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail % {"limit": limit // 2**20})


def _post_deliveries(body: bytes) -> bytes:
    document = read_object(body)
    _check_length(document, "items", limit=protocol.MAX_ITEMS)
    batch = protocol.Batch.model_validate(document)
    for item in batch.items:
        if isinstance(item, dict):
            _check_length(item.get("delivery"), "ads", limit=protocol.MAX_ADS)
    results = deliveries.receive(batch.items)
    counts = Counter(result.status for result in results)
    reply = {
        "batch_id": document["batch_id"],
        **{status.value: counts[status] for status in protocol.Status},
        "results": [result.model_dump(exclude_none=True) for result in results],
    }
    # json.dumps, because it can give back any item_id, even one with a lone surrogate.
    return json.dumps(reply).encode()


def _get_ledger(query_string: bytes) -> bytes:
    return ledger.read_page(protocol.LedgerQuery.model_validate(_parameters(query_string)))


def _get_metrics(query_string: bytes, advertiser_id: str) -> bytes:
    parameters = _parameters(query_string) | {"advertiser_id": advertiser_id}
    try:
        query = protocol.MetricsQuery.model_validate(parameters)
    except ValidationError as error:
        code = f"invalid_{error.errors()[0]['loc'][0]}"
        detail = protocol.describe(error)
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, detail, code=code) from error
    return metrics.of_month(query)


def _get_hierarchy(_query_string: bytes, school_id: str) -> bytes:
    try:
        site = Site.objects.get(pk=UUID(school_id))
    except ValueError as error:
        detail = _("A school's id is a UUID.")
        raise RefusedError(HTTPStatus.BAD_REQUEST, detail, code="invalid_school_id") from error
    except Site.DoesNotExist as error:
        raise RefusedError(HTTPStatus.NOT_FOUND, _("No school has this id.")) from error
    return to_json(hierarchy(site))


def _get_plays(query_string: bytes) -> bytes:
    return metrics.plays_page(protocol.PlaysQuery.model_validate(_parameters(query_string)))


def _get_screens(query_string: bytes) -> bytes:
    return metrics.screens_page(protocol.SchoolPageQuery.model_validate(_parameters(query_string)))


def _parameters(query_string: bytes) -> dict[str, object]:
    given = parse_qs(query_string.decode("latin-1"), keep_blank_values=True)
    repeated = {"placement_id", "school_id"}
    return {key: each if key in repeated else each[-1] for key, each in given.items()}


def _post_schools(body: bytes) -> bytes:
    document = read_object(body)
    _check_length(document, "schools", limit=protocol.MAX_SCHOOLS)
    schools = protocol.NewSchools.model_validate(document).schools
    return register(schools).model_dump_json().encode()


def _get_schools(_query_string: bytes) -> bytes:
    return to_json(school_list())


def read_object(body: bytes) -> dict[str, Any]:
    try:
        document = protocol.read_json(body)
    except ValueError as error:
        detail = _("The body is not readable JSON: %(cause)s") % {"cause": error}
        raise RefusedError(HTTPStatus.BAD_REQUEST, detail) from error
    if not isinstance(document, dict):
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, _("The body should be a JSON object."))
    return document


def _check_length(parent: object, field: str, *, limit: int) -> None:
    entries = parent.get(field) if isinstance(parent, dict) else None
    if isinstance(entries, list) and len(entries) > limit:
        detail = _("%(field)s has %(count)d entries; the limit is %(limit)d.")
        values = {"field": field, "count": len(entries), "limit": limit}
        raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail % values)


ENDPOINTS: dict[str, dict[str, Callable[..., bytes]]] = {
    "deliveries": {"POST": _post_deliveries},
    "ledger": {"GET": _get_ledger},
    "schools": {"GET": _get_schools, "POST": _post_schools},
    _HIERARCHY: {"GET": _get_hierarchy},
    _METRICS: {"GET": _get_metrics},
    "plays": {"GET": _get_plays},
    "screens": {"GET": _get_screens},
}


@transaction.atomic
def register(schools: Sequence[NewSchool]) -> Schools:
    """Add the schools, or rename those whose code is known. An id never changes."""
    names = {school.code: school.name for school in schools}
    # ON CONFLICT watches the code alone; two requests at once could still collide on the id.
    lock_registration()
    Site.objects.bulk_create(
        [Site(id=site_id_for(code), code=code, name=name) for code, name in names.items()],
        update_conflicts=True,
        unique_fields=["code"],
        update_fields=["name"],
    )
    stored = {school.code: school for school in _schools(Site.objects.filter(code__in=names))}
    return Schools(schools=[stored[code] for code in names])


def registered() -> Schools:
    return Schools(schools=_schools(Site.objects.order_by("code")))


def _schools(sites: QuerySet[Site]) -> list[School]:
    return [School(**row) for row in sites.values("id", "code", "name")]
