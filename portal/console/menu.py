"""The menu, by task. Records are named, not imported, so it can list every package's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from portal.sheets.advertisers import ADVERTISERS
from portal.sheets.bans import BANS
from portal.sheets.contracts import CONTRACTS
from portal.sheets.loops import LOOPS
from portal.sheets.placements import PLACEMENTS
from portal.sheets.school_rows import BREAKS, CONTACTS
from portal.sheets.schools import SCHOOLS

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Entry = dict[str, Any]


@dataclass(frozen=True)
class Page:
    """A page that is not a model's list."""

    title: "StrOrPromise"
    url_name: str
    permissions: tuple[str, ...]


@dataclass(frozen=True)
class Section:
    key: str
    title: "StrOrPromise"
    entries: tuple[str | Page, ...]
    # How many of them, from the top, are in the menu. The rest are one level down, on “All pages”.
    shown: int = 0


_ACCOUNTS = ("billing.view_invoice", "billing.view_payment")
_FOR_CARDS = ("billing.stripeevent", "billing.dispute")
_RUNBOOK = Page(_("Runbook"), "runbook", ("delivery.view_outboxitem",))
_IMPORT_SCREENS = Page(
    _("Import screens"),
    "admin:receiver_screen_import",
    ("receiver.add_screen", "receiver.change_screen"),
)

SECTIONS = (
    Section(
        "selling",
        _("Selling"),
        (
            Page(_("New sale"), "admin:billing_quote_sale", ("billing.add_quote",)),
            "billing.quote",
            Page(
                _("Renew the year"),
                "admin:billing_quote_renewals",
                ("billing.view_quote", "portal.view_contract"),
            ),
            Page(
                _("Availability"),
                "admin:portal_loop_availability",
                ("portal.view_school", "portal.view_loop", "portal.view_placement"),
            ),
            "portal.advertiser",
            "portal.contract",
            "portal.placement",
            "portal.creative",
            Page(_("Reports to advertisers"), "admin:billing_reports", ("portal.view_advertiser",)),
            Page(_("Review queue"), "admin:portal_creative_queue", ("portal.view_creative",)),
        ),
        shown=9,
    ),
    Section(
        "schools",
        _("Schools and loops"),
        (
            "portal.school",
            "portal.loop",
            "portal.contact",
            "portal.calendar",
            "portal.closedperiod",
            "portal.consent",
            "portal.categoryban",
            "portal.veto",
            "portal.booking",
            Page(_("Term reports"), "admin:portal_school_term_reports", ("portal.view_school",)),
        ),
        shown=2,
    ),
    Section(
        "money",
        _("Billing and payments"),
        (
            Page(
                _("Issue a month's invoices"),
                "admin:billing_invoice_issue_month",
                ("billing.issue_invoice",),
            ),
            "billing.invoice",
            "billing.payment",
            "billing.letter",
            "billing.charge",
            "billing.creditproposal",
            Page(_("Reminders"), "admin:billing_invoice_reminders", _ACCOUNTS),
            "billing.receipt",
            "billing.creditnote",
            "billing.refund",
            "billing.dispute",
            "billing.document",
        ),
        shown=3,
    ),
    Section(
        "books",
        _("Bank and books"),
        (
            Page(
                _("Deposits to match"), "admin:billing_deposit_waiting", ("billing.view_deposit",)
            ),
            "billing.account",
            Page(
                _("Close the month"),
                "admin:billing_closedmonth_close",
                ("billing.view_closedmonth",),
            ),
            Page(
                _("Import a bank statement"),
                "admin:billing_deposit_import",
                ("billing.match_deposit",),
            ),
            "billing.deposit",
            "billing.bankstatement",
            Page(_("Balances as of a day"), "admin:billing_account_as_of", _ACCOUNTS),
            Page(_("Revenue by month"), "admin:billing_account_revenue", _ACCOUNTS),
            "billing.closedmonth",
        ),
        shown=3,
    ),
    Section(
        "running",
        _("Delivery and checks"),
        (
            "delivery.outboxitem",
            "delivery.finding",
            "delivery.run",
            "delivery.destination",
            "delivery.dailyrun",
            "delivery.alert",
            "billing.stripeevent",
            _RUNBOOK,
        ),
        shown=2,
    ),
    Section(
        "sheets",
        _("Spreadsheets"),
        (  # In the order that lets each sheet refer to those above it.
            Page(_("Import schools"), "admin:portal_school_import", SCHOOLS.permissions),
            Page(_("Import contacts"), "admin:portal_contact_import", CONTACTS.permissions),
            Page(
                _("Import closed periods"), "admin:portal_closedperiod_import", BREAKS.permissions
            ),
            Page(_("Import loops"), "admin:portal_loop_import", LOOPS.permissions),
            Page(
                _("Import advertisers"), "admin:portal_advertiser_import", ADVERTISERS.permissions
            ),
            Page(_("Import bans"), "admin:portal_categoryban_import", BANS.permissions),
            Page(
                _("Add many creatives"),
                "admin:portal_creative_add_many",
                ("portal.add_creative", "portal.change_creative"),
            ),
            Page(_("Import contracts"), "admin:portal_contract_import", CONTRACTS.permissions),
            Page(_("Import placements"), "admin:portal_placement_import", PLACEMENTS.permissions),
            _IMPORT_SCREENS,
        ),
    ),
    Section(
        "setup",
        _("Set-up"),
        (
            "billing.issuer",
            "billing.accountnames",
            "billing.openingbalance",
            "billing.payername",
            "billing.banklayout",
            "portal.category",
            "portal.user",
            "auth.group",
            "axes.accessattempt",
            "delivery.alertrecipient",
            "delivery.defaultowner",
        ),
    ),
)

