import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.utils.translation import gettext as _

from portal.access.lockout import unlock


class Command(changepassword.Command):
    help = "Changes a user's password, and lifts the lock that failed sign-ins put on them."

    def handle(self, *args: Any, **options: Any) -> str:
        lines = [str(super().handle(*args, **options))]
        if unlock(options["username"] or getpass.getuser()):
            lines.append(_("They were locked out after failed sign-ins. The lock is lifted."))
        return "\n".join(lines)
