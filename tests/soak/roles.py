"""What each forked process does. Importing this loads all that they share."""

import gc
import json
import os
from datetime import timedelta
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.test import override_settings
from django.utils import timezone

from billing.demo import add_sample_issuer
from delivery.demo.sales import add_placements
from delivery.management.commands import process_outbox
from delivery.outbox.handlers import load_handlers
from portal.booking import rebooking
from portal.models import School
from portal.project import schema
from portal.project.child import WebServer
from portal.project.wsgi import application
from tests.soak import checker, platform_checker, platform_staff
from tests.soak.staff import EDITED, REMOVALS, Cashier, Editor, Remover

FOLDER = Path(os.environ["SOAK_FOLDER"])
PLACEMENTS = int(os.environ["SOAK_PLACEMENTS"])
# Roomy, so that the rule against overselling refuses no edit.
ROTATION_SECONDS = 3600

import_module(settings.ROOT_URLCONF)
load_handlers()
gc.freeze()


class LoadedWebServer(WebServer):
    def load(self):
        return application


def migrate():
    schema.migrate()


def sell(*, first_day, left_alone):
    add_placements(PLACEMENTS, starts_on=first_day)
    edited = {model.__name__: model.objects.values_list("pk", flat=True) for model in EDITED}
    (FOLDER / "edited").write_text(json.dumps({k: list(v) for k, v in edited.items()}, default=str))
    add_placements(left_alone, starts_on=first_day)
    with rebooking():
        School.objects.update(rotation_seconds=ROTATION_SECONDS)


def seed():
    sell(first_day=timezone.localdate().replace(day=1), left_alone=REMOVALS)
    add_sample_issuer()
    with connection.cursor() as cursor:
        cursor.execute(checker.NOTE_ORDERS, ["{}"])
        cursor.execute("ANALYZE")


def seed_for_platform():
    """From last month, so that a period can be over. The platform then takes the schools' ids."""
    last_month = timezone.localdate().replace(day=1) - timedelta(days=1)
    with override_settings(SIGNAGE_PROTOCOL="keiji", SIGNAGE_URL=""):
        sell(first_day=last_month.replace(day=1), left_alone=PLACEMENTS)
    platform_staff.add_second_creatives()
    with connection.cursor() as cursor:
        cursor.execute(platform_checker.NOTE_WISHES)
        cursor.execute("ANALYZE")


def web():
    ready = os.open(os.devnull, os.O_WRONLY)
    LoadedWebServer(listener=int(os.environ["SOAK_LISTENER"]), ready=ready).run()


def worker():
    """Past the command's opening check of the schema, which costs more than all else in a start."""
    process_outbox.Command().run(watch=True)


def editor():
    kind = platform_staff.Editor if os.environ["SOAK_AGAINST"] == "platform" else Editor
    kind(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def overtaker():
    platform_staff.Overtaker(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def cashier():
    Cashier(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def remover():
    Remover(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()
