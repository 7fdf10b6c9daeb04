"""pgqueuer on asyncpg and uvloop. `drain` empties a full queue; `watch` waits on an empty one."""

import os
import sys
from datetime import timedelta

import aiohttp
import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Job, Queries, QueueManager
from pgqueuer.types import QueueExecutionMode
from posting import payloads, post
from starting_line import on_the_clock

BATCH_SIZE = int(os.environ.get("PGQUEUER_BATCH_SIZE", "100"))


async def main(mode: str) -> None:
    queries = Queries(AsyncpgDriver(await asyncpg.connect(os.environ["DATABASE_URL"])))
    await queries.install()
    manager = QueueManager(queries)
    async with aiohttp.ClientSession() as session:

        @manager.entrypoint("deliver")
        async def deliver(job: Job) -> None:
            await post(session, job.payload)

        if mode == "watch":
            with on_the_clock():
                await manager.run()
            return
        jobs = payloads()
        await queries.enqueue(["deliver"] * len(jobs), jobs, [0] * len(jobs))
        await queries.driver.execute("ANALYZE")
        with on_the_clock():
            # The short timeout keeps it from sleeping on an empty queue before it ends.
            await manager.run(
                batch_size=BATCH_SIZE,
                mode=QueueExecutionMode.drain,
                dequeue_timeout=timedelta(milliseconds=10),
            )


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
