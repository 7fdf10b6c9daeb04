"""The three jobs in Chromium from the home page, with every click and page counted."""

from billing.invoicing.calendar import next_year_end
from billing.models import Quote
from tests.helpers.billing_factories import IssuerFactory, billable_contract
from tests.helpers.factories import CreativeFactory, LoopFactory, PlacementFactory, SchoolFactory
from tests.helpers.pages import url_of
from tests.helpers.selling import SALE, day, priced_schools


class Worker:
    def __init__(self, page):
        self.page, self.clicks, self.pages = page, 0, 0
        page.on("load", self._count_page)
        page.goto("/admin/")

    def _count_page(self, _page):
        self.pages += 1

    def click(self, selector):
        self.clicks += 1
        self.page.locator(selector).first.click()
        self.page.wait_for_load_state()

    def type(self, selector, text):
        self.click(selector)
        self.page.fill(selector, text)


def test_a_new_advertiser_on_seven_schools_takes_at_most_15_clicks_and_3_pages(role_page):
    IssuerFactory()
    schools = priced_schools(9)
    worker = Worker(role_page("sales"))

    worker.click("#starts >> text=New sale")
    worker.type("#id_name", "見本製菓")
    worker.type("#id_contact_name", "見本担当")
    worker.type("#id_contact_email", "orders@example.com")
    worker.type("#id_starts_on", f"{day(0).year + 2}/4/1")
    worker.type("#id_ends_on", f"{day(0).year + 3}/3/31")
    for school in schools[:7]:
        worker.click(f"text={school.name}")
    worker.page.locator("#total", has_text="¥168,000").wait_for()
    worker.click("text=Save and mail the quote")
    worker.page.locator("text=Mail queued").wait_for()

    assert (worker.clicks, worker.pages, Quote.objects.get().subtotal) == (14, 3, 168_000)


def test_renewals_take_at_most_6_clicks(role_page):
    for _each in range(3):
        PlacementFactory(contract=billable_contract(ends_on=next_year_end(day(-31))))
    worker = Worker(role_page("sales"))

    worker.click("#starts >> text=Renew the year")
    worker.type("#id_percent", "5")
    worker.click("text=Preview the offers: 3")
    worker.click("text=Make and mail the offers: 3")
    worker.page.locator("text=Done: 3.").wait_for()

    assert (worker.clicks, Quote.objects.count()) == (4, 3)


def test_reports_take_at_most_4_clicks(role_page):
    for _each in range(3):
        PlacementFactory(contract=billable_contract()).bookings.update(booked_on=day(-70))
    worker = Worker(role_page("sales"))

    worker.click("#starts >> text=Reports to advertisers")
    worker.click("text=Mail the reports")
    worker.page.locator("text=Done: 3.").wait_for()

    assert worker.clicks == 2


def test_the_list_filters_and_the_total_follows_the_ticks(role_page):
    near, looped = priced_schools(2)
    far = SchoolFactory(prefecture=1, list_price_yen=5000)
    loop = LoopFactory(schools=[looped], list_price_yen=1500)
    page = role_page("sales")
    page.goto(SALE)
    page.select_option("#id_priced", "monthly")

    page.select_option("#prefecture", "21")
    assert not page.locator(f"text={far.name}").is_visible()
    page.click("#tick-shown")
    assert page.inner_text("#total") == "¥4,000"
    page.click(f"text={loop.name}")
    assert (page.inner_text("#total"), page.inner_text("#school-count")) == ("¥3,500", "2")
    page.fill("#id_price", "３，０００")
    assert (page.inner_text("#total"), page.inner_text("#list-total")) == ("¥3,000", "¥3,500")
    assert page.locator(f"text={near.name}").is_visible()


def test_the_creative_picker_opens_on_that_advertisers(role_page):
    placement, other = PlacementFactory(), CreativeFactory()
    page = role_page("sales")
    page.goto(url_of(placement))

    page.click(".field-creative .select2-selection")
    page.locator(".select2-results__option", has_text=placement.creative.title).wait_for()

    assert other.title not in page.inner_text(".select2-results")
