"""Running the outbox in a test, and looking at both ends."""

import io
import json

from django.core.management import call_command
from django.db.models.functions import Now

from delivery.models import Destination, OutboxItem
from delivery.outbox.worker import Worker
from delivery.receiver.models import Ad


def drain():
    with Worker() as worker:
        worker.drain()
        return worker.totals()


def let_time_pass():
    """Everything that waits falls due. The outbox goes by the database's clock."""
    OutboxItem.objects.in_flight().update(due_at=Now())
    Destination.objects.filter(paused_at__isnull=False).update(probe_at=Now())


def command(name, *arguments):
    """A command's exit status and JSON."""
    output, status = io.StringIO(), 0
    try:
        call_command(name, *arguments, "--json", stdout=output)
    except SystemExit as stop:
        status = stop.code
    return status, json.loads(output.getvalue())


def shown_at(placement):
    """The ids of the schools at which the receiver shows it."""
    return set(Ad.objects.filter(portal_placement=placement.pk).values_list("school", flat=True))


def ids_of(schools):
    return {school.signage_id for school in schools}


def seconds_shown(placement):
    ads = Ad.objects.filter(portal_placement=placement.pk)
    return set(ads.values_list("duration_sec", flat=True))


def items_of(placement):
    return OutboxItem.objects.filter(kind="ad", key=str(placement.pk)).order_by("revision")


def states_of(placement):
    return list(items_of(placement).values_list("state", flat=True))


def edit(record, **values):
    type(record).objects.filter(pk=record.pk).update(**values)
