"""The page on which a person confirms which of our schools each of the platform's is."""

from http import HTTPStatus
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from delivery.outbox.causes import general_cause
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.kimiterrace.linking import (
    NoSecondsError,
    Suggestion,
    link_schools,
    read_links,
)
from portal.admin.actions import add_refusal, report
from portal.admin.fields import NumberField
from portal.console.display import list_url, name_some
from portal.db.search import id_in
from portal.db_errors import DATABASE_ERRORS
from portal.models import LoopSchool, School, User
from portal.models.schools import LONGEST_ROTATION
from portal.project.signage import is_kimiterrace

# Each has up to two fields, and Django refuses a form of more than 1,000.
MOST_ROWS = 400
NO_SECONDS = _("Enter the seconds for sale. There is no figure yet for %(schools)s.")


class ConnectForm(forms.Form):
    rotation_seconds = NumberField(
        label=_("Seconds for sale"),
        min_value=0,
        max_value=LONGEST_ROTATION,
        required=False,
        help_text=_(
            "How many seconds of ads one turn of the rotation can hold. Needed for schools that "
            "have no figure yet; the others keep theirs."
        ),
    )


class LinkForm(ConnectForm):
    """A tick names both schools, so it confirms what was shown and not what is suggested now."""

    def __init__(self, data: Any, suggestions: list[Suggestion]) -> None:
        super().__init__(data)
        # Those that need a look go on top, but never crowd the sure ones off the page.
        self.suggestions = sorted(suggestions[:MOST_ROWS], key=lambda each: each.is_sure)
        picker = AutocompleteSelect(LoopSchool._meta.get_field("school"), admin.site)
        for each in self.suggestions:
            if not each.is_sure:
                self.fields[str(each.theirs.id)] = forms.ModelChoiceField(
                    School.objects.all(), required=False, widget=picker
                )

    def rows(self) -> list[dict[str, Any]]:
        ticked = self._ticks()
        return [
            {
                "suggestion": each,
                "tick": (tick := each.ours and f"{each.theirs.id}.{each.ours.pk}"),
                "is_ticked": tick in ticked if self.is_bound else each.is_sure,
                "picker": None if each.is_sure else self[str(each.theirs.id)],
            }
            for each in self.suggestions
        ]

    def clean(self) -> dict[str, Any]:
        """A school that was picked wins over the row's suggestion."""
        sent = [tick.partition(".")[::2] for tick in self._ticks()]
        sent += [(name, pk) for name, pk in self.data.items() if pk and id_in(name)]
        pks = {id_in(theirs): int(pk) for theirs, pk in sent if pk.isdecimal() and len(pk) < 19}
        schools = School.objects.in_bulk(pks.values())
        chosen = {id_: schools[pk] for id_, pk in pks.items() if id_ and pk in schools}
        if not chosen:
            raise forms.ValidationError(_("Tick or choose at least one school."))
        return {"chosen": chosen, "rotation_seconds": self.cleaned_data.get("rotation_seconds")}

    def _ticks(self) -> list[str]:
        return self.data.getlist("link") if isinstance(self.data, QueryDict) else []


def link_page(pages: admin.ModelAdmin[School], request: HttpRequest) -> HttpResponse:
    if not pages.has_change_permission(request):
        raise PermissionDenied
    context = {
        **pages.admin_site.each_context(request),
        "title": _("Connect to the receiver"),
        "opts": pages.opts,
    }
    template = "admin/delivery/link_schools.html"
    if not is_kimiterrace():
        return HttpResponseRedirect(list_url("portal_school"))
    try:
        links = read_links()
        form = LinkForm(request.POST if request.method == "POST" else None, links.suggestions)
        if form.is_valid() and _link(pages, request, form):
            return HttpResponseRedirect(request.path)
    except RequestFailedError as failure:
        words = {"cause": general_cause(failure.reason).summary, "detail": failure.detail}
        context["failure"] = _("No school was connected. %(cause)s %(detail)s") % words
        return TemplateResponse(request, template, context, status=HTTPStatus.BAD_GATEWAY)
    context |= {"links": links, "form": form, "more": len(links.suggestions[MOST_ROWS:])}
    return TemplateResponse(request, template, context | {"media": pages.media + form.media})


def _link(pages: admin.ModelAdmin[School], request: HttpRequest, form: LinkForm) -> bool:
    try:
        result = link_schools(**form.cleaned_data, by=cast("User", request.user))
    except NoSecondsError as lack:
        form.add_error("rotation_seconds", NO_SECONDS % {"schools": name_some(lack.schools)})
    except DATABASE_ERRORS as error:
        add_refusal(form, error)
    else:
        report(pages, request, result)
    return not form.errors
