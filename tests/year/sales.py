"""The year of the three in sales and the reviewer: renewals, new sales, creatives and changes."""

import re
from dataclasses import replace
from datetime import date

from tests.year import books
from tests.year.account import DAY, YEAR, Deal, month_after, on_or_after
from tests.year.company import YEARLY_YEN, a_customer, an_ad
from tests.year.moving_in import SECONDS, add_creative, approve_the_queue, loop_name

PRICE_RISE = 3


def plan_sales(office):
    account, random = office.account, office.random
    for year in (YEAR, YEAR + 1):
        office.plan(date(year, 1, 12), renew_the_year, office)
        office.plan(date(year, 3, 2), close_lapsed_quotes, office)
        office.plan(date(year, 3, 4), order_new_creatives, office)
        for _sale in range(share_of(account, 20)):
            day = date(year, 2, 1) + DAY * random.randrange(20)
            office.plan(day, sell, office, date(year, 4, 1))
    office.plan(date(YEAR, 9, 14), sell, office, date(YEAR, 10, 16))
    for _change in range(share_of(account, 25)):
        for work, first, days in (
            (record_a_veto, date(YEAR, 1, 20), 330),
            (plan_a_swap, date(YEAR, 5, 10), 25),
            (pause_a_while, date(YEAR, 6, 1), 20),
            (end_early, date(YEAR, 12, 1), 5),
        ):
            office.plan(first + DAY * random.randrange(days), work, office)
    for months in range(1, 16):
        office.plan(month_after(date(YEAR, 1, 1), months) + 6 * DAY, mail_reports, office)


