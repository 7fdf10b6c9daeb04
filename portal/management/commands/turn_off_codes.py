from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from portal.access import codes, lockout
from portal.models import User
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Turns off a user's one-time codes, signs them out everywhere and lifts their lock."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def run(self, **options: Any) -> Report:
        user = User.objects.filter(username=options["username"]).first()
        if user is None:
            raise CommandError(_("No user is named “%(username)s”.") % options)
        if not user.uses_codes:
            return Report({"turned_off": False}, _("They do not use one-time codes."))
        codes.turn_off(user)
        lockout.unlock(user.username)
        done = _("%(username)s is signed out everywhere, and now signs in with a password alone.")
        return Report({"turned_off": True}, done % options)
