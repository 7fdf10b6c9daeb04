"""A failure's reason in plain words, with who must do what."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from portal.db_errors import Kind

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

ASKED_TO_WAIT = "asked_to_wait"
INTERRUPTED = "interrupted"
KEEPS_INTERRUPTING = "keeps_interrupting"
NO_RESULT = "no_result"

OPERATOR = _("An operator")
ADMINISTRATOR = _("Whoever runs Keiji")


@dataclass(frozen=True)
class Cause:
    summary: "StrOrPromise"
    next_step: "StrOrPromise"
    who: "StrOrPromise" = OPERATOR
    # The next step for as long as nothing has stopped, where `next_step` would say to replay.
    meanwhile: "StrOrPromise" = ""

    @property
    def step_while_waiting(self) -> "StrOrPromise":
        return self.meanwhile or self.next_step


_MEND_AND_REPLAY = _("Correct what the detail names, then replay.")
_IF_IT_LASTS = _("If it lasts, show the detail to whoever runs the other side. It is retried.")
_CHECK_THE_WAY = _("Check that the other side is running, and that its address is set correctly.")
_CHECK_THE_KEY = Cause(
    _("The other side refused our key."),
    _("Correct the key in the settings, and restart Keiji."),
    ADMINISTRATOR,
)
_SLOW_DOWN = Cause(
    _("The other side asked us to slow down."),
    _("Nothing: sending resumes by itself."),
    ADMINISTRATOR,
)
_DATABASE_BUSY = Cause(
    _("Our database was busy or away."),
    _("It is retried by itself. If it ran out of tries, check the database and replay."),
    ADMINISTRATOR,
)

_CAUSES: dict[str, Cause] = {
    INTERRUPTED: Cause(
        _("A worker stopped before it recorded the result."),
        _("Nothing: it is tried again by itself."),
        ADMINISTRATOR,
    ),
    KEEPS_INTERRUPTING: Cause(
        _("Every worker that takes it dies or outlasts its lease. It may have been sent."),
        _("Look in the log for a crash or lack of memory, or raise OUTBOX_LEASE_SECONDS. Replay."),
        ADMINISTRATOR,
    ),
    NO_RESULT: Cause(
        _("The answer said nothing about this item, so it does not count as sent."),
        _("It is retried by itself. If it ran out of tries, ask the other side why, and replay."),
        ADMINISTRATOR,
    ),
    "no_connection": Cause(
        _("The other side could not be reached."), _CHECK_THE_WAY, ADMINISTRATOR
    ),
    "timeout": Cause(_("The other side took too long to answer."), _CHECK_THE_WAY, ADMINISTRATOR),
    "unreadable_answer": Cause(_("The answer made no sense."), _CHECK_THE_WAY, ADMINISTRATOR),
    "http_401": _CHECK_THE_KEY,
    "http_403": _CHECK_THE_KEY,
    "http_429": _SLOW_DOWN,
    ASKED_TO_WAIT: _SLOW_DOWN,
    Kind.DUPLICATE: Cause(_("It would repeat a record that exists."), _MEND_AND_REPLAY),
    Kind.MISSING_REFERENCE: Cause(_("It refers to a record that is missing."), _MEND_AND_REPLAY),
    Kind.STILL_REFERENCED: Cause(_("It would delete a record in use."), _MEND_AND_REPLAY),
    Kind.RULE_BROKEN: Cause(_("It breaks a rule."), _MEND_AND_REPLAY),
    Kind.OVERLAP: Cause(_("It overlaps another record."), _MEND_AND_REPLAY),
    Kind.INVALID_VALUE: Cause(_("It holds a value that cannot be stored."), _MEND_AND_REPLAY),
    Kind.CONFLICT: _DATABASE_BUSY,
    Kind.UNAVAILABLE: _DATABASE_BUSY,
    Kind.UNKNOWN: Cause(
        _("Something unexpected went wrong in Keiji."),
        _("Find the detail's reference in the log, mend the cause, and replay."),
        ADMINISTRATOR,
        _("Find the detail's reference in the log, and mend the cause. It is retried by itself."),
    ),
}
_HTTP_ERROR = Cause(
    _("The other side answered with an error."),
    _("Show the detail to whoever runs the other side. Replay once it is mended."),
    ADMINISTRATOR,
    _IF_IT_LASTS,
)
_UNFAMILIAR = Cause(
    _("The other side gave a reason that Keiji does not know."),
    _("Read the detail, or ask the other side what it means. Replay once it is mended."),
    meanwhile=_IF_IT_LASTS,
)
GENERAL_CAUSES = _CAUSES | {"http_*": _HTTP_ERROR, "*": _UNFAMILIAR}


def general_cause(reason: str) -> Cause:
    return _CAUSES.get(reason, _HTTP_ERROR if reason.startswith("http_") else _UNFAMILIAR)
