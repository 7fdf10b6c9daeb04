"""Copies the portal's files, whose addresses expire in minutes, and serves the copies."""

import logging
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

from django.conf import settings
from django.core.files import File
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import re_path
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from delivery.receiver.kimiterrace.wire import Ad as SentAd
from delivery.receiver.kimiterrace.wire import Code, NotStoredError
from delivery.receiver.models import Ad, CopiedFile
from portal.media.inspection import MEGABYTE, UnusableMediaError
from portal.media.intake import StorageFailedError, storing
from portal.media.storage import StoredMedia, store_media
from portal.media.views import file_response
from portal.outside import DeadlineError, deadline, forbid_transaction, http_client

if TYPE_CHECKING:
    import httpx

logger = logging.getLogger(__name__)

MAX_BYTES = 50 * MEGABYTE
MAX_SECONDS = 15.0
MAX_SECONDS_IN_ALL = 60.0

_FOLDER = "creatives/"
_PATH = "/media/received/"


def copy_files(ads: Sequence[SentAd]) -> list[StoredMedia]:
    """Each ad's file, or raise NotStoredError. Nothing is fetched unless all may be."""
    forbid_transaction()
    addresses = [_allowed(ad.asset_fetch_url) for ad in ads]
    # A placement's ads may each have the same file signed anew.
    firsts: dict[object, httpx.URL] = {}
    wanted = [
        firsts.setdefault((ad.portal_placement_id, address.netloc, address.path), address)
        for ad, address in zip(ads, addresses, strict=True)
    ]
    with deadline(MAX_SECONDS_IN_ALL):  # Each copy ends with it, and says so itself.
        copies = {address: _copy(address) for address in dict.fromkeys(wanted)}
    return [copies[address] for address in wanted]


def _allowed(text: str) -> "httpx.URL":
    """Judged as parsed by the library that fetches it, so the two cannot read different hosts."""
    import httpx

    try:
        address = httpx.URL(text)
    except (httpx.InvalidURL, ValueError) as error:
        raise NotStoredError(Code.ASSET_REJECTED, _("The file's address is malformed.")) from error
    if _origin(address) not in {_origin(httpx.URL(own)) for own in settings.PARTNER_ASSET_ORIGINS}:
        # Not a 4xx: the same request succeeds once the setting is right.
        detail = _(
            "The file is at %(origin)s, which is not in PARTNER_ASSET_ORIGINS. If the portal keeps "
            "its files there, add it and restart Keiji."
        )
        raise NotStoredError(
            Code.ASSET_UNAVAILABLE, detail % {"origin": _origin(address)}, needs_mending=True
        )
    return address


def _origin(address: "httpx.URL") -> str:
    return f"{address.scheme}://{address.netloc.decode()}".lower().removesuffix(":443")


def _copy(address: "httpx.URL") -> StoredMedia:
    try:
        with TemporaryFile(dir=settings.KEIJI_HOME) as content:
            _fetch(address, into=content)
            with storing():
                return store_media(File(content, "copy"))
    except UnusableMediaError as error:
        raise NotStoredError(Code.ASSET_REJECTED, str(error)) from error
    except (StorageFailedError, OSError) as error:
        logger.exception("A partner's file could not be stored")
        detail = _("The file could not be stored here. Check the disk, or the file storage.")
        raise NotStoredError(Code.INTERNAL_ERROR, detail, needs_mending=True) from error


def _fetch(address: "httpx.URL", *, into: IO[bytes]) -> None:
    import httpx

    try:
        with (
            deadline(MAX_SECONDS),
            http_client(headers={"Accept-Encoding": "identity"}) as client,
            client.stream("GET", address) as response,
        ):
            _check_status(response)
            for chunk in response.iter_bytes():
                if into.tell() + len(chunk) > MAX_BYTES:
                    detail = _("The file is larger than %(limit)d MiB.")
                    raise NotStoredError(
                        Code.ASSET_REJECTED, detail % {"limit": MAX_BYTES // MEGABYTE}
                    )
                into.write(chunk)
    except DeadlineError as error:
        raise _unavailable(address, str(error)) from None
    except httpx.HTTPError as error:
        # Only its kind: the library's message may quote the address.
        raise _unavailable(address, type(error).__name__) from None
    into.seek(0)


def _check_status(response: "httpx.Response") -> None:
    if response.has_redirect_location:
        detail = _("The file's address leads on to another, and Keiji follows no redirect.")
        raise NotStoredError(Code.ASSET_REJECTED, detail)
    # Even a 403 or a 404: that is how an address expires, and a retry brings a new one.
    if response.status_code != 200:
        raise _unavailable(response.url, f"HTTP {response.status_code}")


def _unavailable(address: "httpx.URL", cause: str) -> NotStoredError:
    detail = _("The file could not be fetched from %(origin)s (%(cause)s).")
    return NotStoredError(
        Code.ASSET_UNAVAILABLE, detail % {"origin": _origin(address), "cause": cause}
    )


def path_of(copy: StoredMedia) -> str:
    """What an ad row holds. It has no host, since nobody would send it again if BASE_URL moved."""
    return _PATH + copy["file"].removeprefix(_FOLDER)


def for_screens(stored: str) -> str:
    return settings.BASE_URL + stored if stored.startswith(_PATH) else stored


def as_stored(address: str) -> str:
    """The reverse of `for_screens`."""
    is_copy = address.startswith(settings.BASE_URL + _PATH)
    return address.removeprefix(settings.BASE_URL) if is_copy else address


@require_safe
def copied_file(request: HttpRequest, name: str) -> HttpResponseBase:
    """To anyone, since screens do not sign in, and for as long as an ad has it."""
    copy = CopiedFile.objects.filter(file=_FOLDER + name).first()
    if not (copy and Ad.objects.filter(asset_fetch_url=_PATH + name).exists()):
        raise Http404
    etag = f'"{name}"'
    response = file_response(request, _FOLDER + name, size=copy.byte_size, etag=etag)
    response["ETag"] = etag
    response["Cache-Control"] = "public, max-age=86400, immutable"
    response["Access-Control-Allow-Origin"] = "*"  # A screen may know us by another name.
    return response


urlpatterns = [
    re_path(
        r"^media/received/(?P<name>[0-9a-f]{64}\.[a-z0-9]{3,4})\Z", copied_file, name="copied_file"
    ),
]
