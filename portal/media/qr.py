"""The QR code of an ad's link, for the player and for the admin's previews."""

from functools import lru_cache

from django.utils.encoding import iri_to_uri


@lru_cache(maxsize=2048)
def qr_code(link: str | None) -> str | None:
    """An image as a data address, or None where there is no link or no QR code can hold it."""
    import segno

    if not link:
        return None
    try:
        code = segno.make_qr(iri_to_uri(link))
    except segno.DataOverflowError:
        return None
    return code.svg_data_uri(light="white", omitsize=True)
