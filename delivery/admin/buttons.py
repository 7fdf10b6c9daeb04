"""A list's actions, offered as buttons for one record."""

from typing import Any

from django.contrib.admin.utils import quote, unquote
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path, reverse

from portal.admin.base import M, ReadOnlyAdmin
from portal.admin.display import record_url


class RecoveryAdmin(ReadOnlyAdmin[M]):
    """Read-only but for its actions. A button posts to `button_url`, and ends on the record."""

    def has_replay_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.replay_outboxitem")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.button_view)
        name = f"delivery_{self.opts.model_name}_button"
        return [path("<object_id>/do/<action>/", view, name=name), *super().get_urls()]

    def button_url(self, record: M, action: str) -> str:
        name = f"admin:delivery_{self.opts.model_name}_button"
        return reverse(name, args=[quote(record.pk), action])

    def button_view(self, request: HttpRequest, object_id: str, action: str) -> HttpResponse:
        allowed = self.get_actions(request).get(action)
        if not allowed or not self.has_view_permission(request):
            raise PermissionDenied
        record = self.get_object(request, unquote(object_id))
        if record is None:
            raise Http404
        page: Any = None
        if request.method == "POST":
            page = allowed[0](self, request, self.get_queryset(request).filter(pk=record.pk))
        return page or HttpResponseRedirect(record_url(self.model, record.pk))
