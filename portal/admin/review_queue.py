"""The creatives that wait for review, each as a screen will show it."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Least
from django.http import Http404, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from portal import review
from portal.console.bulk import why_skipped
from portal.db.queries import count_of
from portal.db_errors import DATABASE_ERRORS, classify
from portal.media.storage import asset_path
from portal.models import Creative, Placement, Swap
from portal.models.placements import RUNNING
from portal.sales.cuts import cuts_of_creatives

PER_PAGE = 10  # Each card loads its file.


def screen(creative: Creative, *, small: bool = False) -> str:
    markup = (
        '<video class="{size}" src="{path}" aria-label="{title}" preload="metadata" {controls}>'
        "</video>"
        if creative.media_type == "video"
        else '<img class="{size}" src="{path}" alt="{title}" loading="lazy">'
    )
    return format_html(
        markup,
        size="screen screen-small" if small else "screen",
        path=asset_path(str(creative.file)),
        title=creative.title,
        controls="" if small else "controls",
    )


def as_on_screen(creative: Creative, *, cuts: list[str] | None = None) -> str:
    """The file on a 16:9 screen with its caption, and what will look wrong there.

    A page of many passes `cuts`, having read them for all at once.
    """
    if cuts is None:
        cuts = cuts_of_creatives([creative])[creative.pk]
    context = {"creative": creative, "cuts": cuts}
    return render_to_string("admin/portal/creative/screen.html", context)


def queue_view(model_admin: admin.ModelAdmin[Creative], request: Any) -> HttpResponse:
    may_review = request.user.has_perm("portal.review_creative")
    if not model_admin.has_view_permission(request):
        raise PermissionDenied
    if request.method == "POST":
        if not may_review:
            raise PermissionDenied
        if _decide(request):
            return HttpResponseRedirect(request.get_full_path())
    page = Paginator(_waiting(), PER_PAGE).get_page(request.GET.get("page"))
    told, cuts = review.told_of_verdict(list(page)), cuts_of_creatives(list(page))
    cards = [
        {
            "creative": creative,
            "screen": as_on_screen(creative, cuts=cuts[creative.pk]),
            "fingerprint": review.fingerprint(creative),
            "not_theirs_to_approve": review.needs_someone_else(creative, by=request.user),
            "told": told[creative.pk],
            "reason": request.POST.get("reason", "") if _is_posted(creative, request) else "",
        }
        for creative in page
    ]
    context = {
        **model_admin.admin_site.each_context(request),
        "title": _("Review queue"),
        "opts": model_admin.opts,
        "page": page,
        "cards": cards,
        "may_review": may_review,
    }
    return TemplateResponse(request, "admin/portal/creative/queue.html", context)


def _waiting() -> QuerySet[Any]:
    """What is needed on a screen soonest comes first."""
    placements = Placement.objects.filter(status__in=RUNNING)
    # A new sale's placement has no creative until this one is approved.
    is_for = Q(creative=OuterRef("pk")) | Q(
        creative=None, contract__advertiser=OuterRef("advertiser")
    )
    starts = placements.filter(is_for).order_by("starts_on").values("starts_on")
    swaps = Swap.objects.filter(creative=OuterRef("pk")).order_by("due_on").values("due_on")
    return (
        Creative.objects.filter(status=Creative.Status.SUBMITTED)
        .select_related("advertiser__category", "submitted_by")
        .annotate(
            needed_on=Least(Subquery(starts[:1]), Subquery(swaps[:1])),
            in_use=count_of(placements, per="creative"),
        )
        .order_by(F("needed_on").asc(nulls_last=True), "pk")
    )


def _is_posted(creative: Creative, request: Any) -> bool:
    return bool(request.POST.get("creative") == str(creative.pk))


def _decide(request: Any) -> bool:
    """False if the reviewer should try again, with what they typed."""
    posted, pk = request.POST, request.POST.get("creative", "")
    if not (pk.isascii() and pk.isdigit() and len(pk) < 19):
        raise Http404
    chosen = list(Creative.objects.filter(pk=pk))
    try:
        if posted.get("verdict") == "approve":
            outcome = review.approve(chosen, by=request.user, seen={posted.get("seen", "")})
            done = _("“%(title)s” was approved.")
        else:
            outcome = review.reject(chosen, by=request.user, reason=posted.get("reason", ""))
            done = _("“%(title)s” was rejected.")
    except review.ReasonMissingError as error:
        messages.error(request, str(error))
        return False
    except DATABASE_ERRORS as error:
        messages.error(request, classify(error).message)
        return False
    if not chosen:
        messages.warning(request, _("It has been deleted."))
    for creative in outcome.done:
        messages.success(request, done % {"title": creative.title})
    for sentence in why_skipped(outcome.skipped):
        messages.warning(request, sentence)
    return True
