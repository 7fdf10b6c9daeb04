"""Makes every form of the admin save once, however often it is sent.

Django masks the CSRF token anew for each page that it draws. So the same token with the same values
is the same form again, and no template needs a field of its own.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.html import conditional_escape
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from portal.db.locks import Lock, holding_by_connection
from portal.models import SentForm

REMEMBERED_FOR = timedelta(days=7)

View = Callable[[HttpRequest], HttpResponse]


def save_once(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_admin_form(request):
            return get_response(request)
        digest = _digest(request)
        # A double click waits here for the first click's answer.
        with holding_by_connection(Lock.FORM, part=digest):
            sent, is_new = SentForm.objects.get_or_create(digest=digest)
            if not is_new:
                return _answer_again(request, sent.answer)
            response = get_response(request)
            if answer := _answer_if_saved(request, response):
                SentForm.objects.filter(pk=digest).update(answer=answer)
                SentForm.objects.filter(sent_at__lt=timezone.now() - REMEMBERED_FOR).delete()
            elif response.status_code < 500:  # After a crash, nobody knows what was saved.
                sent.delete()
        return response

    return middleware


def _is_admin_form(request: HttpRequest) -> bool:
    return (
        request.method == "POST"
        and request.path.startswith(reverse("admin:index"))
        and request.path not in (reverse("admin:login"), reverse("admin:logout"))
        and request.user.is_authenticated
        and "csrfmiddlewaretoken" in request.POST
    )


def _digest(request: HttpRequest) -> str:
    files = [(name, [(f.name, f.size) for f in some]) for name, some in request.FILES.lists()]
    form = (request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files)
    return salted_hmac(__name__, ascii(form), algorithm="sha256").hexdigest()


def _answer_if_saved(request: HttpRequest, response: HttpResponse) -> dict[str, Any] | None:
    """A view that saved goes on to another page, or closes its popup. Any other may be retried."""
    if "popup_response" in str(getattr(response, "template_name", "")):
        return {"page": response.text}
    if not isinstance(response, HttpResponseRedirect):
        return None
    storage: Any = messages.get_messages(request)
    said = storage._queued_messages  # Iterating would mix in those of earlier pages.
    if said and all(each.level == messages.ERROR for each in said):
        return None
    return {
        "url": response.url,
        "messages": [(each.level, conditional_escape(each.message)) for each in said],
    }


def _answer_again(request: HttpRequest, answer: dict[str, Any] | None) -> HttpResponse:
    if answer is None:
        cut_off = _(
            "This form was sent before, and that ended in an error. Nothing was done now. "
            "See whether it was saved, and if not, open the form afresh."
        )
        messages.error(request, cut_off)
        return HttpResponseRedirect(reverse("admin:index"))
    if "page" in answer:
        return HttpResponse(answer["page"])
    # After a double click the browser drops the first answer, and its messages with it.
    storage: Any = messages.get_messages(request)
    waiting = {conditional_escape(each.message) for each in storage._loaded_messages}
    for level, text in (each for each in answer["messages"] if each[1] not in waiting):
        messages.add_message(request, level, mark_safe(text))  # noqa: S308 - escaped when stored
    messages.info(request, _("This form had been sent already, so nothing was done a second time."))
    return HttpResponseRedirect(answer["url"])
