"""Any admin list as a sheet, with the columns that the list shows."""

import re
from collections.abc import Iterator
from datetime import datetime
from html import unescape
from typing import Any

from django.contrib.admin.utils import display_for_field, label_for_field, lookup_field
from django.contrib.admin.views.main import ChangeList
from django.db.models import Model
from django.utils.html import strip_tags
from django.utils.safestring import SafeData
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from portal.admin.display import NOTHING
from portal.sheets.export import Sheet

_TIME = re.compile(r'<time datetime="([^"]+)"[^>]*>[^<]*</time>')
_BREAK = re.compile(r"<(br|/?div|/?p|/?li|small)\b")
_YEN = re.compile(r"([-−]?)[¥￥]([-−]?[0-9,]+)|([-−]?[0-9,]+)円")
_COUNT = re.compile(r"0|[1-9][0-9]{0,8}")


def sheet_of(listed: ChangeList) -> Sheet:
    names = [name for name in listed.list_display if name != "action_checkbox"]
    labels = [label_for_field(name, listed.model, listed.model_admin) for name in names]  # type: ignore[call-overload]
    return Sheet(
        name=str(capfirst(listed.opts.verbose_name_plural)),
        headings=[capfirst(label) for label in labels],
        rows=_rows(listed, names),
        widths=[20] * len(names),
    )


def _rows(listed: ChangeList, names: list[Any]) -> Iterator[list[object]]:
    for record in listed.queryset.iterator(chunk_size=2000):
        yield [_cell(listed, record, name) for name in names]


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
        if moment := _TIME.fullmatch(shown):
            return datetime.fromisoformat(moment[1])
        shown = " ".join(unescape(strip_tags(_BREAK.sub(r" \g<0>", shown))).split())
    if yen := _YEN.fullmatch(shown):
        digits = "".join(yen.groups("")).replace(",", "").replace("−", "-")
        return int(digits) if re.fullmatch(r"-?[0-9]+", digits) else shown
    if _COUNT.fullmatch(shown):
        return int(shown)
    return None if shown == NOTHING else shown
