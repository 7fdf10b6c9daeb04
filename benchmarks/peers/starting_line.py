import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def on_the_clock() -> Iterator[None]:
    """Waits to be let go, and afterwards stays alive so that its peak memory can be read."""
    gc.set_threshold(100_000)  # Keiji runs with this, so every contender gets it.
    print("ready", flush=True)
    sys.stdin.readline()
    yield
    print("done", flush=True)
    sys.stdin.readline()
