"""In place of django-otp's command, whose code would be stored in the clear and never accepted."""

from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from portal.access import codes
from portal.models import User
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Prints one more recovery code for a user, whose one-time codes stay on."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("-t", "--token", default="", help="The code, in place of a random one.")

    def run(self, **options: Any) -> Report:
        user = User.objects.filter(username=options["username"]).first()
        if user is None:
            raise CommandError(_("No user is named “%(username)s”.") % options)
        if not user.uses_codes:
            raise CommandError(_("They do not use one-time codes."))
        if codes.is_app_code(options["token"]):
            raise CommandError(_("Six digits would be taken for the app's code. Choose another."))
        code = codes.add_recovery_code(user, options["token"])
        return Report({"code": code}, code)
