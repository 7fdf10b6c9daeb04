"""Gunicorn's threaded worker, changed so that a slow download holds up no page.

Django runs on a few threads, as each keeps a database connection. Sending its answers takes a
thread for each client, and those are cheap: they only wait.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gunicorn.workers.gthread import ThreadWorker

CLIENTS_AT_ONCE = 250
# A screen that takes no megabyte in this time has gone, and its thread is freed.
STALLED_SECONDS = 300


class WebWorker(ThreadWorker):  # type: ignore[misc]
    wsgi: Any

    def get_thread_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(CLIENTS_AT_ONCE, thread_name_prefix="client")

    def load_wsgi(self) -> None:
        super().load_wsgi()
        application = self.wsgi
        django = ThreadPoolExecutor(self.cfg.threads, thread_name_prefix="django")

        def answer(environ: dict[str, Any], start_response: Any) -> Any:
            return django.submit(application, environ, start_response).result()

        self.wsgi = answer

    def handle_request(self, request: Any, client: Any) -> Any:
        client.sock.settimeout(STALLED_SECONDS)
        return super().handle_request(request, client)
