import json
import os
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest

from portal.project.postgres import cluster as cluster_module
from portal.project.postgres.cluster import NAME, PORT, Cluster
from portal.project.postgres.programs import PrivateDatabaseError
from tests.conftest import run_keiji
from tests.helpers.servers import wait_for

only_as_root = pytest.mark.skipif(os.geteuid() != 0, reason="describes what root must do")


def connect(cluster):
    return psycopg.connect(
        host=str(cluster.socket_folder), port=PORT, user=NAME, dbname=NAME, autocommit=True
    )


def ask(cluster, question):
    with connect(cluster) as session:
        return session.execute(question).fetchone()[0]


def postmaster(cluster):
    return psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))


@pytest.fixture(scope="module")
def shared_cluster():
    with tempfile.TemporaryDirectory(prefix="keiji home 掲示 '$x ") as name:
        Path(name).chmod(0o711)
        cluster = Cluster(Path(name).resolve())
        cluster.ensure_running()
        with connect(cluster) as session:
            session.execute("CREATE TABLE kept AS SELECT 'a row' AS value")
        yield cluster
        cluster.destroy()


@pytest.fixture
def cluster(shared_cluster):
    """A running server that holds one row, in a home with spaces and quotes in its name."""
    shared_cluster.ensure_running()
    return shared_cluster


def test_it_listens_only_on_a_private_socket(cluster):
    assert ask(cluster, "SHOW listen_addresses") == ""
    assert stat.S_IMODE(cluster.socket_folder.stat().st_mode) == 0o700
    assert postmaster(cluster).uids().effective != 0


def test_commands_share_one_server(cluster):
    before = postmaster(cluster)
    other = Cluster(cluster.home)

    other.ensure_running()

    assert postmaster(cluster) == before
    assert not other.stop_if_unused()
    assert ask(cluster, "SELECT value FROM kept") == "a row"


def test_committed_data_survives_kill_9(cluster):
    with connect(cluster) as session:
        session.execute("CREATE TABLE last_words AS SELECT 42 AS value")
        killed = postmaster(cluster)
        killed.kill()
        wait_for(lambda: not cluster.is_running())

        cluster.ensure_running()

    assert postmaster(cluster) != killed
    assert ask(cluster, "SELECT value FROM last_words") == 42


def test_a_stale_pid_file_naming_another_process_is_cleared_and_that_process_spared(cluster):
    pid_file = cluster.data / "postmaster.pid"
    rest = pid_file.read_text().partition("\n")[2]
    cluster.stop()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        pid_file.write_text(f"{bystander.pid}\n{rest}")

        cluster.ensure_running()

        assert ask(cluster, "SELECT value FROM kept") == "a row"
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_an_empty_pid_file_is_cleared(cluster):
    cluster.stop()
    (cluster.data / "postmaster.pid").touch()

    cluster.ensure_running()

    assert ask(cluster, "SELECT value FROM kept") == "a row"


def test_a_socket_lost_to_a_cleaner_of_tmp_comes_back(cluster):
    (cluster.socket_folder / f".s.PGSQL.{PORT}").unlink()

    cluster.ensure_running()

    assert ask(cluster, "SELECT value FROM kept") == "a row"


def test_a_socket_folder_open_to_others_is_refused(cluster):
    cluster.socket_folder.chmod(0o755)
    try:
        with pytest.raises(PrivateDatabaseError, match="not private"):
            cluster.ensure_running()
    finally:
        cluster.socket_folder.chmod(0o700)


def test_a_server_that_will_not_start_says_why(cluster):
    cluster.stop()
    settings_file = cluster.data / "postgresql.auto.conf"
    settings_file.write_text("shared_buffers = plenty\n")
    try:
        with pytest.raises(PrivateDatabaseError, match="shared_buffers"):
            cluster.ensure_running()
    finally:
        settings_file.write_text("")


def test_data_from_a_version_that_is_gone_is_named_and_left_alone(home):
    cluster = Cluster(home)
    cluster.data.mkdir(parents=True)
    (cluster.data / "PG_VERSION").write_text("99\n")

    with pytest.raises(PrivateDatabaseError, match="made by PostgreSQL 99"):
        cluster.ensure_running()

    assert (cluster.data / "PG_VERSION").read_text() == "99\n"


@only_as_root
def test_root_keeps_the_data_elsewhere_rather_than_open_up_a_closed_home(home, monkeypatch):
    monkeypatch.setattr(cluster_module, "SHARED_FOLDER", home / "shared")
    closed = home / "closed"
    closed.mkdir(mode=0o700)
    cluster = Cluster(closed)

    cluster.ensure_running()

    assert Path(ask(cluster, "SHOW data_directory")).is_relative_to(home / "shared")
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700


def test_data_that_has_gone_missing_is_not_replaced_by_an_empty_database(home):
    (home / "postgres").symlink_to(home / "unmounted")

    with pytest.raises(PrivateDatabaseError, match="unmounted, which is gone"):
        Cluster(home).ensure_running()


def test_commands_racing_to_a_first_use_make_one_database_and_migrate_it_once(home, bare_env):
    (home / "postgres").mkdir()
    (home / "postgres" / "draft").mkdir()  # What a first use that was killed leaves behind.

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run_keiji("clearsessions", env=bare_env), range(2)))

    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    repeated = "SELECT count(*) - count(DISTINCT (app, name)) FROM django_migrations"
    assert ask(Cluster(home), repeated) == 0


def test_stop_database_stops_the_server_only_when_no_command_uses_it(cluster, bare_env):
    env = bare_env | {"KEIJI_HOME": str(cluster.home)}

    refused = run_keiji("stop_database", env=env)
    cluster._leave()
    stopped = run_keiji("stop_database", "--json", env=env)

    assert refused.returncode == 1
    assert "Another Keiji command is using the database" in refused.stderr
    assert json.loads(stopped.stdout) == {"stopped": 1}
    assert not cluster.is_running()
