from typing import Any

from django import template
from django.utils import timezone

from portal.console.home import home_of
from portal.models import User

register = template.Library()


@register.simple_tag
def home_page(user: User) -> dict[str, Any]:
    return home_of(user, today=timezone.localdate())
