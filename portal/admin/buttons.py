"""A list's actions, offered as buttons for one record."""

from collections.abc import Iterable
from typing import Any

from django.contrib.admin.utils import quote, unquote
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path, reverse

from portal.admin.base import BaseAdmin, M
from portal.console.display import record_url


class ButtonAdmin(BaseAdmin[M]):
    """A button posts to `button_url`, and ends on the record."""

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.button_view)
        button = path("<object_id>/do/<action>/", view, name=self._button_name())
        return [button, *super().get_urls()]

    def button_url(self, record: M, action: str) -> str:
        return reverse(f"admin:{self._button_name()}", args=[quote(record.pk), action])

    def buttons(
        self, request: HttpRequest, record: M, actions: Iterable[str]
    ) -> list[tuple[str, str]]:
        """The address and label of each of these actions that the user may take."""
        allowed: Any = self.get_actions(request)
        return [
            (self.button_url(record, name), allowed[name][2]) for name in actions if name in allowed
        ]

    def button_view(self, request: HttpRequest, object_id: str, action: str) -> HttpResponse:
        allowed = self.get_actions(request).get(action)
        # Deleting has a page of its own, which alone takes the lock and reports a refusal.
        if not allowed or action == "delete_selected" or not self.has_view_permission(request):
            raise PermissionDenied
        record = self.get_object(request, unquote(object_id))
        if record is None:
            raise Http404
        page: Any = None
        if request.method == "POST":
            page = allowed[0](self, request, self.get_queryset(request).filter(pk=record.pk))
        return page or HttpResponseRedirect(record_url(self.model, record.pk))

    def _button_name(self) -> str:
        return f"{self.opts.app_label}_{self.opts.model_name}_button"
