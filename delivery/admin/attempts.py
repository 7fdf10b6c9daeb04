"""An item's attempts, as its page shows them."""

import json
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models.functions import Left, Length

from delivery.models import Attempt
from delivery.outbox.causes import Cause
from delivery.outbox.explain import Explained

PER_PAGE = 25
# An ad on a large loop runs to megabytes. The page links to the whole of it.
EXCERPT_LENGTH = 20_000


@dataclass(frozen=True)
class ShownAttempt:
    attempt: Attempt
    cause: Cause | None
    sent: str
    is_cut: bool


def attempts_page(
    explained: Explained, *, number: str | None
) -> tuple[Page[Any], list[ShownAttempt]]:
    """The newest first."""
    attempts = (
        explained.item.attempts.defer("request")
        .annotate(excerpt=Left("request", EXCERPT_LENGTH), length=Length("request"))
        .order_by("-pk")
    )
    page = Paginator(attempts, PER_PAGE).get_page(number)
    return page, [_show(attempt, explained) for attempt in page]


def _show(attempt: Any, explained: Explained) -> ShownAttempt:
    worked = attempt.result in {Attempt.Result.SENT, Attempt.Result.SUPERSEDED}
    failed = attempt.reason and not worked
    return ShownAttempt(
        attempt=attempt,
        cause=explained.kinds.cause(explained.item.kind, attempt.reason) if failed else None,
        sent=_indented(attempt.excerpt),
        is_cut=attempt.length > EXCERPT_LENGTH,
    )


def _indented(text: str) -> str:
    try:
        return json.dumps(json.loads(text), ensure_ascii=False, indent=2)
    except (ValueError, RecursionError):
        return text
