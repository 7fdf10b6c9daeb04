"""Which protocol ads are sent in, and what its receiver cannot take."""

from django.conf import settings
from django.utils.translation import gettext as _

# The kimiterrace platform's limits.
MOST_SCHOOLS = 200
MOST_BYTES = 50 * 1024 * 1024
LONGEST_CAPTION = 60
LONGEST_LINK = 2048


def is_kimiterrace() -> bool:
    return settings.SIGNAGE_PROTOCOL == "kimiterrace"


def cut_to(length: int, text: str) -> str:
    """As JavaScript counts, for which an emoji or a rare kanji is two characters."""
    return text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", errors="ignore")


def beyond_limits(*, link_url: str, caption: str, byte_size: int | None) -> dict[str, str]:
    """By a creative's field, why the receiver would refuse it."""
    faults: dict[str, str] = {}
    if not is_kimiterrace():
        return faults
    if link_url and not link_url.lower().startswith("https://"):
        faults["link_url"] = _("The receiver takes only links that start with https://.")
    elif cut_to(LONGEST_LINK, link_url) != link_url:
        faults["link_url"] = _("The link is longer than the receiver takes.")
    if cut_to(LONGEST_CAPTION, caption) != caption:
        faults["caption"] = _(
            "The receiver takes a caption of up to 60 characters, and counts an emoji as two."
        )
    if (byte_size or 0) > MOST_BYTES:
        faults["file"] = _("The receiver takes a file of up to 50 MB.")
    return faults
