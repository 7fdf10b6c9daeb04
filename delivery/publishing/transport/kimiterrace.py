"""Reaches the kimiterrace platform, which has four routes of its own and none of Keiji's."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from http import HTTPStatus
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import ValidationError

from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import ScreenContact
from delivery.publishing.kimiterrace import answers
from delivery.publishing.transport.base import (
    NotMeasuredError,
    Reply,
    UnknownAdvertiserError,
)
from delivery.publishing.transport.http import HttpTransport


class PlatformTransport(HttpTransport):
    def probe(self) -> None:
        self.read_schools()

    def store(self, body: bytes) -> answers.Stored:
        """A refusal in the platform's own words has its word as the reason."""
        reply = self._ask("POST", "delivery", content=body)
        try:
            return reply.read_as(answers.Stored)
        except RequestFailedError as failure:
            if not failure.throttled and (word := _error_of(reply)) in answers.REFUSALS:
                failure.reason = word
            raise

    def read_schools(self) -> list[answers.School]:
        return self._ask("GET", "schools").read_as(answers.Schools).schools

    def read_monitors(self, school_ids: Collection[UUID], *, now: datetime) -> list[ScreenContact]:
        """Those that the platform watches, at the schools that it knows. It gives no birthdays."""
        screens = []
        for school_id in school_ids:
            reply = self._ask("GET", f"schools/{school_id}/hierarchy")
            if _is_not_found(reply):
                continue
            screens += [
                ScreenContact(
                    id=monitor.id,
                    school_id=school_id,
                    name=monitor.name,
                    created_at=now,
                    last_heard_at=monitor.last_seen_at,
                    revoked_at=None,
                )
                for monitor in reply.read_as(answers.Hierarchy).monitors
                if monitor.monitoring_enabled
            ]
        return screens

    def read_figures(self, their_advertiser_id: UUID, *, month: date) -> answers.Metrics:
        """Raises UnknownAdvertiserError."""
        period = f"{month:%Y-%m}"
        route = f"advertisers/{their_advertiser_id}/metrics"
        reply = self._ask("GET", route, content=f"ym={period}&by=school".encode())
        if _is_not_found(reply):
            raise UnknownAdvertiserError(_("The receiver no longer knows this advertiser."))
        metrics = reply.read_as(answers.Metrics)
        if metrics.period != period:
            raise reply.unreadable(_("it is for another month."))
        return metrics

    def _ask(self, method: str, route: str, *, content: bytes = b"") -> Reply:
        return super()._request(method, route, content=content)

    def _request(self, method: str, endpoint: str, *, content: bytes) -> Reply:
        """Keiji's own routes are never tried: one might mean something else there."""
        if endpoint in {"plays", "screens"} or endpoint.endswith("/metrics"):
            raise NotMeasuredError(
                _("The receiver counts no plays. Its own figures are in the monthly reports.")
            )
        detail = _("The kimiterrace platform keeps no ledger, and takes no new schools.")
        raise RequestFailedError("not_offered", detail, permanent=True)


def _error_of(reply: Reply) -> str:
    with suppress(ValidationError):
        return answers.Error.model_validate_json(reply.body).error
    return ""


def _is_not_found(reply: Reply) -> bool:
    """In the platform's words. A bare 404 is a wrong address."""
    return reply.status == HTTPStatus.NOT_FOUND and _error_of(reply) == "not_found"
