"""What an action on many rows came to, whether the admin, a command or the daily run asked."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, TypeVar

from django.utils.translation import gettext as _

from portal.console.display import name_some

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Row = TypeVar("Row")


@dataclass
class BulkResult(Generic[Row]):
    """The rows that it dealt with, each row that it left alone and why, and what is next."""

    done: list[Row] = field(default_factory=list)
    skipped: list[tuple[Row, "StrOrPromise"]] = field(default_factory=list)
    next_step: str = ""
    # About rows that were done, and still need a look.
    warning: str = ""

    @classmethod
    def among(
        cls, rows: Iterable[Row], *, done: Container[Row], otherwise: "StrOrPromise"
    ) -> "BulkResult[Row]":
        """For an action that has only one reason to leave a row alone."""
        result = cls()
        for row in dict.fromkeys(rows):  # A query with a join may give a row twice.
            result.add(row, obstacle=None if row in done else otherwise)
        return result

    @property
    def count(self) -> int:
        return len(self.done)

    def add(self, row: Row, *, obstacle: "StrOrPromise | None") -> None:
        if obstacle:
            self.skipped.append((row, obstacle))
        else:
            self.done.append(row)


def why_skipped(skipped: Iterable[tuple[object, "StrOrPromise"]]) -> list[str]:
    """A sentence for each reason, which names its rows."""
    by_reason = defaultdict(list)
    for row, reason in skipped:
        by_reason[str(reason)].append(row)
    return [
        _("Skipped %(rows)s: %(reason)s") % {"rows": name_some(rows), "reason": reason}
        for reason, rows in by_reason.items()
    ]
