"""What a peer's job does: post one ready-made payload, on a connection that is kept open."""

import os
from pathlib import Path
from uuid import uuid4

import aiohttp

URL = os.environ.get("SIGNAGE_URL", "") + "/api/partner/deliveries"


def payloads() -> list[bytes]:
    return Path(os.environ["PAYLOADS"]).read_bytes().splitlines()


async def post(session: aiohttp.ClientSession, payload: bytes) -> None:
    body = b'{"batch_id":"%s","items":[%s]}' % (str(uuid4()).encode(), payload)
    async with session.post(URL, data=body, raise_for_status=True) as response:
        await response.read()
