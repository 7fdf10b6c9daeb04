"""Files in an S3 bucket, with a deadline on every call."""

from functools import cached_property
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from django.core.files import File
from storages.backends.s3 import S3Storage
from storages.utils import clean_name

from portal.outside import CONNECT_SECONDS, deadline

CALL_SECONDS = 15.0
# A whole file gets more time for its size: 100 MB may take 215 seconds.
SLOWEST_BYTES_PER_SECOND = 500_000


class Bucket(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        # A deadline covers only the thread that set it.
        super().__init__(**options, transfer_config=TransferConfig(use_threads=False))
        # The outbox, or the person, tries again.
        once_more = Config(
            retries={"total_max_attempts": 2},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=CALL_SECONDS,
        )
        self.client_config = self.client_config.merge(once_more)  # type: ignore[has-type]

    @cached_property
    def connection(self) -> Any:
        """One for all threads: making one for each download would cost more than the download."""
        s3 = super().connection
        s3.meta.client.meta.events.register("before-send.s3", _ask_for_new_connection)
        return s3

    exists = deadline(CALL_SECONDS)(S3Storage.exists)
    size = deadline(CALL_SECONDS)(S3Storage.size)
    delete = deadline(CALL_SECONDS)(S3Storage.delete)
    get_modified_time = deadline(CALL_SECONDS)(S3Storage.get_modified_time)

    def listdir(self, name: str) -> Any:
        with deadline(20 * CALL_SECONDS):  # A year's PDFs take many requests.
            return super().listdir(name)

    @deadline(CALL_SECONDS)
    def read_part(self, name: str, part: range) -> bytes:
        stored = self.bucket.Object(self._normalize_name(clean_name(name)))
        return bytes(stored.get(Range=f"bytes={part[0]}-{part[-1]}")["Body"].read())

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        with deadline(CALL_SECONDS):
            file: File[bytes] = super()._open(name, mode)
        with deadline(_seconds_for(file)):
            file.open()  # Fetches it now, and not at some later read.
        return file

    def _save(self, name: str, content: "File[bytes]") -> Any:
        with deadline(_seconds_for(content)):
            return super()._save(name, content)


def _seconds_for(file: "File[bytes]") -> float:
    return CALL_SECONDS + file.size / SLOWEST_BYTES_PER_SECOND


def _ask_for_new_connection(request: Any, **_event: Any) -> None:
    request.headers["Connection"] = "close"
