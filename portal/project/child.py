"""The processes that `serve` starts: `child web SOCKET READY` and `child worker`."""

import os
import signal
import sys
import threading
from typing import Any

from django.core.wsgi import get_wsgi_application
from gunicorn.app.base import BaseApplication

from portal.project import cli, web_server


class WebServer(BaseApplication):  # type: ignore[misc]
    """Gunicorn on a socket that is already open, deaf to any gunicorn.conf.py lying about."""

    def __init__(self, *, listener: int, ready: int) -> None:
        shared = {name: value for name, value in vars(web_server).items() if name[0] != "_"}
        self.options: dict[str, Any] = shared | {
            "bind": f"fd://{listener}",
            "when_ready": lambda arbiter: os.write(ready, b"."),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return get_wsgi_application()


def end_with_parent() -> None:
    """Standard input is a pipe from `serve`, which the kernel closes even after a `kill -9`."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    threading.Thread(target=end_with_parent, daemon=True).start()
    if sys.argv[1] == "web":
        WebServer(listener=int(sys.argv[2]), ready=int(sys.argv[3])).run()
    else:
        sys.argv = ["keiji", "process_outbox", "--watch", "--verbosity", "0"]
        cli.main()


if __name__ == "__main__":
    main()
