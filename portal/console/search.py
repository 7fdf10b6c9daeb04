"""One box for any name, code or id. It asks each list's own search, so the two always agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib.admin import AdminSite
from django.contrib.admin.utils import display_for_field, label_for_field, lookup_field
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from portal.console.display import NOTHING, record_url
from portal.console.menu import Entry, label_of
from portal.db.search import id_in
from portal.db.spellings import LONGEST_SEARCH, fold, is_found_in, words_in

SHOWN = 5
# These would only repeat what other lists find.
REPEATS = {
    "portal.booking",
    "portal.categoryban",
    "portal.closedperiod",
    "portal.consent",
    "billing.account",
    "billing.document",
    "receiver.playcount",
}
# So would the receiver's copies, by name. An id may be of something that only the receiver has.
_BY_ID_ONLY = {
    "receiver.site",
    "receiver.advertiserrecord",
    "receiver.contractrecord",
    "receiver.placementrecord",
    "receiver.ad",
}
# What a result shows to choose by: columns of its list, which cost no query of their own.
COLUMNS = {
    "portal.advertiser": "state category account_owner",
    "portal.contract": "state advertiser_link period fee_today",
    "portal.placement": "state advertiser where period",
    "portal.creative": "state advertiser",
    "portal.school": "state location",
    "portal.loop": "school_count",
    "portal.contact": "party email phone",
    "portal.calendar": "week",
    "portal.veto": "reason",
    "portal.category": "advertiser_count",
    "portal.user": "email roles",
    "billing.quote": "state customer amount valid_until",
    "billing.invoice": "state counterparty issued_on first_day last_day amount owed",
    "billing.payment": "remainder payer reference",
    "billing.letter": "state customer",
    "billing.charge": "advertiser_link amount charged_on",
    "billing.creditproposal": "state advertiser_link",
    "billing.receipt": "counterparty issued_on amount",
    "billing.creditnote": "counterparty issued_on amount",
    "billing.refund": "state payee",
    "billing.dispute": "state advertiser held",
    "billing.deposit": "state customer",
    "billing.closedmonth": "reason",
    "billing.openingbalance": "state advertiser issued_on owed",
    "billing.payername": "advertiser",
    "billing.stripeevent": "outcome type received",
    "delivery.outboxitem": "badge kind_label about",
    "delivery.finding": "state_badge cause advertiser since",
    "delivery.alert": "state raised",
    "receiver.site": "ads_shown screens_in_use",
    "receiver.screen": "status last_heard",
    "receiver.advertiserrecord": "state industry",
    "receiver.contractrecord": "advertiser starts ends fee",
    "receiver.placementrecord": "advertiser received",
    "receiver.ad": "school advertiser starts_at ends_at",
}


@dataclass(frozen=True)
class Hit:
    record: Model
    url: str
    # Each with its column's heading.
    facts: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        """A record that has only an id for a name goes by its kind, and its facts tell the rest."""
        name = str(self.record)
        return str(capfirst(self.record._meta.verbose_name)) if id_in(name) else name


@dataclass(frozen=True)
class Found:
    title: str
    hits: list[Hit]
    has_more: bool
    list_url: str


def search_page(site: AdminSite, request: HttpRequest) -> HttpResponse:
    term = request.GET.get("q", "").replace("\0", "").strip()
    too_long = len(fold(term)) > LONGEST_SEARCH
    context = site.each_context(request)
    found = []
    if words_in(term) and not too_long:
        for entry in _lists(context["available_apps"]):
            matches = _search(site.get_model_admin(entry["model"]), entry, request, term)
            found += [matches] if matches.hits else []
    # A school comes before the placements that were found through it.
    found.sort(key=lambda each: not is_found_in(each.hits[0].name, typed=term))
    hits = [hit for each in found for hit in each.hits]
    if len(hits) == 1:
        return HttpResponseRedirect(hits[0].url)
    context |= {
        "title": _("Search"),
        "searched": term,
        "found": found,
        "too_long": too_long,
        "longest": LONGEST_SEARCH,
    }
    return TemplateResponse(request, "admin/search_results.html", context)


def _lists(menu: list[Entry]) -> Iterator[Entry]:
    """The menu holds a list's address only for someone who may read it."""
    for group in menu:
        for entry in group["models"]:
            if "model" in entry and entry["admin_url"] and label_of(entry) not in REPEATS:
                yield entry


def _search(admin: Any, entry: Entry, request: HttpRequest, term: str) -> Found:
    ids = _first_matches(admin, request, term) if admin.get_search_fields(request) else []
    # The list of schools would keep to our own.
    query = {"q": term} | ({"scope": "all"} if label_of(entry) == "portal.school" else {})
    return Found(
        title=entry["name"],
        hits=_hits(admin, request, ids[:SHOWN]) if ids else [],
        has_more=len(ids) > SHOWN,
        list_url=f"{entry['admin_url']}?{urlencode(query)}",
    )


def _first_matches(admin: Any, request: HttpRequest, term: str) -> list[Any]:
    """Only ids, so that a list's totals and states are worked out for just the rows shown."""
    if settings.RECEIVE_ONLY or admin.opts.label_lower not in _BY_ID_ONLY:
        rows, _repeats = admin.get_search_results(request, admin.get_queryset(request), term)
    elif pasted := id_in(term):
        rows = admin.get_queryset(request).filter(admin.with_id(request, pasted))
    else:
        return []
    return list(admin.first_ids(rows, SHOWN + 1))


def _hits(admin: Any, request: HttpRequest, ids: list[Any]) -> list[Hit]:
    rows = admin.get_queryset(request).filter(pk__in=ids).order_by()
    if isinstance(related := admin.list_select_related, list | tuple) and related:
        rows = rows.select_related(*related)
    records = sorted(rows, key=lambda record: ids.index(record.pk))
    admin.prepare_rows(records)
    return [Hit(each, record_url(admin.model, each.pk), _facts(admin, each)) for each in records]


def _facts(admin: Any, record: Model) -> tuple[tuple[str, str], ...]:
    facts = []
    for column in COLUMNS.get(admin.opts.label_lower, "").split():
        field, _attribute, value = lookup_field(column, record, admin)
        shown = display_for_field(value, field, NOTHING) if field else value
        if shown not in (None, "", NOTHING):
            heading = str(label_for_field(column, admin.model, admin))
            facts.append((capfirst(heading), shown))
    return tuple(facts)
