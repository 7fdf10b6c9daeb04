import fcntl
import secrets
import shutil
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import CommandError, CommandParser, call_command
from django.db import connection
from django.db.models import Count
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from portal.management.commands import serve
from portal.models import Advertiser, User
from portal.project.home import keep_first
from portal.project.postgres.cluster import cluster_at
from portal.project.schema import migrate

USERNAME = "demo"
EMAIL = "demo@example.com"


class Command(serve.Command):
    help = "Serves a separate demo database with sample data, and prints a generated login."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--reset", action="store_true", help="Delete the demo's data and load it afresh."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        # The command line chooses the demo's home before settings load; call_command cannot.
        if not settings.DEMO:
            raise CommandError(_("The demo runs only from the command line, as `keiji demo`."))
        with (settings.KEIJI_HOME / "demo.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                message = _("The demo is already running, at %(url)s")
                raise CommandError(message % {"url": f"{settings.BASE_URL}/admin/"}) from None
            super().handle(*args, **options)

    def prepare(self, options: dict[str, Any]) -> list[str]:
        # Left behind when loading is cut short, so that half a demo is never served.
        loading = settings.KEIJI_HOME / "loading"
        self.say(_("Starting the demo in %(folder)s") % {"folder": settings.KEIJI_HOME})
        if options["reset"] or loading.exists():
            delete_demo_data()
        migrate()
        password = make_login()  # First, so that the sample findings have an owner to write to.
        if not Advertiser.objects.exists():
            self.say(_("Loading sample data. One delivery fails on purpose, for you to replay."))
            loading.touch()
            call_command("seed_demo", showcase=True, verbosity=0)
        else:
            import_string("delivery.demo.schools.catch_up")(today=timezone.localdate())
        loading.unlink(missing_ok=True)
        return [
            *screen_lines(),
            _("Username: %(username)s") % {"username": USERNAME},
            _("Password: %(password)s") % {"password": password},
        ]


def screen_lines() -> list[str]:
    """The address of the screen with the most to show."""
    in_use = apps.get_model("receiver.Screen").objects.filter(revoked_at=None)
    busiest = in_use.alias(ads=Count("school__ads")).order_by("-ads", "school__code", "name")
    return [_("Screen: %(url)s") % {"url": screen.address} for screen in busiest[:1]]


def delete_demo_data() -> None:
    connection.close()
    cluster_at(settings.KEIJI_HOME).destroy()
    for folder in (settings.MEDIA_ROOT, settings.DEMO_MAIL_FOLDER):
        shutil.rmtree(folder, ignore_errors=True)


def make_login() -> str:
    """Make sure that the printed login works, whatever was done to the user in the last run."""
    password = keep_first(settings.KEIJI_HOME / "password", secrets.token_hex(10))
    rights = {"is_active": True, "is_staff": True, "is_superuser": True}
    user, _created = User.objects.update_or_create(
        username=USERNAME, defaults=rights, create_defaults={**rights, "email": EMAIL}
    )
    if not user.check_password(password):  # Setting it again would sign the browser out.
        user.set_password(password)
        user.save(update_fields=["password"])
    return password
