import psycopg
import pytest
from django.db import connection

from tests.conftest import database_url
from tests.helpers.delivering import command
from tests.helpers.template_database import use_database


@pytest.fixture
def back_up(transactional_db, tmp_path):
    def back_up():
        status, report = command("backup", str(tmp_path))
        assert (status, report["warnings"]) == (0, [])
        return report["path"]

    return back_up


@pytest.fixture
def lose_everything(transactional_db, settings, tmp_path):
    """Moves this process to an empty database and storage. Returns the old database's address."""
    old = connection.settings_dict["NAME"]
    new = f"{old}_restored"

    def lose():
        server.execute(f"CREATE DATABASE {new}")
        use_database(new)
        settings.MEDIA_ROOT = tmp_path / "new media"
        return database_url(old)

    with psycopg.connect(database_url("postgres"), autocommit=True) as server:
        yield lose
        use_database(old)
        server.execute(f"DROP DATABASE IF EXISTS {new} WITH (FORCE)")
