"""The action that takes extra ads down, after showing them as the receiver has them now."""

from typing import Any

from django.contrib import admin, messages
from django.core import signing
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.models import Finding
from delivery.reconciliation.ads.observations import school_names
from delivery.reconciliation.ads.reconciler import AdReconciler
from delivery.reconciliation.ads.removals import MAX_FINDINGS, Extra, find_extras, remove_extras
from delivery.reconciliation.base import UnreadableError
from delivery.reconciliation.resolving import report_repairs
from portal.admin.actions import ROWS_FIELD, report
from portal.console.bulk import BulkResult
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User

TITLE = gettext_lazy("Remove extra ads")
_SALT = "extra ads"


@admin.action(description=TITLE, permissions=["remove_ads"])
def remove_extra_ads(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, chosen: QuerySet[Finding]
) -> HttpResponse | None:
    try:
        if ROWS_FIELD in request.POST:
            report(model_admin, request, _remove(request))
            return None
        return _ask(model_admin, request, list(chosen[: MAX_FINDINGS + 1]))
    except UnreadableError as error:
        problem = str(error)
    except DATABASE_ERRORS as error:
        problem = classify(error).message
    message = _("Nothing was removed. %(problem)s") % {"problem": problem}
    model_admin.message_user(request, message, messages.ERROR)
    return None


def _ask(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, findings: list[Finding]
) -> HttpResponse | None:
    if len(findings) > MAX_FINDINGS:
        refusal = _("Nothing was done: choose at most %(limit)d rows at a time.")
        model_admin.message_user(request, refusal % {"limit": MAX_FINDINGS}, messages.ERROR)
        return None
    extras, result = find_extras(findings)
    if not extras:
        report(model_admin, request, result)
        return None
    shown = {str(extra.finding.pk): extra.fingerprint for extra in extras}
    context = {
        **model_admin.admin_site.each_context(request),
        "title": TITLE,
        "opts": model_admin.opts,
        "action": remove_extra_ads.__name__,
        "rows": [extra.finding for extra in extras],
        "ads": _table(extras),
        "skipped": result.skipped,
        "signed_rows": signing.dumps(shown, salt=_SALT, compress=True),
    }
    return TemplateResponse(request, "admin/delivery/remove_extra_ads.html", context)


def _table(extras: list[Extra]) -> list[dict[str, object]]:
    names = school_names(row.ad.v2_school_id for extra in extras for row in extra.rows)
    return [
        {
            "finding": finding,
            "ad": row.ad,
            "school": names.get(row.ad.v2_school_id),
            "pictures": [row.ad.model_dump(include={"asset_fetch_url", "media_type", "title"})],
        }
        for finding, rows in extras
        for row in rows
    ]


def _remove(request: HttpRequest) -> BulkResult[Finding]:
    try:
        shown = signing.loads(request.POST[ROWS_FIELD], salt=_SALT)
    except signing.BadSignature as error:
        raise BadRequest("The confirmed rows are not the ones that were shown.") from error
    extras, result = find_extras(list(Finding.objects.filter(pk__in=shown)))
    unchanged = []
    for extra in extras:
        if extra.fingerprint == shown[str(extra.finding.pk)]:
            unchanged.append(extra)
        else:
            changed = _("Its ads have changed since they were shown. Choose it again to see them.")
            result.skipped.append((extra.finding, changed))
    by = User.objects.get(pk=request.user.pk or 0)
    remove_extras(unchanged, by=by)
    report_repairs({extra.finding: "" for extra in unchanged}, AdReconciler(), result, by=by)
    return result
