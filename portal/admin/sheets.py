"""Importing in the admin: a template, an upload, a preview, and then exactly what it showed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any

from django import forms
from django.contrib import messages
from django.contrib.admin.views.main import ChangeList
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, re_path
from django.utils.translation import gettext_lazy as _

from portal.admin.base import BaseAdmin, Context, M
from portal.models import User
from portal.sheets import files, stamps
from portal.sheets.export import Sheet, download
from portal.sheets.importing import KINDS, import_sheet
from portal.sheets.kind import LINES_SHOWN, ImportResult, SheetKind
from portal.sheets.table import STAMP, Column


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("Excel (xlsx) or CSV. You will see what changes before anything is saved."),
        widget=forms.FileInput({"accept": ".xlsx,.xls,.csv,.tsv,.txt"}),
    )


class SheetAdmin(BaseAdmin[M]):
    """For the models in `KINDS`. Their lists export in the columns that an import reads."""

    # Its key in `KINDS`, where that is not the model's name.
    sheet_name = ""
    sheet_order: tuple[str, ...] = ("code",)

    @property
    def sheet_kind(self) -> SheetKind:
        return KINDS[self.sheet_name or f"{self.opts.model_name}s"]

    def has_import_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(self.sheet_kind.permissions)

    def get_urls(self) -> list[URLPattern]:
        guarded, name = self.admin_site.admin_view, f"{self.opts.app_label}_{self.opts.model_name}"
        template = r"^template\.(?P<extension>xlsx|csv)$"
        return [
            path("import/", guarded(self.import_view), name=f"{name}_import"),
            re_path(template, guarded(self.template_view), name=f"{name}_template"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Context = None) -> HttpResponse:
        context = {"may_import": self.has_import_permission(request), **(extra_context or {})}
        return super().changelist_view(request, context)

    def export_sheet(self, listed: ChangeList) -> Sheet:
        # Without the list's annotations, which a sheet does not need.
        chosen = self.model._default_manager.filter(pk__in=listed.queryset.order_by().values("pk"))
        return export_of(self.sheet_kind, self.sheet_kind.rows(chosen.order_by(*self.sheet_order)))

    def template_view(self, request: HttpRequest, extension: str) -> FileResponse:
        if not self.has_import_permission(request):
            raise PermissionDenied
        if extension == "xlsx" and "all" in request.GET:
            kinds = [kind for kind in KINDS.values() if request.user.has_perms(kind.permissions)]
            tabs = [_sheet(kind, kind.table.columns, []) for kind in kinds]
            return download(tabs, name=str(_("Moving in")), extension=extension)
        sheet = _sheet(self.sheet_kind, self.sheet_kind.table.columns, [])
        return download([sheet], name=sheet.name, extension=extension)

    def import_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_import_permission(request):
            raise PermissionDenied
        if request.method != "POST":
            return self._page(request, form=UploadForm())
        if "previewed" in request.POST:
            return self._apply(request)
        form = UploadForm(request.POST, request.FILES)
        if not form.is_valid():
            return self._page(request, form=form)
        file = form.cleaned_data["file"]
        outcome = self._import(request, file, dry_run=True)
        upload = {"name": file.name, "kept": None if outcome.errors else files.keep(file)}
        return self._preview(request, outcome, upload)

    def _apply(self, request: HttpRequest) -> HttpResponse:
        try:
            upload = self._signer(request).unsign_object(
                request.POST["previewed"], max_age=files.KEPT_SECONDS
            )
            file = default_storage.open(upload["kept"])
        except (signing.BadSignature, FileNotFoundError):
            gone = _("This preview was already imported, or has expired. Choose the file again.")
            self.message_user(request, gone, messages.ERROR)
            return HttpResponseRedirect(request.path)
        with file:
            outcome = self._import(request, file, previewed=upload["fingerprint"])
        if outcome.errors or outcome.differs_from_preview:
            return self._preview(request, outcome, upload)
        default_storage.delete(upload["kept"])
        done = _(
            "Imported “%(file)s”: %(created)d created, %(updated)d updated, "
            "%(unchanged)d unchanged."
        )
        self.message_user(request, done % {"file": upload["name"], **vars(outcome)}, "success")
        if outcome.parts[1:] or outcome.parts[0].title != self.sheet_kind.title:
            self.message_user(request, " ".join(map(str, outcome.parts)))
        return HttpResponseRedirect("../")

    def _import(self, request: HttpRequest, file: IO[bytes], **options: Any) -> ImportResult:
        assert isinstance(request.user, User)
        return import_sheet(self.sheet_kind, file, by=request.user, **options)

    def _signer(self, request: HttpRequest) -> signing.TimestampSigner:
        return signing.TimestampSigner(salt=f"import {self.opts.label} {request.user.pk}")

    def _preview(
        self, request: HttpRequest, outcome: ImportResult, upload: dict[str, Any]
    ) -> HttpResponse:
        token = self._signer(request).sign_object(upload | {"fingerprint": outcome.fingerprint})
        return self._page(
            request, form=UploadForm(), outcome=outcome, file_name=upload["name"], previewed=token
        )

    def _page(self, request: HttpRequest, **context: Any) -> HttpResponse:
        context |= {
            "title": _("Import %(records)s") % {"records": self.opts.verbose_name_plural},
            "opts": self.opts,
            "columns": self.sheet_kind.table.columns,
            "joins_workbooks": self.sheet_kind in KINDS.values(),
            "shown": LINES_SHOWN,
            "max_megabytes": files.MAX_BYTES // files.MEGABYTE,
            "max_rows": f"{files.MAX_ROWS:,}",
        }
        context = self.admin_site.each_context(request) | context
        return TemplateResponse(request, "admin/import_sheet.html", context)


def export_of(kind: SheetKind, rows: Iterable[Mapping[str, object]], *also: Column) -> Sheet:
    columns = (*kind.table.columns, *also)
    if kind.is_stamped:
        return _sheet(kind, (*columns, STAMP), stamps.stamped(kind, rows))
    return _sheet(kind, columns, rows)


def _sheet(
    kind: SheetKind, columns: Sequence[Column], rows: Iterable[Mapping[str, object]]
) -> Sheet:
    return Sheet(
        name=kind.title,
        headings=[column.heading for column in columns],
        rows=([row[column.field] for column in columns] for row in rows),
        widths=[70 if column.is_made else 20 for column in columns],
    )
