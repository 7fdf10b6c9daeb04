"""The run migrates one database, and whoever needs the tables takes a copy of that."""

import subprocess

import psycopg
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from portal.project.postgres.cluster import NAME, cluster_at
from portal.project.postgres.programs import find_client
from tests.conftest import database_url

TEMPLATE = "migrated"


def use_database(name):
    connection.close()
    connection.settings_dict["NAME"] = name


@pytest.fixture(scope="session")
def template_database(django_db_blocker):
    """The first worker to ask makes it, and the others wait for that one."""
    cluster_at(settings.KEIJI_HOME).ensure_running()
    with psycopg.connect(database_url("postgres"), autocommit=True) as server:
        server.execute("SELECT pg_advisory_lock(0)")
        if not server.execute("SELECT FROM pg_database WHERE datname = %s", [TEMPLATE]).rowcount:
            # The server is thrown away after the run, so it need not wait for the disk.
            for setting in ("fsync", "full_page_writes"):
                server.execute(f"ALTER SYSTEM SET {setting} = off")
            server.execute("SELECT pg_reload_conf()")
            # Under another name, so that migrations that fail leave nothing to copy.
            server.execute("DROP DATABASE IF EXISTS draft WITH (FORCE)")
            server.execute("CREATE DATABASE draft")
            with django_db_blocker.unblock():
                migrate("draft")
            server.execute(f"ALTER DATABASE draft RENAME TO {TEMPLATE}")
    return TEMPLATE


def migrate(name):
    before = connection.settings_dict["NAME"]
    use_database(name)
    try:
        call_command("migrate", interactive=False, verbosity=0)
        # The installation stays new: one five minutes old with no worker would raise an alert.
        with connection.cursor() as cursor:
            cursor.execute("UPDATE django_migrations SET applied = now() + interval '3 hours'")
    finally:
        use_database(before)


@pytest.fixture(scope="session")
def django_db_setup(django_test_environment, template_database, django_db_blocker, worker_id):
    """Each worker has a copy. It is never dropped, because the whole server is."""
    name = f"test_{NAME}_{worker_id}"
    with psycopg.connect(database_url("postgres"), autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template_database}")
    with django_db_blocker.unblock():
        use_database(name)


@pytest.fixture
def own_cluster(template_database, tmp_path):
    """A migrated server in the home that `bare_env` names, for a test that stops or breaks it."""
    cluster = cluster_at(tmp_path)
    try:
        cluster.ensure_running()
        version = int((cluster.data / "PG_VERSION").read_text())
        dump = [find_client("pg_dump", version=version), "--format=custom"]
        load = [find_client("pg_restore", version=version), "--single-transaction", "--dbname"]
        tables = subprocess.check_output([*dump, database_url(template_database)])
        subprocess.run([*load, database_url(NAME, cluster=cluster)], input=tables, check=True)
        yield cluster
    finally:
        cluster.destroy()
