"""The demo's mail: kept as one .eml file an item instead of sent, and read on these pages."""

import io
import re
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

MAILS_PER_PAGE = 20
# The demo's own address when a mail was written. It may have been started on another port since.
_ADDRESS_THEN = re.compile(r"http://[^/\s]+:[0-9]+(?=/)")


def keep(number: int, content: bytes) -> None:
    folder: Path = settings.DEMO_MAIL_FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{number}.partial"
    partial.write_bytes(content)
    partial.replace(partial.with_suffix(".eml"))


def numbers() -> list[int]:
    """The newest first."""
    files = settings.DEMO_MAIL_FOLDER.glob("*.eml")
    return sorted((int(file.stem) for file in files if file.stem.isdecimal()), reverse=True)


def read(number: int) -> EmailMessage:
    content = (settings.DEMO_MAIL_FOLDER / f"{number}.eml").read_bytes()
    return message_from_bytes(content, policy=policy.default)


def mailbox_urls(site: admin.AdminSite) -> list[URLPattern]:
    attachment = site.admin_view(attachment_view)
    return [
        path("demo-mail/", site.admin_view(mailbox_view), name="demo_mail"),
        path("demo-mail/<int:number>/<int:index>/", attachment, name="demo_mail_attachment"),
    ]


def mailbox_view(request: HttpRequest) -> HttpResponse:
    _check_access(request)
    only = request.GET.get("only")
    shown = [number for number in numbers() if only in (None, str(number))]
    page = Paginator(shown, MAILS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        **admin.site.each_context(request),
        "title": _("The demo's mail"),
        "page": page,
        "only": only,
        "mails": [_as_shown(number, read(number)) for number in page],
    }
    return TemplateResponse(request, "admin/delivery/mailbox.html", context)


def attachment_view(request: HttpRequest, number: int, index: int) -> FileResponse:
    _check_access(request)
    try:
        part: Any = list(read(number).iter_attachments())[index]
    except (FileNotFoundError, IndexError) as error:
        raise Http404 from error
    content = io.BytesIO(part.get_payload(decode=True))
    return FileResponse(content, as_attachment=True, filename=part.get_filename())


def _check_access(request: HttpRequest) -> None:
    if not settings.DEMO:
        raise Http404
    # Mail holds every kind of document, and links that stand in for a login.
    if not getattr(request.user, "is_superuser", False):
        raise PermissionDenied


def _as_shown(number: int, message: EmailMessage) -> dict[str, Any]:
    body: Any = message.get_body(("plain",))
    return {
        "number": number,
        "subject": message["Subject"],
        "sender": message["From"],
        "to": message["To"],
        "sent_at": message["Date"].datetime,
        "body": _ADDRESS_THEN.sub(settings.BASE_URL, body.get_content()),
        "attachments": [part.get_filename() for part in message.iter_attachments()],
    }