# The whole menu of a host that only receives.
RECEIVING_SECTIONS = (
    Section(
        "receiver",
        _("Signage receiver"),
        (
            "receiver.site",
            "receiver.screen",
            "receiver.ad",
            "receiver.advertiserrecord",
            "receiver.playcount",
            "receiver.placementrecord",
            "receiver.contractrecord",
            "portal.calendar",
        ),
        shown=5,
    ),
    Section(
        "running",
        _("Delivery and checks"),
        (
            "delivery.finding",
            "delivery.alert",
            "delivery.outboxitem",
            "delivery.run",
            "delivery.destination",
            "delivery.dailyrun",
            _RUNBOOK,
        ),
        shown=2,
    ),
    Section(
        "setup",
        _("Set-up"),
        (
            "portal.user",
            "auth.group",
            "axes.accessattempt",
            "delivery.alertrecipient",
            "delivery.defaultowner",
        ),
    ),
)


def by_task(apps: list[Entry], request: HttpRequest) -> list[Entry]:
    """Regroup Django's list of apps. A model that no section names stays under its app."""
    unplaced = {label_of(model): model for app in apps for model in app["models"]}
    sections = RECEIVING_SECTIONS if settings.RECEIVE_ONLY else SECTIONS
    groups = [_group(section, unplaced, request) for section in sections]
    groups += [
        app | {"models": [model for model in app["models"] if label_of(model) in unplaced]}
        for app in ([] if settings.RECEIVE_ONLY else apps)
        # With a remote receiver, the built-in one's tables say nothing about the screens.
        if not (app["app_label"] == "receiver" and settings.SIGNAGE_URL)
    ]
    return [group for group in groups if group["models"]]


def whole_menu(groups: list[Entry]) -> list[Entry]:
    """Search still finds what cards left behind."""
    hidden = () if settings.STRIPE_SECRET_KEY else _FOR_CARDS
    return _only(groups, lambda entry: "model" not in entry or label_of(entry) not in hidden)


def main_menu(groups: list[Entry], path: str) -> list[Entry]:
    """What is used every week, the page that one is on, and the way to the rest."""
    if not any("is_main" in entry for group in groups for entry in group["models"]):
        return groups  # One app's own page.
    current, url = current_entry(groups, path), reverse("admin:all_pages")
    main = _only(groups, lambda entry: entry.get("is_main", False) or entry is current)
    rest = {"name": _("All pages"), "object_name": "all_pages", "admin_url": url}
    return [*main, {"name": _("More"), "app_label": "more", "app_url": url, "models": [rest]}]


def _only(groups: list[Entry], keep: Callable[[Entry], bool]) -> list[Entry]:
    kept = (group | {"models": list(filter(keep, group["models"]))} for group in groups)
    return [group for group in kept if group["models"]]


def current_entry(groups: list[Entry], path: str) -> Entry | None:
    """The closest match, since a page such as the review queue lies under a list's address."""
    entries = (entry for group in groups for entry in group["models"] if entry["admin_url"])
    above = [entry for entry in entries if path.startswith(entry["admin_url"])]
    return max(above, key=lambda entry: len(entry["admin_url"]), default=None)


def label_of(entry: Entry) -> str:
    return str(entry["model"]._meta.label_lower)


def _group(section: Section, unplaced: dict[str, Entry], request: HttpRequest) -> Entry:
    entries = (
        _page(each, request) if isinstance(each, Page) else unplaced.pop(each, None)
        for each in section.entries
    )
    return {
        "name": section.title,
        "app_label": section.key,
        "app_url": f"{reverse('admin:all_pages')}#menu-{section.key}",
        "models": [
            entry | {"is_main": place < section.shown}
            for place, entry in enumerate(entries)
            if entry
        ],
    }


def _page(page: Page, request: HttpRequest) -> Entry | None:
    is_elsewhere = page is _IMPORT_SCREENS and settings.SIGNAGE_URL
    if is_elsewhere or not request.user.has_perms(page.permissions):
        return None
    return {
        "name": page.title,
        "object_name": page.url_name.removeprefix("admin:"),
        "admin_url": reverse(page.url_name),
        "view_only": True,
    }