def share_of(account, one_in):
    return -(-len(account.customers) // one_in)


def some_deal(office, fits=lambda deal: True):
    running = (deal for deal in office.account.deals if deal.first < office.today <= deal.ends)
    plain = [
        deal
        for deal in running
        if deal.ad and deal.ends == deal.last and not deal.customer.is_paused
        if not deal.swap or deal.swap[0] < office.today
    ]
    return office.random.choice([deal for deal in plain if fits(deal)])


def open_placement(office, deal):
    seller = office.seller_of(deal.customer)
    return seller.open("Placements", deal.customer.name, f"{deal.first} –", "Confirmed")


def renew_the_year(office):
    account, seller, today = office.account, office.desks["sales1"], office.today
    for deal in account.deals:
        if deal.ends == deal.last == date(today.year, 3, 31):
            first, last = date(today.year, 4, 1), date(today.year + 1, 3, 31)
            schools, yen = set(deal.schools), deal.yen * (100 + PRICE_RISE) // 100
            account.offers[deal.customer] = Deal(
                deal.customer, schools, first, last, yen, deal.ad_on(today)
            )
    seller.go("Renew the year").press("Preview the offers", percent=PRICE_RISE)
    office.press_maybe_twice(seller, "Make and mail").expect(f"Done: {len(account.offers)}.")
    # A few say no, and a few say nothing. The first few keep the small company's mix whole.
    unsure = office.random.sample([each for each in account.offers if _is_plain(each)], 1)
    unsure += [each for each in account.offers if office.random.random() < 0.06 and _is_plain(each)]
    for number, customer in enumerate(dict.fromkeys(unsure), start=today.year):
        office.answers[customer] = ("Decline", None)[number % 2]
    for customer in account.offers:
        if customer.on_paper:
            office.plan(today + 20 * DAY, _answer_by_phone, office, customer)


def _is_plain(customer):
    return not (customer.on_paper or customer.by_card or customer.by_month or customer.agency)


def _answer_by_phone(office, customer):
    seller = office.seller_of(customer).open("Quotes", customer.name, "Waiting")
    seller.step("Accepted").press("Confirm").expect("Done: 1.")
    office.account.deals.append(office.account.offers.pop(customer))


def close_lapsed_quotes(office):
    seller = office.desks["sales1"].home()
    assert all(office.answers.get(each, "Accept") is None for each in office.account.offers)
    if office.account.offers:
        seller.follow("Quotes that lapsed")
        seller.act_on(seller.rows("QUO-"), "Declined").press("Confirm")
        seller.expect(f"Done: {len(office.account.offers)}.")
    office.account.offers.clear()
    office.answers.clear()


def sell(office, first):
    account = office.account
    number = 1 + sum(each.code.startswith("A") for each in account.customers)
    customer = replace(
        a_customer(number), in_advance=False, by_month=False, on_paper=False, closing_day=None
    )
    staying = [school for school in account.schools if school.leaves_after == date.max]
    # The first is at the loop of the teacher who never answers.
    chosen = office.random.choice(staying) if office.has_sold else office.silent_teacher
    schools = {school for school in staying if school.loop == chosen.loop}
    last = date(first.year + 1, 3, 31)
    account.customers.append(customer)
    account.offers[customer] = Deal(customer, schools, first, last, YEARLY_YEN, ad=None)
    office.has_sold = True

    seller = office.seller_of(customer).go("New sale")
    seller.tick(seller.row(loop_name(chosen)))
    typed = {
        "name": customer.name,
        "contact_name": "広報（見本）",
        "contact_email": customer.email,
        "starts_on": first,
        "ends_on": last,
        "seconds": SECONDS,
        "price": YEARLY_YEN,
        "billing_cycle": 1,
        "billing_timing": "arrears",
    }
    office.press_maybe_twice(seller, "Save and mail", **typed)
    seller.expect("waits for an answer")


def order_new_creatives(office):
    """Three in ten have a new ad for April, which they send to their salesperson."""
    renewed = [deal for deal in office.account.deals if deal.first > office.today and deal.ad]
    for deal in office.random.sample(renewed, -(-len(renewed) * 3 // 10)):
        ad = an_ad(deal.customer, f"{deal.first.year}年度のご案内", office.random, office.today)
        office.plan(
            office.today + DAY * office.random.randrange(8), _upload, office, deal, ad, None
        )


def plan_a_swap(office):
    deal = some_deal(office, lambda deal: deal.customer not in office.swapping)
    office.swapping.add(deal.customer)
    ad = an_ad(deal.customer, "夏の見学会", office.random, office.today)
    _upload(office, deal, ad, month_after(office.today) + 14 * DAY)


def _upload(office, deal, ad, shown_from):
    add_creative(office.seller_of(deal.customer), deal.customer, ad)
    have_reviewed(office, deal, ad, shown_from)


def have_reviewed(office, deal, ad, shown_from=None):
    tomorrow = on_or_after(office.today + DAY)
    if not any(work is _review for work, _arguments in office.diary[tomorrow]):
        office.diary[tomorrow].insert(0, (_review, (office,)))
    office.plan(tomorrow, swap, office, deal, ad, shown_from)


def _review(office):
    approve_the_queue(office.desks["review"])


def swap(office, deal, ad, shown_from=None):
    seller = open_placement(office, deal).step("Swap the creative")
    day = {"day": shown_from} if shown_from else {}
    seller.press("Confirm", creative=seller.choose("creative", ad.title), **day)
    seller.agree_to_takedown("Confirm").expect("Skipped: 0.")
    if shown_from:
        deal.swap = shown_from, ad
    else:
        deal.ad = ad


def record_a_veto(office):
    veto(office, *something_to_veto(office))


def something_to_veto(office):
    """A deal and one of its schools. It keeps another, which is not about to leave."""
    staying = [each for each in office.account.schools if each is not office.leaving_school]
    deal = some_deal(office, lambda deal: len(deal.schools.intersection(staying)) > 1)
    return deal, office.random.choice([each for each in staying if each in deal.schools])


def veto(office, deal, school):
    seller = open_placement(office, deal).follow("Record a school's veto")
    typed = {"school": seller.look_up("school", school.code), "reason": "保護者の要望（見本）"}
    office.press_maybe_twice(seller, "Save", **typed)
    seller.expect("added successfully")
    for each in office.account.all_of(deal.customer, from_day=office.today):
        each.schools.discard(school)


def pause_a_while(office):
    customer = some_deal(office).customer
    _switch(office, customer, "Pause")
    office.plan(office.today + 10 * DAY, _switch, office, customer, "Resume")


def _switch(office, customer, step):
    seller = office.seller_of(customer).open("Advertisers", customer.name).step(step)
    seller.press("Confirm").agree_to_takedown("Confirm").expect("Done: 1.")
    customer.is_paused = step == "Pause"


def end_early(office):
    """Every other one has paid for the year, and gets the rest back."""
    ended = sum(deal.ends < deal.last for deal in office.account.deals)
    deal = some_deal(office, lambda deal: deal.customer.in_advance == (ended % 2 == 0))
    seller = open_placement(office, deal)
    seller.visit(seller.content.find("a", href=re.compile("/contract/.*/change/"))["href"])
    contract, deal.cut_short_after = seller.url, office.today.replace(day=15)
    seller.step("End early").press("Show what will happen", last_day=deal.cut_short_after)
    seller.press("End the contract").expect(f"{deal.cut_short_after}")
    if deal.customer.in_advance:
        office.accountant.home().visit(contract).press("Issue a return invoice").expect(
            "was issued"
        )
        books.refund_what_is_over(office)


def mail_reports(office):
    seller = office.desks["sales2"].go("Reports to advertisers")
    office.press_maybe_twice(seller, "Mail the reports").expect("Skipped: 0.")
