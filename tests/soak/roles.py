"""What each forked process does. Importing this loads all that they share."""

import gc
import json
import os
from datetime import timedelta
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.backends.signals import connection_created
from django.test import override_settings
from django.utils import timezone

from billing.demo import add_sample_issuer
from billing.documents.pdf.font import write_subset
from delivery.demo.sales import add_placements
from delivery.management.commands import process_outbox
from delivery.outbox.handlers import load_handlers
from portal.booking import rebooking
from portal.models import School
from portal.project import schema
from portal.project.child import WebServer
from portal.project.wsgi import application
from portal.sheets.reader import decode
from tests.soak import checker, guards, platform_checker, platform_staff, sellers
from tests.soak.bookkeepers import Bookkeeper
from tests.soak.staff import EDITED, REMOVALS, Cashier, Remover, SwappingEditor, add_payer_names
from tests.soak.stage import CHECKOUT
from tests.soak.traps import Traps

FOLDER = Path(os.environ["SOAK_FOLDER"])
PLACEMENTS = int(os.environ["SOAK_PLACEMENTS"])
# Roomy, so that the rule against overselling refuses no edit.
ROTATION_SECONDS = 3600
ASKING_SCHOOLS = 4


def warm_up():
    """What the office loads on first use, or each restart would spend a second on it."""
    for module in ("fpdf", "segno", "stripe.checkout", "delivery.publishing.transport.http"):
        import_module(module)
    wording = "".join(each.read_text() for each in (CHECKOUT / "billing/documents").rglob("*.py"))
    write_subset("".join(filter(str.isprintable, set(wording))), FOLDER / "warm.ttf")
    decode("見本".encode("cp932"))


import_module(settings.ROOT_URLCONF)
if "SOAK_RECEIVER" in os.environ:
    warm_up()
    connection_created.connect(Traps(FOLDER).watch, weak=False)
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
    add_payer_names()
    platform_staff.add_second_creatives()
    sellers.add_market()
    edited = School.objects.filter(pk__in=json.loads((FOLDER / "edited").read_text())["School"])
    sellers.add_teachers(
        [*edited.order_by("code")[::2][:ASKING_SCHOOLS], sellers.scarce_schools()[0]]
    )
    sellers.ask()
    named(sellers.Seller).sell(days_valid=2)
    guards.drop_rule(os.environ["SOAK_WITHOUT"])
    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE soak_order")  # Nothing has been sent yet.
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
    kind = platform_staff.Editor if os.environ["SOAK_AGAINST"] == "platform" else SwappingEditor
    kind(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def overtaker():
    platform_staff.Overtaker(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def cashier():
    Cashier(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()


def named(kind):
    return kind(name=os.environ["SOAK_NAME"], seed=os.environ["SOAK_SEED"], folder=FOLDER)


def bookkeeper():
    named(Bookkeeper).work()


def seller():
    named(sellers.Seller).work()


def last_round():
    """For what came in after the others had left."""
    named(Bookkeeper).finish()
    sellers.ask()


def remover():
    Remover(seed=os.environ["SOAK_SEED"], folder=FOLDER).work()
