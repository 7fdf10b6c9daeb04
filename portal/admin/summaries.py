"""What a record's page answers first: what the record waits for, and the next step."""

import uuid
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from django.http import HttpRequest
from django.utils.text import capfirst

from portal.admin.base import M
from portal.admin.buttons import ButtonAdmin
from portal.models import Contract

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Button(NamedTuple):
    url: str
    label: str
    # An action is posted to, and a page is linked to.
    is_action: bool = False


@dataclass(frozen=True)
class NextStep:
    waits_for: "StrOrPromise"
    # Empty for someone who may not take it.
    buttons: list[Button] = field(default_factory=list)


class SummaryAdmin(ButtonAdmin[M]):
    def next_step(self, request: HttpRequest, record: M) -> NextStep | None:
        """None if it waits for nothing."""
        raise NotImplementedError

    def other_steps(self, request: HttpRequest, record: M) -> list[Button]:
        """All that its state and the user allow."""
        raise NotImplementedError

    def action_buttons(self, request: HttpRequest, record: M, *actions: str) -> list[Button]:
        return [Button(*each, is_action=True) for each in self.buttons(request, record, actions)]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if shown := context["original"]:
            # After a refused save, that one holds what was typed.
            record: Any = self.get_object(request, str(shown.pk))
            step = self.next_step(request, record)
            first = {button.url for button in step.buttons} if step else set()
            others = [each for each in self.other_steps(request, record) if each.url not in first]
            context |= {"record": record, "next_step": step, "other_steps": others}
            context |= {"title": f"{capfirst(self.opts.verbose_name)} {record}", "subtitle": None}
            context |= self.summary(request, record)
        return super().render_change_form(request, context, *args, **kwargs)

    def summary(self, request: HttpRequest, record: M) -> dict[str, Any]:
        """More for the page's template."""
        return {}


def page_button(request: HttpRequest, url: str, label: Any, *, needs: Any) -> list[Button]:
    return [Button(url, label)] if request.user.has_perms(needs) else []


def contract_in_query(request: HttpRequest) -> Contract | None:
    """The contract from whose page a form was opened, or under which a picker is asked."""
    try:
        return Contract.objects.filter(pk=uuid.UUID(request.GET.get("contract", ""))).first()
    except ValueError:
        return None
