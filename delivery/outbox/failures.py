"""How a handler says that a whole request failed, rather than one item in it."""


class RequestFailedError(Exception):
    """The worker answers this with a probe, to learn whether the items or the destination failed.

    `permanent` applies to an item that fails alone while the destination is up. `throttled` means
    that the destination asked for a pause, of `retry_after` seconds if it said how long.
    """

    def __init__(
        self,
        reason: str,
        detail: str,
        *,
        permanent: bool = False,
        throttled: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.permanent = permanent
        self.throttled = throttled
        self.retry_after = retry_after


class BatchTooLargeError(Exception):
    """These items do not fit in one request. Never raised for a single item."""
