"""Drawing a list's rows, which is most of its time. The markup is Django's own."""

from typing import Any

from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext

from portal.admin.list_export import ExportingAdmin

# Django's catalogue translates it.
_DJANGOS_LABEL = "Select this object for an action - {}"


class QuickList(ChangeList):
    """Django would resolve each row's address, only to learn that it leads back to this list."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._way_back, self.preserved_filters = self.preserved_filters, ""

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        assert isinstance(self.model_admin, ExportingAdmin)
        self.model_admin.prepare_rows(self.result_list)

    def url_for_result(self, result: Model) -> str:
        url = super().url_for_result(result)
        return f"{url}?{self._way_back}" if self._way_back else url


def tick_for(record: Model) -> SafeString:
    """Django would render three templates for it."""
    return format_html(
        '<input type="checkbox" name="{}" value="{}" class="action-select" aria-label="{}">',
        ACTION_CHECKBOX_NAME,
        str(record.pk),
        format_html(gettext(_DJANGOS_LABEL), str(record)),
    )
