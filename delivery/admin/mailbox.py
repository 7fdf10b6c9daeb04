"""The pages on which the demo's mail is read."""

import io
from email.message import EmailMessage
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from delivery.outbox import mailbox

MAILS_PER_PAGE = 20


def mailbox_urls(site: admin.AdminSite) -> list[URLPattern]:
    attachment = site.admin_view(attachment_view)
    return [
        path("demo-mail/", site.admin_view(mailbox_view), name="demo_mail"),
        path("demo-mail/<int:number>/<int:index>/", attachment, name="demo_mail_attachment"),
    ]


def mailbox_view(request: HttpRequest) -> HttpResponse:
    _check_access(request)
    page = Paginator(mailbox.numbers(), MAILS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        **admin.site.each_context(request),
        "title": _("The demo's mail"),
        "page": page,
        "mails": [_shown(number, mailbox.read(number)) for number in page],
    }
    return TemplateResponse(request, "admin/delivery/mailbox.html", context)


def attachment_view(request: HttpRequest, number: int, index: int) -> FileResponse:
    _check_access(request)
    try:
        part: Any = list(mailbox.read(number).iter_attachments())[index]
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


def _shown(number: int, message: EmailMessage) -> dict[str, Any]:
    body: Any = message.get_body(("plain",))
    return {
        "number": number,
        "subject": message["Subject"],
        "sender": message["From"],
        "to": message["To"],
        "sent_at": message["Date"].datetime,
        "body": body.get_content(),
        "attachments": [part.get_filename() for part in message.iter_attachments()],
    }
