import csv

import openpyxl
from playwright.sync_api import expect

from delivery.demo.showcase import deliver
from delivery.models import Finding, Run
from delivery.receiver.models import Ad
from delivery.reconciliation.runs import reconcile
from portal.models import Advertiser

NAME = "=1+1<b>髙橋</b>"


def exported(page, label, path):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    started.value.save_as(path)
    return path


def test_a_viewer_reads_prints_and_exports_a_report_and_can_change_nothing(
    page, live_server, client, viewer, placements, tmp_path
):
    Advertiser.objects.filter(pk=placements[0].contract.advertiser_id).update(name=NAME)
    deliver()
    Ad.objects.filter(portal_placement=placements[0].pk).first().delete()
    run = reconcile("ads")
    finding = Finding.objects.get()
    client.force_login(viewer)
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    cookies["csrftoken"] = token = "t" * 32
    page.context.add_cookies(
        [{"name": name, "value": value, "url": live_server.url} for name, value in cookies.items()]
    )

    page.goto("/admin/")
    page.get_by_role("link", name="Reconciliation reports").first.click()
    expect(page.get_by_role("button", name="Run now")).to_have_count(0)
    page.locator("#latest-ads").get_by_role("link", name="Open the report").click()
    expect(page.locator(".verdict")).to_contain_text("5 placements")
    expect(page.locator(".sides td")).to_have_text(["15", "105", "14", "98", "-1", "-7"])
    expect(page.locator(".findings td").nth(3)).to_have_text(NAME)
    expect(page.locator(".findings td").last).to_have_text("admin")
    expect(page.locator("#content form")).to_have_count(0)

    book = openpyxl.load_workbook(exported(page, "Export to Excel", tmp_path / "report.xlsx"))
    assert book["Findings"]["E2"].value.startswith(NAME)
    assert book["Findings"]["E2"].data_type == "s"
    with exported(page, "Export to CSV", tmp_path / "report.csv").open(
        encoding="utf-8-sig"
    ) as file:
        *_summary, row = csv.reader(file)
    assert row[4].startswith(f"'{NAME}")
    assert row[-1] == "admin"

    page.emulate_media(media="print", color_scheme="dark")
    expect(page.locator("#nav-sidebar")).to_be_hidden()
    expect(page.locator(".verdict")).to_have_css("color", "rgb(0, 0, 0)")
    page.emulate_media(media="screen")

    page.get_by_role("link", name=str(finding)).click()
    expect(page.locator("#content").get_by_role("button")).to_have_count(0)
    for path in ("start/ads/", f"{run.pk}/change/", f"{run.pk}/delete/"):
        answer = page.request.post(f"/admin/delivery/run/{path}", headers={"X-CSRFToken": token})
        assert answer.status == 403
        assert "CSRF" not in answer.text()
    assert Run.objects.get() == run
