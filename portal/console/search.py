"""One box for any name, code or id. It asks each list's own search, so the two always agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.contrib.admin import AdminSite, ModelAdmin
from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from portal.console.menu import Entry, label_of
from portal.db.search import LONGEST_SEARCH, fold

SHOWN = 5
# These would only repeat what other lists find.
REPEATS = {
    "portal.booking",
    "portal.closedperiod",
    "portal.consent",
    "billing.account",
    "billing.document",
}


@dataclass(frozen=True)
class Hit:
    record: Model
    url: str


@dataclass(frozen=True)
class Found:
    title: str
    hits: list[Hit]
    has_more: bool
    list_url: str


def search_page(site: AdminSite, request: HttpRequest) -> HttpResponse:
    term = fold(request.GET.get("q", "")).replace("\0", "").strip()
    too_long = len(term) > LONGEST_SEARCH
    context = site.each_context(request)
    found = []
    if term and not too_long:
        for entry in _lists(context["available_apps"]):
            matches = _search(site.get_model_admin(entry["model"]), entry, request, term)
            found += [matches] if matches.hits else []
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


def _search(admin: ModelAdmin[Any], entry: Entry, request: HttpRequest, term: str) -> Found:
    records = _matching(admin, request, term) if admin.get_search_fields(request) else []
    page = f"admin:{admin.opts.app_label}_{admin.opts.model_name}_change"
    return Found(
        title=entry["name"],
        hits=[Hit(record, reverse(page, args=[quote(record.pk)])) for record in records[:SHOWN]],
        has_more=len(records) > SHOWN,
        list_url=f"{entry['admin_url']}?{urlencode({'q': term})}",
    )


def _matching(admin: ModelAdmin[Any], request: HttpRequest, term: str) -> list[Model]:
    rows, may_repeat = admin.get_search_results(request, admin.get_queryset(request), term)
    if may_repeat:
        rows = admin.get_queryset(request).filter(pk__in=rows.values("pk"))
    if isinstance(related := admin.list_select_related, list | tuple) and related:
        rows = rows.select_related(*related)
    return list(rows[: SHOWN + 1])
