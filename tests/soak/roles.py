"""What each forked process does. Importing this loads all that they share."""

import gc
import json
import os
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.db import connection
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
from tests.soak import checker
from tests.soak.staff import EDITED, REMOVALS, Cashier, Editor, Remover

FOLDER = Path(os.environ["SOAK_FOLDER"])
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


def seed():
    first_day = timezone.localdate().replace(day=1)
    add_placements(int(os.environ["SOAK_PLACEMENTS"]), starts_on=first_day)
    edited = {model.__name__: model.objects.values_list("pk", flat=True) for model in EDITED}
    (FOLDER / "edited").write_text(json.dumps({k: list(v) for k, v in edited.items()}, default=str))
    add_placements(REMOVALS, starts_on=first_day)
    add_sample_issuer()
    with rebooking(), connection.cursor() as cursor:
        School.objects.update(rotation_seconds=ROTATION_SECONDS)
        cursor.execute(checker.NOTE_ORDERS, ["{}"])
        cursor.execute("ANALYZE")


def web():
    ready = os.open(os.devnull, os.O_WRONLY)
    LoadedWebServer(listener=int(os.environ["SOAK_LISTENER"]), ready=ready).run()


def worker():
    """Past the command's opening check of the schema, which costs more than all else in a start."""
    process_outbox.Command().run(watch=True)


def editor():
    Editor(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def cashier():
    Cashier(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def remover():
    Remover(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()
