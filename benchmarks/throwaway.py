"""A home and a private PostgreSQL that last as long as one benchmark."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from portal.project.environment import usable_home
from portal.project.postgres.cluster import Cluster, cluster_at

KEIJI = [sys.executable, "-m", "portal.project"]


@contextmanager
def throwaway_home() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as home:
        # The demo ignores every setting that could lead to a real database or receiver.
        os.environ.update(
            KEIJI_HOME=home, KEIJI_DEMO="1", DJANGO_SETTINGS_MODULE="portal.project.settings"
        )
        cluster = cluster_at(usable_home(Path(home) / "demo"))
        try:
            cluster.ensure_running()
            yield cluster
        finally:
            cluster.destroy()
