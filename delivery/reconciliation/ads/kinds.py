"""What can be wrong with an ad, in plain words."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from delivery.publishing.causes import ad_cause
from delivery.reconciliation.base import FindingKind, Values
from portal.console.display import name_some
from portal.formats.dates import moment_text

MISSING = "missing"
EXTRA = "extra"
DIFFERENT = "different"
NEVER_CONFIRMED = "never_confirmed"
DEAD_ITEM = "dead_item"
NOT_CONNECTED = "school_not_connected"
CONTRACT_SCHOOLS = "contract_schools"
# Only with the kimiterrace platform.
SCHOOL_UNLISTED = "school_unlisted"
SILENT_SCREENS = "silent_screens"

# Fields are stored by their names in the partner API. This one is ours.
CONFIRMED_FIELD = "confirmedAdsAndSeconds"
FIELD_LABELS = {
    "revision": pgettext_lazy("field of an ad", "the revision"),
    "portalCompanyId": pgettext_lazy("field of an ad", "the advertiser's ID"),
    "portalContractId": pgettext_lazy("field of an ad", "the contract's ID"),
    "advertiserStatus": pgettext_lazy("field of an ad", "the advertiser's status"),
    "mediaType": pgettext_lazy("field of an ad", "the type of file"),
    "assetFetchUrl": pgettext_lazy("field of an ad", "the file's address"),
    "durationSec": pgettext_lazy("field of an ad", "the length in seconds"),
    "displayOrder": pgettext_lazy("field of an ad", "the display order"),
    "startsAt": pgettext_lazy("field of an ad", "the start"),
    "endsAt": pgettext_lazy("field of an ad", "the end"),
    "title": pgettext_lazy("field of an ad", "the title"),
    "caption": pgettext_lazy("field of an ad", "the caption"),
    "linkUrl": pgettext_lazy("field of an ad", "the link"),
    CONFIRMED_FIELD: pgettext_lazy("field of an ad", "the count of ads and seconds"),
}


def _schools(schools: Sequence[Values]) -> str:
    return name_some([school["name"] for school in schools])


def _missing(values: Values) -> str:
    message = _("%(placement)s was confirmed, but the receiver has no ad at %(schools)s.")
    return message % {"placement": values["placement"], "schools": _schools(values["schools"])}


def _extra(values: Values) -> str:
    message = _("The receiver shows %(placement)s at %(schools)s, where it is not booked.")
    said = message % {"placement": values["placement"], "schools": _schools(values["schools"])}
    return " ".join([said, *map(_one_ad, values.get("ads", ()))])


def _one_ad(ad: Values) -> str:
    words = {name: _("(empty)") if value is None else value for name, value in ad.items()}
    message = _(
        "Title: %(title)s. Caption: %(caption)s. Link: %(link_url)s. %(duration_sec)s seconds."
    )
    return message % words


def _different(values: Values) -> str:
    return " ".join(_one_field(values["record"], field) for field in values["fields"])


def _shown(name: str, value: Any) -> Any:
    if value == "":
        return _("(empty)")
    return moment_text(value, seconds=True) if name in {"startsAt", "endsAt"} else value


def _one_field(record: str, field: Values) -> str:
    words = {side: _shown(field["field"], field[side]) for side in ("ours", "theirs")}
    label = FIELD_LABELS[field["field"]]
    words |= {"record": record, "field": label, "schools": _schools(field["schools"])}
    if not field["schools"]:
        message = _("%(record)s: %(field)s is “%(ours)s” here and “%(theirs)s” at the receiver.")
    else:
        message = _("%(record)s: %(field)s is “%(ours)s” here and “%(theirs)s” at %(schools)s.")
    return message % words


def _never_confirmed(values: Values) -> str:
    reasons = {
        "overdue": _("The latest change to %(placement)s has waited in the outbox for over a day."),
        "discarded": _("The latest change to %(placement)s was discarded from the outbox."),
        "not_queued": _("The receiver has not confirmed %(placement)s, and nothing is queued."),
    }
    return reasons[values["why"]] % values


def _dead_item(values: Values) -> str:
    cause = ad_cause(values["reason"])
    message = _("%(placement)s was not delivered. %(summary)s %(detail)s")
    said = (message % {**values, "summary": cause.summary}).strip()
    if "quoted" not in values:
        return said
    named = _("(School: %(names)s)") % {"names": name_some(values["quoted"])}
    return f"{said} {named}"


def _not_connected(values: Values) -> str:
    message = _("%(placement)s is booked at %(schools)s, which the receiver is not connected to.")
    return message % {"placement": values["placement"], "schools": _schools(values["schools"])}


def _contract_schools(values: Values) -> str:
    message = _(
        "The number of schools of contract %(contract)s is %(ours)d in its confirmed bookings, "
        "but only %(theirs)d at the receiver."
    )
    return message % values


def _school_unlisted(values: Values) -> str:
    return _("%(school)s has bookings, but the receiver no longer lists it.") % values


def _silent_screens(values: Values) -> str:
    message = _("These screens at %(school)s were silent for a whole school day: %(screens)s.")
    return message % {**values, "screens": name_some(values["screens"])}


_SEND_AGAIN = gettext_lazy(
    "Choose “Repair”, which sends it again as a new revision. If the placement also has extra ads, "
    "remove those instead: that sends it again too."
)

KINDS = (
    FindingKind(
        name=MISSING,
        title=gettext_lazy("Missing at the receiver"),
        next_step=_SEND_AGAIN,
        describe=_missing,
        repairable=True,
    ),
    FindingKind(
        name=EXTRA,
        permission="delivery.add_adremoval",
        title=gettext_lazy("Extra at the receiver"),
        next_step=gettext_lazy(
            "If the ad belongs there, book it. If not, choose “Remove extra ads”, which shows "
            "the exact rows first."
        ),
        describe=_extra,
    ),
    FindingKind(
        name=DIFFERENT,
        title=gettext_lazy("Different at the receiver"),
        next_step=_SEND_AGAIN,
        describe=_different,
        repairable=True,
    ),
    FindingKind(
        name=NEVER_CONFIRMED,
        title=gettext_lazy("Never confirmed"),
        next_step=gettext_lazy(
            "If it is waiting, check that a worker runs and that the receiver is up. "
            "Otherwise choose “Repair”, which queues it again."
        ),
        describe=_never_confirmed,
        repairable=True,
    ),
    FindingKind(
        name=DEAD_ITEM,
        title=gettext_lazy("Delivery stopped"),
        next_step=gettext_lazy(
            "Open the outbox item and mend its cause. Then replay it, or choose “Repair”."
        ),
        describe=_dead_item,
        repairable=True,
    ),
    FindingKind(
        name=NOT_CONNECTED,
        permission="portal.change_school",
        title=gettext_lazy("School not connected"),
        next_step=gettext_lazy(
            "Open the school and press “Connect to the receiver”. The ad then goes out by itself."
        ),
        describe=_not_connected,
    ),
    FindingKind(
        name=CONTRACT_SCHOOLS,
        title=gettext_lazy("Contract has too few schools at the receiver"),
        next_step=gettext_lazy("Choose “Repair”, which sends the contract's placements again."),
        describe=_contract_schools,
        repairable=True,
    ),
    FindingKind(
        name=SCHOOL_UNLISTED,
        permission="portal.change_school",
        title=gettext_lazy("School gone from the receiver"),
        next_step=gettext_lazy(
            "Ask whoever runs the receiver for the school, and press “Connect to the receiver”. "
            "Meanwhile clear its ID at the receiver, so that its placements reach other schools."
        ),
        describe=_school_unlisted,
    ),
    FindingKind(
        name=SILENT_SCREENS,
        title=gettext_lazy("A screen has gone silent"),
        next_step=gettext_lazy(
            "Ask the school to check its power and network. If a screen is out of use, have "
            "whoever runs the receiver stop watching it."
        ),
        describe=_silent_screens,
    ),
)
