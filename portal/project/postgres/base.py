"""Django's PostgreSQL backend, but it starts the private server when a connection is needed."""

from typing import Any

import psycopg
from django.conf import settings
from django.db.backends.postgresql import base

from portal.project.postgres.cluster import cluster_at
from portal.project.postgres.programs import PrivateDatabaseError


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            cluster_at(settings.KEIJI_HOME).ensure_running()
        except PrivateDatabaseError as error:
            raise psycopg.OperationalError(str(error)) from error
        return super().get_new_connection(conn_params)
