"""The page that adds many files as creatives: choose, look at what each becomes, and add.

Its script sends each file in a request of its own, so no limit on a request's size or number of
files applies to the batch. The answers come back with the form, signed, and nothing else is kept.
"""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AutocompleteSelect
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpResponse, HttpResponseRedirect, JsonResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import report
from portal.admin.creative_form import receive, unsigned_media
from portal.admin.fields import TextField
from portal.console.display import list_url, name_some
from portal.db.queries import storable_text
from portal.db_errors import DATABASE_ERRORS, classify
from portal.media import inspection, intake
from portal.media.batch import ChosenFile, Prospect, add_for_review, prospects_of
from portal.media.file_names import Directory, title_from
from portal.models import Advertiser, Creative
from portal.sales.cuts import cuts_of_new

# Each has two fields, and Django refuses a form of more than 1,000.
MOST_FILES = 400
# What is added is submitted too, which is a change.
TO_ADD_MANY = ("portal.add_creative", "portal.change_creative")


class ChoiceForm(forms.Form):
    advertiser = forms.ModelChoiceField(
        Advertiser.objects.all(),
        label=_("Advertiser of files whose names do not say"),
        required=False,
        help_text=_("Leave it empty to choose for each file on the next page."),
        widget=AutocompleteSelect(Creative._meta.get_field("advertiser"), admin.site),
    )


class RowForm(forms.Form):
    advertiser = TextField(required=False, widget=forms.TextInput({"list": "advertisers"}))
    title = TextField(required=False, max_length=Creative._meta.get_field("title").max_length)

    def __init__(self, *args: Any, directory: Directory, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.directory = directory
        self.fields["advertiser"].widget.attrs["aria-label"] = gettext("Advertiser")
        self.fields["title"].widget.attrs["aria-label"] = gettext("title")

    def clean_advertiser(self) -> Advertiser | None:
        text = self.cleaned_data["advertiser"]
        found = self.directory.called(text) if text else set()
        if text and len(found) != 1:
            raise forms.ValidationError(
                gettext("Choose an advertiser from the list, or empty this to leave the file out.")
            )
        return next(iter(found), None)

    def clean_title(self) -> str:
        title: str = self.cleaned_data["title"]
        if self.cleaned_data.get("advertiser") and not title:
            raise forms.ValidationError(gettext("A creative needs a title."))
        return title


def batch_view(model_admin: admin.ModelAdmin[Creative], request: Any) -> HttpResponse:
    if not request.user.has_perms(TO_ADD_MANY):
        raise PermissionDenied
    if upload := request.FILES.get("upload"):
        return JsonResponse(receive(upload))
    files = _chosen_files(request.POST.get("files") or "[]")
    if not 0 < len(files) <= MOST_FILES:
        if request.method == "POST":
            messages.error(request, _too_many() if files else intake.NO_FILE)
        return _page(model_admin, request, _choosing(request))
    directory = Directory(Advertiser.objects.all())
    rows = _rows(request, files, directory)
    has_errors = any(row and row.errors for row in rows)
    if request.POST.get("step") == "add" and not has_errors:
        try:
            result = add_for_review(files, by=request.user)
        except DATABASE_ERRORS as error:
            messages.error(request, classify(error).message)
        else:
            if result.done:
                result.next_step = gettext("They are submitted, and wait in the review queue.")
            report(model_admin, request, result)
            return HttpResponseRedirect(list_url("portal_creative"))
    preview = _preview(files, rows, directory)
    return _page(model_admin, request, preview | {"has_errors": has_errors})


def _too_many() -> str:
    return gettext("Choose at most %(most)d files at a time.") % {"most": MOST_FILES}


def _choosing(request: Any) -> dict[str, Any]:
    return {
        "form": ChoiceForm(initial=request.GET.dict()),
        "upload": intake.file_field(required=True),
        "most_files": MOST_FILES,
        "most_bytes": inspection.most_video_bytes(),
        "too_many": _too_many(),
        "too_large": inspection.byte_limits(),
    }


def _chosen_files(listed: str) -> list[ChosenFile]:
    """From the script's list: each file's name, and what `receive` answered for it."""
    try:
        return [
            ChosenFile(
                name=storable_text(entry["name"], limit=255),
                media=unsigned_media(entry.get("stored", "")),
                refusal=storable_text(entry.get("upload_problem", ""), limit=500)
                or gettext("It did not arrive. Choose it again."),
            )
            for entry in json.loads(listed)
        ]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BadRequest("This is not the list of files that the page makes.") from error


def _rows(request: Any, files: list[ChosenFile], directory: Directory) -> list[RowForm | None]:
    """A form for each usable file, which gets its advertiser and title: guessed, or as typed."""
    is_typed, choice = "step" in request.POST, ChoiceForm(request.POST)
    usual = choice.cleaned_data["advertiser"] if choice.is_valid() else None
    rows: list[RowForm | None] = []
    for number, file in enumerate(files):
        if file.media is None:
            rows.append(None)
            continue
        if is_typed:
            row = RowForm(request.POST, prefix=str(number), directory=directory)
            row.full_clean()
            file.advertiser = row.cleaned_data.get("advertiser")
            file.title = row.cleaned_data.get("title", "")
        else:
            named = directory.named_in(file.name)
            file.advertiser = next(iter(named), usual) if len(named) < 2 else None
            file.title = title_from(file.name, advertiser=file.advertiser)
            guessed = {"advertiser": file.advertiser, "title": file.title}
            row = RowForm(initial=guessed, prefix=str(number), directory=directory)
        rows.append(row)
    return rows


# What needs a person comes first.
_ORDER = ("unmatched", "refused", "add", "repeat")


@dataclass
class _Line:
    file: ChosenFile
    form: RowForm | None
    prospect: Prospect
    cuts: list[str]
    # The advertisers that its name could mean.
    candidates: str = ""

    @property
    def outcome(self) -> str:
        if self.prospect.creative:
            return "add"
        if self.prospect.is_repeat:
            return "repeat"
        return "unmatched" if self.file.media else "refused"


def _preview(
    files: list[ChosenFile], rows: list[RowForm | None], directory: Directory
) -> dict[str, Any]:
    prospects = prospects_of(files)
    creatives = [each.creative for each in prospects if each.creative]
    cuts = iter(cuts_of_new(creatives))
    lines = []
    for file, row, prospect in zip(files, rows, prospects, strict=True):
        line = _Line(file, row, prospect, cuts=next(cuts) if prospect.creative else [])
        if line.outcome == "unmatched":
            line.candidates = name_some(sorted(map(str, directory.named_in(file.name))))
        lines.append(line)
    lines.sort(key=lambda line: (not (line.form and line.form.errors), _ORDER.index(line.outcome)))
    return {
        "lines": lines,
        "counts": Counter(line.outcome for line in lines),
        "advertisers": directory.advertisers,
    }


def _page(
    model_admin: admin.ModelAdmin[Creative], request: Any, context: dict[str, Any]
) -> HttpResponse:
    frame = {
        **model_admin.admin_site.each_context(request),
        "title": gettext("Add many creatives"),
        "opts": model_admin.opts,
    }
    return TemplateResponse(request, "admin/portal/creative/add_many.html", frame | context)
