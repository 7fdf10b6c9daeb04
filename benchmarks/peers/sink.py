"""A partner that accepts every item, stores nothing, and notes what arrived when."""

import asyncio
import json
import socket
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import uvloop
from aiohttp import web
from pydantic_core import from_json, to_json


@dataclass
class Session:
    delay: float = 0
    keep_in: str = ""
    kept: list[bytes] = field(default_factory=list)
    ads: dict[str, int] = field(default_factory=dict)
    times: list[float] = field(default_factory=list)
    takedown_position: int | None = None


class Sink:
    session = Session()

    async def begin(self, request: web.Request) -> web.Response:
        self.session = Session(**await request.json())
        return web.json_response({})

    async def deliver(self, request: web.Request) -> web.Response:
        body = await request.read()
        arrived_at = time.monotonic()
        batch = from_json(body)
        results = [self._accept(item, arrived_at) for item in batch["items"]]
        if self.session.delay:
            await asyncio.sleep(arrived_at + self.session.delay - time.monotonic())
        answer = to_json({"batch_id": batch["batch_id"], "results": results})
        return web.Response(body=answer, content_type="application/json")

    async def report(self, request: web.Request) -> web.Response:
        session = self.session
        if session.keep_in:
            Path(session.keep_in).write_bytes(b"\n".join(session.kept))
        report = {
            "items": len(session.times),
            "placements": len(session.ads),
            "ads": sum(session.ads.values()),
            "last_at": session.times[-1] if session.times else None,
            "takedown_position": session.takedown_position,
        }
        return web.Response(text=json.dumps(report))

    def _accept(self, item: dict, arrived_at: float) -> dict:
        session = self.session
        ads = len(item["delivery"]["ads"]) if item["delivery"] else 0
        session.ads[item["placement_id"]] = ads
        session.times.append(arrived_at)
        if not ads and session.takedown_position is None:
            session.takedown_position = len(session.times)
        if session.keep_in:
            session.kept.append(to_json(item))
        stored = {"revision": item["revision"], "ads": ads}
        return {"item_id": item["item_id"], "status": "accepted", **stored}


if __name__ == "__main__":
    sink, app = Sink(), web.Application(client_max_size=2**25)
    app.router.add_post("/begin", sink.begin)
    app.router.add_post("/api/partner/deliveries", sink.deliver)
    app.router.add_get("/report", sink.report)
    listener = socket.socket(fileno=int(sys.argv[1]))
    web.run_app(
        app, sock=listener, backlog=1024, access_log=None, print=None, loop=uvloop.new_event_loop()
    )
