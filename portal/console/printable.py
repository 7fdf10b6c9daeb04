"""The check on typed text, whether staff type it or someone behind a link does."""

import re

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

# Django refuses NUL itself. Tabs and line breaks are ordinary in a note.
_UNPRINTABLE = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def refuse_unprintable(text: str) -> None:
    if found := _UNPRINTABLE.search(text):
        raise ValidationError(
            _("Character %(position)d cannot be printed. Delete it, or type the text again."),
            code="unprintable",
            params={"position": found.start() + 1},
        )
