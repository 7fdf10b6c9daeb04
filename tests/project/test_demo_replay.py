from playwright.sync_api import expect

from tests.browser import open_page
from tests.project.servers import running, wait_for
from tests.project.test_demo import sign_in


def test_the_demos_dead_item_is_delivered_once_its_school_is_connected(home, bare_env, browser):
    with running("demo", env=bare_env) as server:
        page = open_page(browser, base_url=server.url)
        sign_in(page, server)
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
        expect(page.locator(".messagelist li")).to_contain_text(["Done: 1.", "Next, replay"])
        page.get_by_role("link", name="Next, replay").click()
        rows.get_by_role("link", name="#").click()
        page.get_by_role("button", name="Replay").click()
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator(".messagelist")).to_have_text("Done: 1. Skipped: 0.")

        wait_for(lambda: page.goto(item_url) and page.inner_text("#state") == "Sent", seconds=30)
        expect(page.locator("#attempts .badge")).to_have_text(["Sent", "Failed for good"])
        expect(page.locator("#interventions")).to_contain_text(server.printed("Username"))
        page.locator(".about a").click()
        expect(page.locator("#delivery")).to_contain_text("Has the current revision")
        assert "Traceback" not in server.output
        assert "SQLSTATE" not in server.output
