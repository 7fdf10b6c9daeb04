"""procrastinate on psycopg's pool and uvloop, emptying a full queue."""

import logging
import os

import aiohttp
import procrastinate
import uvloop
from posting import payloads, post
from starting_line import on_the_clock

CONCURRENCY = int(os.environ.get("PROCRASTINATE_CONCURRENCY", "30"))


async def main() -> None:
    connector = procrastinate.PsycopgConnector(conninfo=os.environ["DATABASE_URL"], min_size=8)
    app = procrastinate.App(connector=connector)
    async with app.open_async(), aiohttp.ClientSession() as session:

        @app.task(name="deliver")
        async def deliver(payload: str) -> None:
            await post(session, payload.encode())

        await app.schema_manager.apply_schema_async()
        await deliver.batch_defer_async(*({"payload": each.decode()} for each in payloads()))
        await connector.execute_query_async("ANALYZE")
        with on_the_clock():
            await app.run_worker_async(concurrency=CONCURRENCY, wait=False, listen_notify=False)


if __name__ == "__main__":
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    uvloop.run(main())
