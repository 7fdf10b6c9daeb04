"""Whether a picture with transparent parts can be read on the black that a screen puts behind."""

from typing import TYPE_CHECKING

from django.db import models
from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from PIL.Image import Image


class Transparency(models.TextChoices):
    HARMLESS = "harmless", _("None, or legible on black")
    ILLEGIBLE = "illegible", _("Illegible on black")
    # A video's frames are not decoded.
    UNCHECKED = "unchecked", _("Not checked")


_JUDGED_AT = (640, 640)
_NEAR = 5  # The side of the square around a pixel, so an outline may be 6 pixels of full HD.
_CLEAR_BELOW, _INK_FROM = 32, 64  # Alpha, of 255. Shrinking leaves a thin stroke half clear.
_LIGHT_FROM = 26  # Luminance, of 255, with WCAG's contrast of 3:1 against black.
_LINEAR = [round(255 * (level / 255) ** 2.2) for level in range(256)] * 3
_LUMINANCE = (0.2126, 0.7152, 0.0722, 0)
_LEAST_CLEAR = 0.01  # Of the picture. Rounded corners are less.
_LEAST_LOST = 0.0003  # Of the picture. One small word is more.


def is_lost_on_black(frame: "Image") -> bool:
    """True if dark ink borders on transparency with nothing light beside it, or nothing shows.

    So black letters count, and neither a white letter's outline nor black ones on a white box do.
    """
    from PIL import ImageChops, ImageFilter

    if not frame.has_transparency_data:
        return False
    small = frame.convert("RGBA")
    small.thumbnail(_JUDGED_AT)
    alpha = small.getchannel("A")
    clear = _mask(alpha, range(_CLEAR_BELOW))
    if _share(clear) < _LEAST_CLEAR:
        return False
    ink = _mask(alpha, range(_INK_FROM, 256))
    luminance = small.convert("RGB").point(_LINEAR).convert("L", _LUMINANCE)
    light = ImageChops.darker(ink, _mask(luminance, range(_LIGHT_FROM, 256)))
    grow = ImageFilter.MaxFilter(_NEAR)
    border = ImageChops.darker(ink, clear.filter(grow))
    lost = ImageChops.subtract(border, light.filter(grow))
    return not _share(light) or _share(lost) >= _LEAST_LOST


def _mask(channel: "Image", levels: range) -> "Image":
    return channel.point([255 * (level in levels) for level in range(256)])


def _share(mask: "Image") -> float:
    return mask.histogram()[255] / (mask.width * mask.height)
