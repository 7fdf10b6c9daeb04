"""The ready-made groups. Every migrate sets their permissions to what GRANTS says."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.apps import apps as installed
from django.db import DEFAULT_DB_ALIAS, transaction

if TYPE_CHECKING:
    from django.apps.registry import Apps

# A group's name is stored once for all readers, so it carries both languages.
ROLES = {
    "sales": "営業 / Sales",
    "review": "審査 / Review",
    "accounting": "経理 / Accounting",
    "operations": "運用 / Operations",
    "read_only": "閲覧のみ / Read-only",
}

VIEW = "view"
EDIT = "view add change delete"

_ALL_VIEW = dict.fromkeys(ROLES, VIEW)
_SALES_EDITS = _ALL_VIEW | {"sales": EDIT}
_SCHOOLS = _SALES_EDITS | {"operations": EDIT}
_SYSTEM = {"operations": VIEW, "read_only": VIEW}
_BOOKS = {"sales": VIEW, "accounting": VIEW, "operations": VIEW, "read_only": VIEW}
_TRIAGE = "view repair accept manage"

# Each role's verbs, for a whole app or for one model. A model's line replaces its app's.
GRANTS: dict[str, dict[str, str]] = {
    "portal": _SALES_EDITS,
    "portal.advertiser": _SALES_EDITS | {"accounting": "view change"},
    "portal.booking": _ALL_VIEW,
    "portal.category": _SALES_EDITS | {"review": EDIT, "operations": "view add"},
    "portal.creative": _SALES_EDITS | {"review": "view review"},
    "portal.school": _SCHOOLS,
    "portal.contact": _SCHOOLS,
    "portal.calendar": _SCHOOLS,
    "portal.break": _SCHOOLS,
    "portal.openday": _SCHOOLS,
    "portal.closedperiod": _SCHOOLS,
    "portal.consent": _ALL_VIEW | {"sales": "view add", "operations": "view add"},
    "portal.categoryban": _SCHOOLS,
    "portal.veto": _SCHOOLS,
    "portal.loop": _SCHOOLS,
    "portal.loopschool": _SCHOOLS,
    "portal.user": {},
    "delivery": _SYSTEM,
    "delivery.adremoval": {"operations": "add"},
    "delivery.alertrecipient": _SYSTEM | {"operations": EDIT},
    "delivery.defaultowner": _SYSTEM | {"operations": EDIT},
    "delivery.outboxitem": _BOOKS
    | {"accounting": "view replay", "operations": "view replay discard"},
    "delivery.run": _BOOKS | {"accounting": "view start", "operations": "view start"},
    "delivery.finding": _BOOKS
    | {"sales": "view manage", "accounting": _TRIAGE, "operations": _TRIAGE},
    "receiver": _SYSTEM,
    "receiver.site": _SYSTEM | {"operations": "view add change"},
    "receiver.screen": _SYSTEM | {"operations": "view add change"},
    "billing": _BOOKS,
    "billing.quote": _BOOKS | {"sales": "view add answer"},
    "billing.charge": _BOOKS | {"accounting": EDIT},
    "billing.creditproposal": _BOOKS | {"accounting": "view decide"},
    "billing.document": _BOOKS | {"accounting": "view send"},
    "billing.invoice": _BOOKS | {"accounting": "view issue credit"},
    "billing.issuer": _BOOKS | {"accounting": "view add change"},
    "billing.payment": _BOOKS | {"accounting": "view add allocate refund withdraw"},
    "billing.deposit": _BOOKS | {"accounting": "view match"},
    "billing.payername": _BOOKS | {"accounting": "view delete"},
    "billing.banklayout": _BOOKS | {"accounting": "view delete"},
    "billing.openingbalance": _BOOKS | {"accounting": "view add"},
    "billing.accountnames": _BOOKS | {"accounting": "view add change"},
    "billing.closedmonth": _BOOKS | {"accounting": "view add reopen"},
    "axes.accessattempt": {"operations": "view delete"},
}


def granted(role: str) -> Iterator[tuple[str, str]]:
    """The app label and codename of each permission that the role has."""
    for model in installed.get_models():
        meta = model._meta
        line = GRANTS.get(meta.label_lower, GRANTS.get(meta.app_label, {}))
        for verb in line.get(role, "").split():
            yield meta.app_label, f"{verb}_{meta.model_name}"


def sync_groups(*, apps: "Apps" = installed, using: str = DEFAULT_DB_ALIAS, **_signal: Any) -> None:
    """Make the groups that are missing and set their permissions. Members are left alone."""
    try:
        groups = apps.get_model("auth", "Group").objects.using(using)
        permissions = apps.get_model("auth", "Permission").objects.using(using)
    except LookupError:  # Migrated to a point before there are groups.
        return
    ids = {
        (app_label, codename): pk
        for app_label, codename, pk in permissions.values_list(
            "content_type__app_label", "codename", "pk"
        )
    }
    with transaction.atomic(using=using):
        for role, name in ROLES.items():
            group, _made = groups.get_or_create(name=name)
            group.permissions.set([ids[key] for key in granted(role) if key in ids])
