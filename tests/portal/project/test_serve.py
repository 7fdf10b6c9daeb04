import signal
import socket
from pathlib import Path

import httpx
import pytest
from django.core.management import CommandError, call_command

from portal.project.home import last_address
from tests.helpers.servers import has_ended, running, wait_for


def test_serve_runs_the_admin_and_a_worker_until_ctrl_c(keiji_env):
    with running("serve", env=keiji_env) as server:
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
            assert client.get("/admin/login/").status_code == 200
            assert client.get("/static/admin/css/base.css").status_code == 200
        assert server.url.startswith("http://127.0.0.1:")
        assert last_address(Path(keiji_env["KEIJI_HOME"])) == server.url
        assert "keiji createsuperuser" in server.output
        assert server.child("worker")
        processes = server.descendants()

        server.process.send_signal(signal.SIGINT)

        assert server.process.wait(timeout=60) == 0
        assert all(map(has_ended, processes))
        assert "Traceback" not in server.output


def test_a_dead_worker_is_replaced_and_a_dead_web_server_stops_the_rest(keiji_env, admin_user):
    with running("serve", env=keiji_env) as server:
        assert "createsuperuser" not in server.output
        first = server.child("worker")

        first.kill()

        wait_for(lambda: "The worker ended (signal 9)" in server.output)
        assert wait_for(lambda: server.child("worker")) != first
        processes = server.descendants()

        server.child("web").kill()

        assert server.process.wait(timeout=60) == 1
        assert "The web server ended (signal 9)" in server.output
        wait_for(lambda: all(map(has_ended, processes)))


def test_kill_9_of_serve_leaves_no_child_behind(keiji_env):
    with running("serve", env=keiji_env) as server:
        processes = server.descendants()
        assert len(processes) >= 2

        server.process.kill()

        wait_for(lambda: all(map(has_ended, processes)))


def test_a_port_in_use_is_a_plain_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(CommandError, match=f"Port {port} is in use"):
            call_command("serve", port=port)


@pytest.mark.parametrize("port", ["http", "65536", "-1"])
def test_a_port_that_cannot_exist_is_refused(port):
    with pytest.raises(CommandError, match="from 0 to 65535"):
        call_command("serve", f"--port={port}")


def test_the_demo_never_runs_on_the_real_database():
    with pytest.raises(CommandError, match="only from the command line"):
        call_command("demo")
