"""Times the work that each setting in `portal.tuning` serves, with it and without it.

Arguments name the settings to try. Without any, all are tried.
"""

import sys
from collections.abc import Callable
from statistics import median

import seeding
from arena import Arena, open_arena
from processes import HERE, Cost, timed

ROUNDS = 3
PLACEMENTS = 10_000
BACKLOG = 50_000
BULK = 1_500


def run(arena: Arena, database: str, without: str, *command: str, receiver: str = "") -> Cost:
    untuned = [sys.executable, HERE / "untuned.py", without, *command]
    return timed(untuned, arena.env(database, receiver=receiver))


def drain(arena: Arena, without: str) -> Cost:
    with arena.copy_of(arena.waiting(PLACEMENTS)) as database:
        arena.begin()
        return run(arena, database, without, "process_outbox", receiver=arena.sink_url)


def sudden_backlog(arena: Arena, without: str) -> Cost:
    """The outbox was last analysed while all its items were finished."""
    with arena.copy_of(arena.delivered(BACKLOG)) as database:
        with arena.connect(database) as db:
            db.execute("ALTER TABLE delivery_outboxitem SET (autovacuum_enabled = false)")
            db.execute("UPDATE delivery_publication SET revision = revision + 1")
        arena.begin()
        return run(arena, database, without, "process_outbox", receiver=arena.sink_url)


def bulk_booking(arena: Arena, without: str) -> Cost:
    with arena.copy_of(arena.sold(seeding.PER_LOOP)) as database:
        return run(arena, database, without, "seed_demo", f"--placements={BULK}")


def ageing(arena: Arena, without: str) -> Cost:
    with arena.copy_of(arena.sold(PLACEMENTS)) as database:
        with arena.connect(database) as db:
            seeding.add_invoices(db)
        return run(arena, database, without, "ageing")


WORK: dict[str, Callable[[Arena, str], Cost]] = {
    "pgtrigger.ignore": bulk_booking,
    "jit": ageing,
    "lz4": drain,
    "BY_INDEX": sudden_backlog,
    "replan_after_bulk_write": bulk_booking,
    "tune_garbage_collector": drain,
    "free_sent_batch": drain,
}


def middle(costs: list[Cost]) -> str:
    seconds, mebibytes = (median(vars(cost)[part] for cost in costs) for part in vars(costs[0]))
    return f"{seconds:.2f} s, {mebibytes:.0f} MiB"


def main(names: list[str]) -> None:
    if unknown := set(names) - set(WORK):
        sys.exit(f"Not a setting: {', '.join(unknown)}. Choose from {', '.join(WORK)}.")
    print("| Setting | Work | With | Without |\n| --- | --- | --- | --- |")
    with open_arena() as arena:
        for name in names:
            work = WORK[name]
            rounds = [(work(arena, "nothing"), work(arena, name)) for _round in range(ROUNDS)]
            tuned, untuned = (middle(list(costs)) for costs in zip(*rounds, strict=True))
            print(f"| `{name}` | {work.__name__} | {tuned} | {untuned} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(WORK))
