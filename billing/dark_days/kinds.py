"""What can be wrong between the receiver and the wall, in plain words."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.reconciliation.base import FindingKind, Values

SUBJECT = "plays"

SILENT_SCREEN = "silent_screen"
NOT_PLAYED = "not_played"
WILL_NOT_PLAY = "will_not_play"
CREDITED_BUT_PLAYED = "credited_but_played"


def _silent(values: Values) -> str:
    if values["last_heard"] is None:
        return _("“%(screen)s” at %(school)s has never been heard from.") % values
    return _("“%(screen)s” at %(school)s was last heard from at %(last_heard)s.") % values


def _not_played(values: Values) -> str:
    message = _("%(placement)s was not played at %(school)s on these days of %(month)s: %(days)s.")
    return message % values


def _will_not_play(values: Values) -> str:
    return _("“%(screen)s” at %(school)s could not play %(placement)s: %(detail)s") % values


def _credited_but_played(values: Values) -> str:
    message = _("%(placement)s did play at %(school)s on credited days of %(month)s: %(days)s.")
    return message % values


KINDS = (
    FindingKind(
        name=SILENT_SCREEN,
        title=gettext_lazy("A screen has gone silent"),
        next_step=gettext_lazy(
            "Ask the school to check its power and network. Revoke a screen that is out of use."
        ),
        describe=_silent,
    ),
    FindingKind(
        name=NOT_PLAYED,
        title=gettext_lazy("Booked and not played"),
        next_step=gettext_lazy(
            "If the screen is only offline, wait for its counts. If the school was shut, enter "
            "a closed period. Otherwise have accounting decide on the proposed credit."
        ),
        describe=_not_played,
    ),
    FindingKind(
        name=WILL_NOT_PLAY,
        title=gettext_lazy("A file will not play"),
        next_step=gettext_lazy("Open the creative's file. If it is at fault, swap the creative."),
        describe=_will_not_play,
    ),
    FindingKind(
        name=CREDITED_BUT_PLAYED,
        title=gettext_lazy("Counts came after the credit"),
        next_step=gettext_lazy(
            "The return invoice stands. Add a one-off charge if the advertiser agrees to pay, "
            "and accept this finding either way."
        ),
        describe=_credited_but_played,
    ),
)
