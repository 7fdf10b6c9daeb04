"""What a form's pickers offer. Each record's own admin words and narrows its choices."""

from typing import Any

from django.contrib.admin.views.autocomplete import AutocompleteJsonView


class PickerView(AutocompleteJsonView):
    def get_queryset(self) -> Any:
        pages: Any = self.model_admin
        return pages.picker_choices(self.request, super().get_queryset())

    def serialize_result(self, obj: Any, to_field_name: str) -> dict[str, str]:
        pages: Any = self.model_admin
        return {"id": str(getattr(obj, to_field_name)), "text": pages.picker_label(obj)}
