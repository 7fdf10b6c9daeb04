"""Pages of a long table that is not one of the admin's lists. `admin/pages.html` links them."""

from collections.abc import Sequence
from typing import TypeVar

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

T = TypeVar("T")

ROWS_PER_PAGE = 50


def page_of(rows: Sequence[T], request: HttpRequest) -> "Page[T]":
    """Not for rows with ticks: a button would then miss those on the other pages."""
    return Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))
