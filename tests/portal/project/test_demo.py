import signal

import pytest
from playwright.sync_api import expect

from portal.project.postgres.cluster import Cluster
from tests.conftest import run_keiji
from tests.helpers.browser import open_page
from tests.helpers.servers import has_ended, running, wait_for


def sign_in(page, server):
    page.goto("/admin/")
    page.get_by_label("Username").fill(server.printed("Username"))
    page.get_by_label("Password").fill(server.printed("Password"))
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/admin/")


def replay_the_dead_item(page, server):
    rows = page.locator("#result_list tbody tr")
    page.goto("/admin/delivery/outboxitem/?state=sent")
    assert rows.count() > 0

    page.goto("/admin/")
    page.locator("#attention").get_by_role("link", name="does not know").click()
    expect(rows).to_have_count(1)
    rows.get_by_role("link", name="#").click()
    expect(page.locator("#state")).to_have_text("Needs a person")
    item_url = page.url
    school = page.locator(".cause a[href*='/school/']").inner_text()

    page.goto("/admin/portal/school/")
    page.locator("#searchbar").fill(school.rpartition("(")[2].rstrip(")"))
    page.get_by_role("button", name="Search").click()
    expect(rows).to_have_count(1)
    expect(rows.locator(".badge")).to_have_text("Refused as unknown")
    rows.get_by_role("checkbox").check()
    page.locator("select[name=action]").select_option(label="Connect to the receiver")
    page.get_by_role("button", name="Go").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".messagelist li")).to_contain_text(["Done: 1.", "now go out"])

    wait_for(lambda: page.goto(item_url) and page.inner_text("#state") == "Sent", seconds=30)
    expect(page.locator("#attempts .badge")).to_have_text(["Sent", "Failed for good"])
    expect(page.locator("#interventions")).to_contain_text(server.printed("Username"))
    page.locator(".about a").click()
    expect(page.locator("#delivery")).to_contain_text("The receiver confirmed revision")
    assert "SQLSTATE" not in server.output


@pytest.mark.slow
def test_the_demo_goes_from_an_empty_home_to_a_replay_and_ctrl_c_stops_it_all(
    home, bare_env, browser
):
    with running("demo", env=bare_env) as server:
        page = open_page(browser, base_url=server.url)
        password = server.printed("Password")
        sign_in(page, server)
        expect(page.locator("#tour li")).to_have_count(4)
        page.goto("/admin/portal/placement/")
        assert page.locator("#result_list tbody tr").count() > 0
        assert page.request.get(server.printed("Screen") + "playlist").json()["ads"]
        replay_the_dead_item(page, server)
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
