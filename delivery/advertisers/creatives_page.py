"""The pages on which an advertiser's contact uploads a creative, looks at it and sends it."""

import logging
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django import forms
from django.core.exceptions import BadRequest
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from delivery.advertisers import uploads
from delivery.mail.links import behind_link
from delivery.mail.sending import current_sender
from portal.console.printable import refuse_unprintable
from portal.media import inspection
from portal.media.intake import StorageFailedError, file_field
from portal.media.views import file_response
from portal.models import Advertiser, Contact, Creative
from portal.models.contacts import Role
from portal.models.creatives import Upload
from portal.sales.cuts import cuts_of_new

logger = logging.getLogger(__name__)

# The largest file, and room for the rest of the form.
MAX_REQUEST_BYTES = inspection.MAX_VIDEO_BYTES + inspection.MEGABYTE


class UploadForm(forms.ModelForm[Creative]):
    """It is never saved. Being a creative's form gives it a creative's rules."""

    upload = file_field(required=True)
    field_order = ("upload",)
    inspected: inspection.Media

    class Meta:
        model = Creative
        fields = ("title", "caption", "link_url")
        widgets = {"link_url": forms.URLInput}
        help_texts = {
            "title": _("A name to know it by. It is not shown on the screens."),
            "caption": _("Optional. It is shown at the foot of the screen."),
            "link_url": _("Optional. It is shown as a QR code."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        for name in self.Meta.fields:
            self.fields[name].validators.append(refuse_unprintable)

    def clean_upload(self) -> UploadedFile:
        file: UploadedFile = self.cleaned_data["upload"]
        try:
            self.inspected = inspection.inspect_upload(file)
        except inspection.UnusableMediaError as error:
            raise forms.ValidationError(str(error)) from error
        return file


@behind_link(Role.CREATIVES)
def creatives_page(request: HttpRequest, contact: Contact) -> HttpResponse:
    advertiser, now = _advertiser_of(contact), timezone.now()
    if request.method != "POST":
        return _list(request, advertiser)
    # These two are refused before a byte of the body is read.
    if _declared_bytes(request) > MAX_REQUEST_BYTES:
        status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        return _list(request, advertiser, problem=inspection.byte_limits(), status=status)
    if uploads.full_until(advertiser, now=now):
        return _list(request, advertiser, status=HTTPStatus.TOO_MANY_REQUESTS)
    form = UploadForm(request.POST, request.FILES)
    if not form.is_valid():
        return _list(request, advertiser, form=form, status=HTTPStatus.BAD_REQUEST)
    words = {name: form.cleaned_data[name] for name in form.Meta.fields}
    try:
        file = form.cleaned_data["upload"]
        upload = uploads.keep_upload(advertiser, file, form.inspected, now=now, **words)
    except uploads.TooManyUploadsError:
        return _list(request, advertiser, status=HTTPStatus.TOO_MANY_REQUESTS)
    except StorageFailedError as error:
        status = HTTPStatus.SERVICE_UNAVAILABLE
        return _list(request, advertiser, form=form, problem=_not_stored(error), status=status)
    return _see(_address(request, "advertiser_upload", upload.pk))


@behind_link(Role.CREATIVES)
def upload_page(request: HttpRequest, contact: Contact, upload_id: UUID) -> HttpResponse:
    advertiser = _advertiser_of(contact)
    # Another's upload gets the same answer as one that was sent, or that never existed.
    upload = uploads.waiting_uploads(advertiser).filter(pk=upload_id).first()
    if upload is None:
        return _see_list(request, said="not_waiting")
    if request.method != "POST":
        return _preview(request, upload)
    try:
        match request.POST.get("answer"):
            case "send":
                return _see_list(request, sent=uploads.send_for_review(upload, by=contact).pk)
            case "discard":
                uploads.discard(upload)
                return _see_list(request, said="discarded")
            case _:
                raise BadRequest("This is not one of the page's answers.")
    except uploads.NotWaitingError:
        return _see_list(request, said="not_waiting")
    except uploads.FileLostError:
        return _see_list(request, said="lost")
    except StorageFailedError as error:
        status = HTTPStatus.SERVICE_UNAVAILABLE
        return _preview(request, upload, problem=_not_stored(error), status=status)


@behind_link(Role.CREATIVES)
@require_safe
def upload_file(request: HttpRequest, contact: Contact, upload_id: UUID) -> HttpResponseBase:
    upload = get_object_or_404(uploads.waiting_uploads(_advertiser_of(contact)), pk=upload_id)
    return file_response(request, upload.file_name, size=upload.byte_size)


def _list(
    request: HttpRequest,
    advertiser: Advertiser,
    *,
    form: UploadForm | None = None,
    problem: str = "",
    status: HTTPStatus = HTTPStatus.OK,
) -> HttpResponse:
    creatives = list(advertiser.creatives.all())
    said = request.GET if status == HTTPStatus.OK else {}  # A refused form posts the old query.
    context = {
        "advertiser": advertiser,
        "sender": current_sender(),
        "said": said.get("said"),
        "just_sent": next((each for each in creatives if str(each.pk) == said.get("sent")), None),
        "problem": problem,
        "form": form or UploadForm(),
        "full_until": uploads.full_until(advertiser, now=timezone.now()),
        "most": uploads.MOST_UPLOADS,
        "days": uploads.KEPT_FOR.days,
        "waiting": [
            (upload, _address(request, "advertiser_upload", upload.pk))
            for upload in uploads.waiting_uploads(advertiser)
        ],
        "creatives": creatives,
    }
    return render(request, "link/creatives.html", context, status=status)


def _preview(
    request: HttpRequest, upload: Upload, *, problem: str = "", status: HTTPStatus = HTTPStatus.OK
) -> HttpResponse:
    context = {
        "upload": upload,
        "cuts": cuts_of_new([upload])[0],
        "sender": current_sender(),
        "problem": problem,
        "file_url": _address(request, "advertiser_upload_file", upload.pk),
        "list_url": _address(request, "advertiser_creatives"),
        "kept_until": upload.uploaded_at + uploads.KEPT_FOR,
    }
    return render(request, "link/upload.html", context, status=status)


def _advertiser_of(contact: Contact) -> Advertiser:
    assert contact.advertiser  # A constraint keeps the role from schools' contacts.
    return contact.advertiser


def _declared_bytes(request: HttpRequest) -> int:
    """Django reads no more of a body than this, and none where it is not a number."""
    try:
        return int(request.headers.get("Content-Length", ""))
    except ValueError:
        return 0


def _not_stored(error: StorageFailedError) -> str:
    logger.error("An advertiser's file could not be stored", exc_info=error)
    return str(
        _("We could not store the file. Please try again, and write to us if it fails again.")
    )


def _address(request: HttpRequest, page: str, *arguments: UUID, **query: str | int) -> str:
    """Another page behind the same link, in the same language."""
    assert request.resolver_match
    token = request.resolver_match.kwargs["token"]
    return reverse(page, args=[token, *arguments], query={"lang": get_language(), **query})


def _see_list(request: HttpRequest, **query: str | int) -> HttpResponse:
    return _see(_address(request, "advertiser_creatives", **query))


def _see(address: str) -> HttpResponse:
    return HttpResponseRedirect(address, status=HTTPStatus.SEE_OTHER)


urlpatterns = [
    path("link/<slug:token>/creatives/", creatives_page, name="advertiser_creatives"),
    path("link/<slug:token>/creatives/<uuid:upload_id>/", upload_page, name="advertiser_upload"),
    path(
        "link/<slug:token>/creatives/<uuid:upload_id>/file",
        upload_file,
        name="advertiser_upload_file",
    ),
]
