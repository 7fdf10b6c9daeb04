"""Any admin list as a sheet, with the columns that the list shows."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from html import unescape
from itertools import islice
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.utils import (
    display_for_field,
    get_fields_from_path,
    label_for_field,
    lookup_field,
)
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import URLPattern, re_path
from django.utils import timezone
from django.utils.html import strip_tags
from django.utils.safestring import SafeData
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from portal.console.display import NOTHING
from portal.sheets.export import Sheet, download
from portal.sheets.files import MAX_ROWS

M = TypeVar("M", bound=Model)
CHUNK_ROWS = 2000

_TIME = re.compile(r'<time datetime="([^"]+)"[^>]*>[^<]*</time>')
_BREAK = re.compile(r"<(br|/?div|/?p|/?li|small)\b")
_YEN = re.compile(r"([-−]?)[¥￥]([-−]?[0-9,]+)|([-−]?[0-9,]+)円")
_COUNT = re.compile(r"0|[1-9][0-9]{0,8}")


class ExportingAdmin(admin.ModelAdmin[M]):
    """Exports every page of the list as it is searched and filtered."""

    # Columns that an export has after the list's own.
    export_also: tuple[Any, ...] = ()

    @property
    def export_view_name(self) -> str:
        return f"admin:{self.opts.app_label}_{self.opts.model_name}_export_list"

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.export_list_view)
        name = self.export_view_name.removeprefix("admin:")
        return [re_path(r"^export\.(?P<extension>xlsx|csv)$", view, name=name), *super().get_urls()]

    def export_list_view(self, request: HttpRequest, extension: str) -> HttpResponseBase:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        back = HttpResponseRedirect(f"./?{request.GET.urlencode()}")
        try:
            listed = self.get_changelist_instance(request)
        except IncorrectLookupParameters:
            return back
        if listed.queryset.order_by()[: MAX_ROWS + 1].count() > MAX_ROWS:
            too_many = _("An export holds up to %(limit)s rows. Narrow the list with its filters.")
            self.message_user(request, too_many % {"limit": f"{MAX_ROWS:,}"}, messages.ERROR)
            return back
        sheet = self.export_sheet(listed)
        return download([sheet], name=f"{sheet.name} {timezone.localdate()}", extension=extension)

    def prepare_rows(self, records: Iterable[M]) -> None:
        """Fetches, for many rows at once, what their columns need beyond the list's query."""

    def export_sheet(self, listed: ChangeList) -> Sheet:
        return _as_shown(listed, also=self.export_also)


def _as_shown(listed: ChangeList, *, also: Iterable[Any]) -> Sheet:
    names = [
        name for name in dict.fromkeys([*listed.list_display, *also]) if name != "action_checkbox"
    ]
    labels = [_label(listed, name) for name in names]
    return Sheet(
        name=str(capfirst(listed.opts.verbose_name_plural)),
        headings=[capfirst(str(label)) for label in labels],
        rows=_rows(listed, names),
        widths=[20] * len(names),
    )


def _label(listed: ChangeList, name: Any) -> object:
    if isinstance(name, str) and "__" in name.strip("_"):
        *_before, relation, field = get_fields_from_path(listed.model, name)
        words = {"record": relation.verbose_name, "field": field.verbose_name}
        return _("%(record)s %(field)s") % words
    return label_for_field(name, listed.model, listed.model_admin)


def _rows(listed: ChangeList, names: list[Any]) -> Iterator[list[object]]:
    assert isinstance(listed.model_admin, ExportingAdmin)
    records = listed.queryset.iterator(chunk_size=CHUNK_ROWS)
    while chunk := list(islice(records, CHUNK_ROWS)):
        listed.model_admin.prepare_rows(chunk)
        yield from ([_cell(listed, record, name) for name in names] for record in chunk)


def _cell(listed: ChangeList, record: Model, name: Any) -> object:
    field, _attribute, value = lookup_field(name, record, listed.model_admin)
    if field is not None and getattr(field, "flatchoices", None):
        return display_for_field(value, field, "")
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return _as_value(value) if field is None and isinstance(value, str) else value


def _as_value(shown: str) -> object:
    """Times, amounts and counts become values again, which a spreadsheet can sort and add."""
    if isinstance(shown, SafeData):
        if shown.startswith("<s>"):
            return None
        if moment := _TIME.fullmatch(shown):
            return datetime.fromisoformat(moment[1])
        shown = " ".join(unescape(strip_tags(_BREAK.sub(r" \g<0>", shown))).split())
    if yen := _YEN.fullmatch(shown):
        digits = "".join(yen.groups("")).replace(",", "").replace("−", "-")
        return int(digits) if re.fullmatch(r"-?[0-9]+", digits) else shown
    if _COUNT.fullmatch(shown):
        return int(shown)
    return None if shown == NOTHING else shown
