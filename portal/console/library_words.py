"""Our own words, in the reader's language, for what Django and django-axes say."""

from axes.models import AccessAttempt
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

# Their strings that our catalogue rewords, marked so that it keeps them.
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

_STANDARD = {
    "add": _("Can add %(record)s"),
    "change": _("Can change %(record)s"),
    "delete": _("Can delete %(record)s"),
    "view": _("Can view %(record)s"),
}


def permission_name(permission: Permission) -> str:
    model = ContentType.objects.get_for_id(permission.content_type_id).model_class()
    if model is None:
        return permission.name
    meta = model._meta
    names = {
        f"{verb}_{meta.model_name}": wording % {"record": meta.verbose_name}
        for verb, wording in _STANDARD.items()
    } | dict(meta.permissions)
    return f"{meta.app_config.verbose_name} | {names.get(permission.codename, permission.name)}"


def failure_name(attempt: AccessAttempt) -> str:
    return _("Failed sign-ins as %(username)s") % {"username": attempt.username}


def name_library_records() -> None:
    """Pickers, read-only fields, titles and histories all call str(), and share no other hook."""
    for model, name in ((Permission, permission_name), (AccessAttempt, failure_name)):
        model.add_to_class("__str__", name)
