"""Strings of Django and django-axes that our catalogue rewords, marked so that it keeps them."""

from django.utils.translation import gettext_noop

REWORDED = (
    gettext_noop("Select %s to change"),
    gettext_noop("Select %s to view"),
    gettext_noop("Add %s"),
    gettext_noop("Change %s"),
    gettext_noop("View %s"),
    gettext_noop("Add %(name)s"),
    gettext_noop("None available"),
    gettext_noop("access attempt"),
    gettext_noop("access attempts"),
    gettext_noop("Username"),
    gettext_noop("Failed Logins"),
    gettext_noop("User Agent"),
    gettext_noop("permissions"),
)
