"""How secrets are kept, so that a copy of the database signs nobody in.

An app's seed must be read back, so it is encrypted under SECRET_KEY, which no backup holds. A
recovery code is only compared, so it is hashed, with no key: it is the way in when that is lost.

A migration imports this module, and stored rows depend on every constant in it.
"""

import hashlib
from base64 import urlsafe_b64encode
from datetime import timedelta
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


class UnreadableError(Exception):
    """It was sealed under a key that is not set now, or longer ago than was allowed."""


def seal(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def unseal(sealed: str, *, within: timedelta | None = None) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(sealed, int(within.total_seconds()) if within else None).decode()
    except InvalidToken as error:
        raise UnreadableError from error


def digest(recovery_code: str, *, salt: str) -> str:
    """Slow and hungry for memory (8 MB), since the first release's codes have only 40 bits."""
    return hashlib.scrypt(recovery_code.encode(), salt=salt.encode(), n=2**13, r=8, p=1).hex()


def _cipher() -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    keys = (
        salted_hmac("keiji.sealing", "", secret=secret, algorithm="sha256").digest()
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in keys])
