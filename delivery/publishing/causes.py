"""Why an ad was not delivered, in plain words."""

from django.utils.translation import gettext_lazy as _

from delivery.outbox.causes import ADMINISTRATOR, Cause, general_cause
from delivery.protocol import Reason
from delivery.publishing.kimiterrace import answers
from delivery.publishing.results import (
    ADVERTISER_AHEAD,
    RECEIVER_AHEAD,
    UNCLEAR_RESULT,
    WRONG_AD_COUNT,
)

LOOKUP_FAILED = "_lookup_failed"
OVER_LIMIT = "over_limit"

_CAUSES: dict[str, Cause] = {
    Reason.UNKNOWN_SCHOOL: Cause(
        _("The receiver does not know one of the placement's schools."),
        _("Open that school, and press “Connect to the receiver”. Its ads then go out."),
    ),
    Reason.INVALID_ITEM: Cause(
        _("The receiver cannot take one of the values."),
        _("Correct the value that the detail names. Saving sends it again."),
    ),
    Reason.DUPLICATE_AD: Cause(
        _("The receiver got one school twice for this placement."),
        _("Connect the placement's schools again, so that each has its own ID, and replay."),
    ),
    Reason.RULE_BROKEN: Cause(
        _("The placement breaks one of the receiver's rules."),
        _("Correct what the detail names. Saving sends it again."),
    ),
    Reason.INCOMPLETE_TARGETS: Cause(
        _("The receiver shows this ad at a school that we have no booking for."),
        _(
            "Under Reconciliation reports, run the ads now, and choose “Remove extra ads” on the "
            "finding. Or, if the ad belongs at that school, add the school to the loop."
        ),
    ),
    Reason.BUSY: Cause(
        _("The receiver was busy."),
        _("It is retried by itself. If it ran out of tries, check the receiver and replay."),
        ADMINISTRATOR,
    ),
    RECEIVER_AHEAD: Cause(
        _("The receiver has a later revision than ours, as happens after a backup is restored."),
        _("Check that the placement is right, then replay: ours replaces the receiver's."),
    ),
    ADVERTISER_AHEAD: Cause(
        _("The receiver has a later version of the advertiser, and ignored our pause."),
        _("Replay: ours replaces the receiver's. If it stops again, tell whoever runs that."),
    ),
    "http_413": Cause(
        _("The placement is larger than the receiver takes."),
        _("Divide its loop, and make a placement for each part. Saving sends it again."),
    ),
    WRONG_AD_COUNT: Cause(
        _("The receiver stored a different number of ads than we sent."),
        _("If it has stopped, ask the other side why, then replay: it goes out as a new revision."),
        ADMINISTRATOR,
    ),
    UNCLEAR_RESULT: Cause(
        _("The receiver's answer does not prove that it stored what we sent."),
        _("It is retried by itself. If it ran out of tries, ask the other side why, and replay."),
        ADMINISTRATOR,
    ),
    OVER_LIMIT: Cause(
        _("The placement is more than the receiver takes, so it was not sent."),
        _("Swap in a creative within the limit that the detail names, or divide the schools."),
    ),
    answers.CONFLICT: Cause(
        _("The receiver knows all the schools, so the placement breaks one of its rules."),
        _("Show the detail to whoever runs the other side. Replay once it is mended."),
        ADMINISTRATOR,
    ),
    answers.ASSET_REJECTED: Cause(
        _("The receiver refuses to copy the ad's file."),
        _("Check that BASE_URL is a public https address that does not redirect, then replay."),
        ADMINISTRATOR,
    ),
    answers.ASSET_UNAVAILABLE: Cause(
        _("The receiver could not fetch the ad's file from Keiji."),
        _("Check that BASE_URL can be reached from outside. If it ran out of tries, replay."),
        ADMINISTRATOR,
    ),
}
_CAUSES[answers.INVALID_PAYLOAD] = _CAUSES[Reason.INVALID_ITEM]
_LOOKUP_FAILED = Cause(
    _("Part of the placement could not be read from our database, so nothing was sent."),
    _("It is retried by itself. If it ran out of tries, check the database and replay."),
    ADMINISTRATOR,
)
AD_CAUSES = _CAUSES | {f"*{LOOKUP_FAILED}": _LOOKUP_FAILED}


def ad_cause(reason: str) -> Cause:
    if reason.endswith(LOOKUP_FAILED):
        return _LOOKUP_FAILED
    return _CAUSES.get(reason) or general_cause(reason)
