"""Status checks of the installation itself: its disk, its database, its backups, its errors.

None of them writes, so the outside monitor hears of a full disk when no alert can be queued.
"""

import shutil
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.operations.checks import Concern, Moment, Reading, noted_trouble, status_check
from delivery.operations.runbook import ADVICE, url_of_check
from delivery.outbox.causes import Cause
from portal.access.codes import with_unreadable_seeds
from portal.console.display import Tone, name_some
from portal.db_errors import seconds_since_disk_full
from portal.models import Backup

OPERATORS = "delivery.view_dailyrun"
MEGABYTE = 1024 * 1024
# Whichever is less, so that neither a small disk nor a huge one cries wolf.
LOW_SHARE, LOW_BYTES = 0.1, 5 * 1024 * MEGABYTE
FULL_COUNTS_FOR_SECONDS = 600


@status_check(OPERATORS)
def disk_free_megabytes() -> Reading:
    """KEIJI_HOME's disk is measured. A database elsewhere is known only by what it refuses."""
    total, _used, free = shutil.disk_usage(settings.KEIJI_HOME)
    concerns = []
    if seconds_since_disk_full() < FULL_COUNTS_FOR_SECONDS:
        summary = _("The database has refused a write, because its disk is full.")
        concerns.append(_concern("disk_free_megabytes", summary, key="full"))
    if free < min(total * LOW_SHARE, LOW_BYTES):
        summary = _("The disk of %(folder)s is nearly full.") % {"folder": settings.KEIJI_HOME}
        concerns.append(_concern("disk_free_megabytes", summary, key="low"))
    return Reading(free // MEGABYTE, concerns)


@status_check(OPERATORS)
def read_only_database() -> Reading:
    return Reading.of([_concern("read_only_database")] if is_read_only() else [])


def is_read_only() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SHOW transaction_read_only")
        return bool(cursor.fetchone()[0] == "on")


@status_check(OPERATORS)
def backup_age_seconds() -> Reading:
    """Silent until the first backup, since some installations back up by other means."""
    last = Backup.objects.aggregate(at=Max("made_at"))["at"]
    if last is None:
        return Reading(0)
    age, url = timezone.now() - last, url_of_check("backup_age_seconds")
    late = 0 < settings.BACKUP_LATE_AFTER_HOURS < age / timedelta(hours=1)
    return Reading(
        max(0, int(age.total_seconds())),
        [Concern(cause=ADVICE["backup_age_seconds"], url=url, since=last)] if late else [],
        Moment(_("Last backup"), last, url),
    )


@status_check(OPERATORS)
def unreadable_seeds() -> Reading:
    users = with_unreadable_seeds()
    summary = f"{ADVICE['unreadable_seeds'].summary} ({name_some(users)})"
    return Reading(len(users), [_concern("unreadable_seeds", summary)] if users else [])


@status_check(OPERATORS)
def failed_uploads() -> Reading:
    return noted_trouble("failed_uploads")


@status_check(OPERATORS)
def unreadable_files() -> Reading:
    return noted_trouble("unreadable_files")


@status_check(OPERATORS)
def unexpected_errors() -> Reading:
    return noted_trouble("unexpected_errors")


@status_check(OPERATORS)
def rejected_counts() -> Reading:
    return noted_trouble("rejected_counts")


def _concern(check: str, summary: str = "", *, key: str = "") -> Concern:
    advice = ADVICE[check]
    cause = Cause(summary or advice.summary, advice.next_step, advice.who)
    return Concern(cause=cause, url=url_of_check(check), key=key, tone=Tone.BAD)
