"""How long pages and takedowns take on a running `keiji serve`, while it is kept busy.

Pages are timed beside forty downloads of a 100 MB video at 5 Mbit/s each. Takedowns are timed from
the call until the receiver's rows are gone, beside a dry run of a large import.
"""

import http.client
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from statistics import median
from threading import Event

import django
from django.core.files.base import ContentFile
from django.utils import timezone
from throwaway import KEIJI, throwaway_home

DOWNLOADS = 40
BYTES_PER_SECOND = 5_000_000 // 8
IMPORT_ROWS = 199_999
TAKEDOWNS = 5


def page_seconds(port: int) -> float:
    def once() -> float:
        time.sleep(0.05)
        began = time.perf_counter()
        server = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        server.request("GET", "/admin/login/")
        assert server.getresponse().read()
        return time.perf_counter() - began

    return median(once() for _ in range(100))


@contextmanager
def downloading(port: int, path: str) -> Iterator[None]:
    over = Event()

    def download() -> None:
        server = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        server.request("GET", path)
        video = server.getresponse()
        while not over.wait(0.1):
            assert len(video.read(BYTES_PER_SECOND // 10)) == BYTES_PER_SECOND // 10
        server.close()

    with ThreadPoolExecutor(DOWNLOADS) as pool:
        screens = [pool.submit(download) for _ in range(DOWNLOADS)]
        try:
            time.sleep(2)
            yield
        finally:
            over.set()
    for screen in screens:
        screen.result()


@contextmanager
def importing() -> Iterator[None]:
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as sheet:
        sheet.write("Code,Company name\n")
        sheet.writelines(f"BULK-{number},Sample {number}\n" for number in range(IMPORT_ROWS))
        sheet.flush()
        command = [*KEIJI, "import_sheet", "advertisers", sheet.name, "--dry-run"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as running:
            try:
                yield
            finally:
                assert running.poll() is None, "The import ended before the takedowns did."
                running.kill()


def wait_for_import() -> None:
    holder_of, lock = import_module("portal.db.holders").holder_of, import_module("portal.db.locks")
    while "import_sheet" not in holder_of(lock.Lock.SALES.value):
        time.sleep(0.1)
    time.sleep(3)


def takedown_seconds(placement: object) -> float:
    ads = import_module("delivery.receiver.models").Ad.objects.filter(portal_placement=placement.pk)
    assert ads.exists()
    began = time.perf_counter()
    import_module("portal.review").revoke([placement.creative], by=None, reason="Sample")
    while ads.exists():
        time.sleep(0.01)
    return time.perf_counter() - began


def main(port: int) -> None:
    django.setup()
    add_placements = import_module("delivery.demo.sales").add_placements
    storage = import_module("portal.media.storage")
    sample, *placements = add_placements(1 + TAKEDOWNS, starts_on=timezone.localdate())
    video = sample.creative
    video.pk, video.file, video.byte_size = None, f"creatives/{'0' * 64}.mp4", 100_000_000
    storage.save_whole(video.file.name, ContentFile(bytes(video.byte_size)))
    video.save()

    usual = page_seconds(port)
    with downloading(port, storage.asset_path(video.file.name)):
        busy = page_seconds(port)
    print(f"A page: {usual * 1000:.1f} ms, beside downloads {busy * 1000:.1f} ms")
    with importing():
        waits = [wait_for_import() or takedown_seconds(each) for each in placements]
    print(f"A takedown beside the import: {min(waits):.2f} to {max(waits):.2f} s")
    sys.exit(busy > 2 * usual or max(waits) > 5)


if __name__ == "__main__":
    with throwaway_home():
        with socket.create_server(("127.0.0.1", 0)) as free:
            free_port = free.getsockname()[1]
        serve = [*KEIJI, "serve", "--port", str(free_port)]
        with subprocess.Popen(serve, stdout=subprocess.PIPE) as keiji:
            try:
                assert keiji.stdout
                keiji.stdout.readline()  # It first speaks when it is ready.
                main(free_port)
            finally:
                keiji.terminate()
