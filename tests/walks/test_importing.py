from portal.models import Booking
from tests.helpers.sample_sheets import as_csv, as_xlsx
from tests.helpers.team_sheets import SHEETS


def choose(page, name, content):
    page.set_input_files("[name=file]", {"name": name, "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Preview").click()


def test_sales_imports_the_teams_sheets_and_mends_a_mistake(role_page):
    page = role_page("sales")
    for kind, rows in SHEETS.items():
        page.goto(f"/admin/portal/{kind[:-1]}/")
        page.locator(".object-tools").get_by_role("link", name="Import").click()
        if kind == "placements":
            choose(page, "old.xlsx", as_xlsx([rows[0], [*rows[1][:-1], 45]]))
            page.get_by_text("would be oversold").wait_for()
        choose(page, f"{kind}.csv", as_csv(rows, encoding="cp932"))
        page.get_by_role("button", name="Import", exact=True).click()
        page.get_by_text(f"Imported “{kind}.csv”").wait_for()
    assert Booking.objects.live().count() == 3
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "P-2,C-1" in download.value.path().read_text(encoding="utf-8-sig")
