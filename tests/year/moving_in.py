"""The first day: the company moves in from its sheets, as the guide says."""

import os
from collections import Counter

from tests.year.account import BREAKS
from tests.year.browser import Desk
from tests.year.office import ROLES, rows_of, sheet

SECONDS, SECONDS_FOR_SALE, LIST_PRICE = 7, 600, 4500
SCREENS = ("昇降口", "進路指導室前")


def move_in(office):
    """Gives each school's screens' addresses."""
    _add_staff(office)
    _set_up_the_books(office.accountant)
    _add_schools(office)
    _add_sales(office)
    return _hang_screens(office)


def load(desk, page, file):
    desk.go(page).press("Preview", file=file).press("Import").expect("Imported “")


def _add_staff(office):
    os.environ["DJANGO_SUPERUSER_PASSWORD"] = office.password
    office.stage.keiji("createsuperuser", "--noinput", "--username=owner", "--email=o@example.com")
    owner = Desk("owner", office.password, clicks=Counter())
    for name, role in ROLES.items():
        owner.go("Users").follow("Add user").press(
            "Save",
            username=name,
            email=f"{name}@example.com",
            password1=office.password,
            password2=office.password,
            groups=owner.choose("groups", role),
        )
    office.operator.go("Alert recipients").follow("Add alert recipient")
    office.operator.press("Save", email="operations@example.com")


def _set_up_the_books(accountant):
    accountant.go("Issuer").follow("Add issuer").press(
        "Save",
        name="サンプル掲示株式会社",
        registration_number="T5835678256246",
        postal_code="100-0001",
        address="東京都千代田区見本町1-2-3",
        email="billing@example.com",
        bank_account="サンプル銀行 見本支店 普通 0000000 サンプルケイジ(カ",
    ).expect("added successfully")


def _add_schools(office):
    operator, schools = office.operator, office.account.schools
    operator.go("School calendars").follow("Standard")
    for row, (name, first, last) in enumerate(BREAKS):
        typed = {"name": name, "starts_on": first, "ends_on": last}
        fields = {f"breaks-{row}-{field}": value for field, value in typed.items()}
        operator.press("Save and continue", **fields).expect("changed successfully")
    rows = [(each.code, each.name, "岐阜県", SECONDS_FOR_SALE, LIST_PRICE) for each in schools]
    headings = ["学校コード", "学校名", "都道府県番号", "販売秒数", "定価（月額・税抜）"]
    load(operator, "Import schools", sheet(headings, rows))
    rows = [(each.code, "教頭（見本）", each.email, "○", "○") for each in schools]
    headings = ["学校コード", "氏名・役職", "メールアドレス", "広告の確認", "レポートの受取"]
    load(operator, "Import contacts", sheet(headings, rows))
    rows = [(f"L{each.loop}", loop_name(each), each.code) for each in schools]
    load(operator, "Import loops", sheet(["ループコード", "ループ名", "学校コード"], rows))


def loop_name(school):
    return f"見本地区{school.loop + 1:02}"


def _add_sales(office):
    seller, account = office.desks["sales1"], office.account
    advertisers = [_advertiser(office, each) for each in account.customers]
    load(seller, "Import advertisers", sheet(advertisers[0], [r.values() for r in advertisers]))
    for deal in account.deals:
        add_creative(office.seller_of(deal.customer), deal.customer, deal.ad)
    approve_the_queue(office.desks["review"])
    contracts = list(map(_contract, account.deals))
    load(seller, "Import contracts", sheet(contracts[0], [r.values() for r in contracts]))
    rows = [
        (
            *(f"P{deal.code}", deal.code, f"L{next(iter(deal.schools)).loop}", deal.ad.title),
            *("Confirmed", deal.first, deal.last, SECONDS),
        )
        for deal in account.deals
    ]
    headings = [
        "掲載コード",
        "契約コード",
        "ループコード",
        "広告素材",
        "状態",
        "開始日",
        "終了日",
        "秒数",
    ]
    load(seller, "Import placements", sheet(headings, rows))


def _advertiser(office, customer):
    on_the_twentieth = customer.closing_day == 20
    return {
        "広告主コード": customer.code,
        "会社名": customer.name,
        "営業担当": office.seller_of(customer).name,
        "郵便番号": "500-0001",
        "住所": f"岐阜県見本市見本町{customer.code}",
        "請求先メールアドレス": customer.email,
        "送付方法": "郵送" if customer.on_paper else "メール",
        "締め日": 20 if on_the_twentieth else "末",
        "支払月": "翌々月" if on_the_twentieth else "翌月",
        "支払日": 10 if on_the_twentieth else "末",
        "振込名義": customer.payer_name,
    }


def _contract(deal):
    customer = deal.customer
    return {
        "契約コード": deal.code,
        "広告主コード": customer.code,
        "状態": "Active",
        "開始日": deal.first,
        "終了日": deal.last,
        "月額（税抜）": deal.yen if customer.by_month else "",
        "契約総額（税抜）": "" if customer.by_month else deal.yen,
        "請求サイクル": 12 if customer.in_advance else 1,
        "請求時期": "In advance" if customer.in_advance else "In arrears",
        "請求済み最終日": deal.billed_elsewhere_through,
        "請求先コード": customer.agency.code if customer.agency else "",
        "手数料率": "20%" if customer.agency else "",
    }


def add_creative(seller, customer, ad):
    seller.go("Creatives").follow("Add creative").press(
        "Save and continue",
        advertiser=seller.look_up("advertiser", customer.code),
        title=ad.title,
        caption=ad.caption,
        upload=("ad.png", ad.content),
    )
    seller.step("Submit for review").press("Confirm").expect("Done: 1.")


def approve_the_queue(reviewer):
    reviewer.go("Review queue")
    if reviewer.buttons("together") or reviewer.links("together"):
        reviewer.step("together").press("Confirm").expect("Skipped: 0.")
    elif reviewer.buttons("Approve", reviewer.content):
        reviewer.press("Approve").expect("was approved")


def _hang_screens(office):
    operator, schools = office.operator, office.account.schools
    office.stage.work()
    asking = [school for school in schools if school.asks_first]
    for page in operator.go("Schools").each_page():
        rows = [row for school in asking for row in page.rows(school.code)]
        page.act_on(rows, "Let the school see each ad first")
        page.press("Confirm", keep_running="keep").expect(f"Done: {len(rows)}.")
    for school in asking:
        school.answers = {deal.ad: True for deal in office.account.deals}
    rows = [(school.code, name) for school in schools for name in SCREENS]
    load(operator, "Import screens", sheet(["学校コード", "モニター名"], rows))
    listed = rows_of(operator.go("Screens").download("CSV"))
    return {
        school: [row["Screen address"] for row in listed if row["School code"] == school.code]
        for school in schools
    }
