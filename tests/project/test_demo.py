import signal

from portal.project.postgres.cluster import Cluster
from tests.browser import open_page
from tests.conftest import run_keiji
from tests.project.servers import has_ended, running


def sign_in(page, server):
    page.goto("/admin/")
    page.get_by_label("Username").fill(server.printed("Username"))
    page.get_by_label("Password").fill(server.printed("Password"))
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/admin/")


def test_the_demo_goes_from_an_empty_home_to_a_login_and_ctrl_c_stops_it_all(
    home, bare_env, browser
):
    with running("demo", env=bare_env) as server:
        page = open_page(browser, base_url=server.url)
        password = server.printed("Password")
        sign_in(page, server)
        page.goto("/admin/portal/placement/")
        assert page.locator("#result_list tbody tr").count() > 0
        assert page.request.get(server.printed("Screen") + "playlist").json()["ads"]
        second = run_keiji("demo", "--port", "0", env=bare_env)
        assert second.returncode == 1
        assert f"already running, at {server.url}" in second.stderr
        database = Cluster(home / "demo")
        assert database.is_running()
        processes = server.descendants()

        server.process.send_signal(signal.SIGINT)

        assert server.process.wait(timeout=60) == 0
        assert all(map(has_ended, processes))
        assert not database.is_running()
        assert not (home / "postgres").exists()
        assert "Traceback" not in server.output

    with running("demo", env=bare_env) as again:
        assert "Loading sample data" not in again.output
        assert again.printed("Password") == password
