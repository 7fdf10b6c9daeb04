"""Rules that span rows or tables, kept by triggers that fail like named constraints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pgtrigger
from django.db import models

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

CHECK_VIOLATION = "23514"
RESTRICT_VIOLATION = "23001"


class Named(NamedTuple):
    """A record that a refusal names in these words. `model` is as in the admin's URL names."""

    words: str
    model: str
    pk: object


class Rule(pgtrigger.Trigger):
    """Refuses a write when the query `offender` returns a row.

    The query gives one text value that says what is at fault. It travels in the error's HINT,
    which the server never translates, and fills `%(subject)s` in the message. `before` and `after`
    are statements to run around the query, and `declare` names their variables.
    """

    def __init__(
        self,
        *,
        name: str,
        message: "StrOrPromise",
        offender: str,
        field: str | None = None,
        sqlstate: str = CHECK_VIOLATION,
        declare: Sequence[tuple[str, str]] = (),
        before: str = "",
        after: str = "",
        **trigger: Any,
    ) -> None:
        self.message = message
        self.field = field
        trigger.setdefault("when", pgtrigger.After)
        super().__init__(
            name=name,
            declare=[("subject", "text"), *declare],
            func=f"""
                {before}FOR subject IN {offender} LOOP
                    RAISE EXCEPTION USING
                        ERRCODE = '{sqlstate}', CONSTRAINT = '{name}', TABLE = TG_TABLE_NAME,
                        MESSAGE = 'rule {name} is broken', HINT = subject;
                END LOOP;{after}
                RETURN COALESCE(NEW, OLD);
            """,
            **trigger,
        )

    def explain(self, subject: str) -> str:
        return str(self.message) % {"subject": subject}

    def records_named(self, subject: str) -> list[Named]:
        return []


def changed(*columns: str) -> pgtrigger.Condition:
    """A trigger condition: an update gave one of these columns another value."""
    return pgtrigger.Condition(
        " OR ".join(f"OLD.{column} IS DISTINCT FROM NEW.{column}" for column in columns)
    )


def check(name: str, condition: models.Q, message: "StrOrPromise") -> models.CheckConstraint:
    return models.CheckConstraint(name=name, condition=condition, violation_error_message=message)


def unique(
    name: str, fields: list[str], message: "StrOrPromise", *, condition: models.Q | None = None
) -> models.UniqueConstraint:
    return models.UniqueConstraint(
        name=name,
        fields=fields,
        condition=condition,
        violation_error_message=message,
        # With this code, a form shows the message beside the field.
        violation_error_code="unique" if len(fields) == 1 else None,
    )
