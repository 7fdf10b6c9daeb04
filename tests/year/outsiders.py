"""Those who have no login: teachers and advertisers act on their mail, and customers pay."""

import re
from datetime import date

from tests.helpers.stripe_stand_in import WEBHOOK_PATH
from tests.year import sales
from tests.year.account import DAY, Bill, Transfer, is_bank_day, on_or_after
from tests.year.browser import Browser, words
from tests.year.checker import pages_of
from tests.year.company import an_ad

BANK_FEE = 440
_YEN = r"¥([\d,]+)"
_DUE = r"お支払期限：?(\d+)年(\d+)月(\d+)日"
_INVOICE = r"INV-B?\d{6}"


def read_mail(office):
    schools = {school.email: school for school in office.account.schools}
    for mail in office.unread_mail():
        if school := schools.get(mail.to):
            if "Ads for you" in mail.subject and school is not office.silent_teacher:
                _soon(office, 4, _answer_about_ads, school, mail.link)
        elif customer := customer_at(office.account, mail.to):
            _read_as_customer(office, customer, mail)


def customer_at(account, address):
    return next((each for each in account.customers if address in {each.email, each.name}), None)


def _soon(office, within_days, work, *arguments):
    office.plan(
        office.today + DAY * office.random.randint(1, within_days), work, office, *arguments
    )


def _visitor(office, role):
    return Browser(clicks=office.clicks[role])


def _answer_about_ads(office, school, link):
    """One in twenty is refused."""
    page = _visitor(office, "Teachers").visit(link)
    ads = {ad.caption: ad for ad in office.account.ads()}
    while agree := [b for b in page.buttons("Agree") if words(b) == "Agree"]:
        section = agree[0].find_parent("section")
        ad = ads[words(section.select_one(".ad-caption"))]
        school.answers[ad] = office.random.random() > 0.05
        page.press("Agree" if school.answers[ad] else "Refuse", section)
        if not page.content.find(string=re.compile("Waiting for your answer")):
            return


def _read_as_customer(office, customer, mail):
    account = office.account
    if re.search(r"(contract: quote|Quote) QUO-", mail.subject):
        client = next(each for each in account.offers if _is_about(mail, each, customer))
        if answer := office.answers.get(client, "Accept"):
            _soon(
                office, 40 if "Renewing" in mail.subject else 5, _answer, client, mail.link, answer
            )
    elif "send us your creative" in mail.subject:
        _soon(office, 5, _send_a_creative, customer, mail.link)
    elif "返還請求書のご送付" in mail.subject:
        _note_a_return(account, mail)
    elif "請求書のご送付" in mail.subject:
        _note_a_bill(office, customer, mail)


def _is_about(mail, client, payer):
    return client.payer is payer and client.name in mail.body


def _answer(office, customer, link, answer):
    _visitor(office, "Advertisers").visit(link).press(answer).expect("This quote was")
    deal = office.account.offers.pop(customer)
    if answer == "Accept":
        office.account.deals.append(deal)


def _send_a_creative(office, customer, link):
    ad = an_ad(customer, "はじめまして", office.random, office.today)
    page = _visitor(office, "Advertisers").visit(link)
    page.press("Upload", upload=("ad.png", ad.content), title=ad.title, caption=ad.caption)
    page.press("Send for review")
    [deal] = office.account.all_of(customer, from_day=office.today)
    sales.have_reviewed(office, deal, ad)


def _yen_after(label, text):
    return int(re.search(f"{label}[^¥]*{_YEN}", text)[1].replace(",", ""))


def _note_a_bill(office, customer, mail):
    """Most pay on the day that it is due. The first, and one in eight, is up to five weeks late."""
    # The mail of an invoice that earlier money has settled leaves its due date to the PDF.
    due = re.search(_DUE, mail.body) or re.search(_DUE, next(pages_of(mail.pdfs[0])))
    due_on = date(*map(int, due.groups()))
    late = office.random.randint(1, 35) if office.random.random() < 1 / 8 else 0
    late = late if office.account.bills else 30
    number, yen = re.search(_INVOICE, mail.body)[0], _yen_after("ご請求金額", mail.body)
    pays_on = on_or_after(max(due_on + late * DAY, office.today + DAY), is_bank_day)
    link = mail.link if customer.by_card else ""
    bill = Bill(number, customer, yen, yen, due_on, pays_on, link)
    office.account.bills.setdefault(number, bill)


def _note_a_return(account, mail):
    """It lowers what is still to pay. What has been paid already comes back by itself."""
    bill = account.bills[re.search(_INVOICE, mail.body)[0]]
    if not bill.paid_on:
        bill.yen -= _yen_after("返還金額", mail.body)


def pay(office):
    """Whoever pays today also pays their older invoices, in one transfer."""
    account, today = office.account, office.today
    unpaid = [bill for bill in account.bills.values() if not bill.paid_on]
    for payer in dict.fromkeys(bill.payer for bill in unpaid if bill.pays_on <= today):
        bills = [b for b in unpaid if b.payer is payer and min(b.due_on, b.pays_on) <= today]
        for bill in bills:
            bill.paid_on = today
        if payer.by_card:
            for bill in bills:
                _pay_by_card(office, bill)
        else:
            yen = sum(bill.yen for bill in bills) - BANK_FEE * payer.takes_off_the_fee
            is_as_another = office.random.random() < 0.03
            name = f"ﾀﾞｲﾋﾖｳ {payer.payer_name[::-1]}" if is_as_another else payer.payer_name
            account.transfers.append(Transfer(today, yen, name, payer, bills))


def _pay_by_card(office, bill):
    stripe, page = office.stage.stripe, _visitor(office, "Advertisers").visit(bill.link)
    page.click()
    token = {"csrfmiddlewaretoken": page.page.select_one("[name=csrfmiddlewaretoken]")["value"]}
    session = page.client.post(page.url, token)["Location"].rpartition("/")[2]
    stripe.post = lambda body, headers: page.client.post(
        WEBHOOK_PATH, body, content_type=headers["Content-Type"], headers=headers
    )
    stripe.pay(session)
    assert set(stripe.deliver_all()) == {200}
    office.stage.work()
