"""Django's own strings that our catalogue rewords, marked here so that it keeps them."""

from django.utils.translation import gettext_noop

REWORDED = (
    gettext_noop("Select %s to change"),
    gettext_noop("Select %s to view"),
    gettext_noop("Add %s"),
    gettext_noop("Change %s"),
    gettext_noop("View %s"),
    gettext_noop("Add %(name)s"),
    gettext_noop("None available"),
)
