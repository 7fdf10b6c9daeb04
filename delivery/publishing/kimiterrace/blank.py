"""The picture that takes the place of a file when its ad comes down."""

import io
from functools import cache

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.views.decorators.http import require_safe

_PATH = "media/blank.png"


def blank_url() -> str:
    return f"{settings.BASE_URL}/{_PATH}"


@cache
def _black() -> bytes:
    from PIL import Image

    Image.new("RGB", (1280, 720)).save(png := io.BytesIO(), "PNG")
    return png.getvalue()


@require_safe
def blank_picture(request: HttpRequest) -> HttpResponse:
    """Open to all, as approved creatives are: the platform fetches it with no key."""
    return HttpResponse(_black(), content_type="image/png")


urlpatterns = [path(_PATH, blank_picture, name="blank_picture")]
