"""Advertisers with their billing details. A category that is new is added with them."""

from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.models import Advertiser, Category, User
from portal.models.advertisers import MONTH_END
from portal.sheets import cells, columns
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Batch, Index, as_row, named_in, permissions_for
from portal.sheets.table import Column, Entry, Table


def _postal_code(text: str) -> str:
    code = text.removeprefix("〒").strip() if len(text) > 8 else text
    if len(code) > 8:
        raise cells.refusal(_("“%(value)s” is not a postal code. Write it like 520-0817."), text)
    return code


def _day_column(name: str, *headings: str, last: int) -> Column:
    days = {day: (f"{day}", f"{day}日", f"Day{day}") for day in range(1, last + 1)}
    month_end = {MONTH_END: ("末", "末日", "月末", "31", "31日", "End", "Month end")}
    return Column(
        field=name,
        headings=headings,
        parse=cells.Choice(month_end | days, example=f"末, 1–{last}"),
        empty=None,
        hint=lambda: _("末 for the month's end, or a day up to %(last)d.") % {"last": last},
    )


_TABLE = Table(
    (
        columns.code(Advertiser, "広告主コード", "Advertiser code"),
        columns.text(
            Advertiser, "name", "会社名", "Company name", "広告主名", "名称", "Name", required=True
        ),
        columns.choice(
            Advertiser,
            "status",
            "状態",
            "Status",
            "ステータス",
            also={"active": ("有効", "取引中"), "paused": ("停止中", "一時停止", "休止")},
        ),
        Column(
            field="category",
            headings=("業種", "Category", "カテゴリ", "カテゴリー"),
            empty=None,
            max_length=Category._meta.get_field("name").max_length,
        ),
        columns.reference("account_owner", "営業担当", "Account owner", "担当営業"),
        columns.text(Advertiser, "billing_name", "請求先名", "Name on invoices", "請求書の宛名"),
        columns.text(Advertiser, "billing_contact", "部署・担当者", "Department or contact"),
        Column(
            field="billing_postal_code",
            headings=("郵便番号", "Postal code", "Postcode"),
            parse=_postal_code,
        ),
        columns.text(Advertiser, "billing_address", "住所", "Address", "所在地"),
        columns.text(
            Advertiser,
            "billing_email",
            "請求先メールアドレス",
            "Mail address for invoices",
            "メールアドレス",
            "メール",
            "Email",
        ),
        columns.choice(
            Advertiser,
            "delivery",
            "送付方法",
            "Delivery",
            also={"mail": ("メール", "Email", "電子メール"), "post": ("郵送", "郵便", "紙")},
        ),
        _day_column("closing_day", "締め日", "Closing day", "締日", last=27),
        columns.choice(
            Advertiser,
            "payment_month",
            "支払月",
            "Payment month",
            "支払い月",
            also={0: ("当月", "0"), 1: ("翌月", "1"), 2: ("翌々月", "翌翌月", "2")},
        ),
        _day_column("payment_day", "支払日", "Payment day", "支払い日", last=30),
        columns.text(Advertiser, "payer_name", "振込名義", "Payer name", "振込依頼人名"),
        columns.note(Advertiser),
    )
)


def _add_categories(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    known = {cells.tidy(name) for name in Category.objects.values_list("name", flat=True)}
    new = {}
    for entry in entries:
        if (name := entry.values.get("category")) and name not in known and name not in new:
            new[name] = Category(name=name, created_by_id=by.pk if by else None)
            message = _("“%(name)s” is added as a new category.") % {"name": name}
            outcome.warn(message, entry.place_of("category"))
    Category.objects.bulk_create(new.values())


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    if by is None or by.has_perm("portal.add_category"):
        _add_categories(entries, outcome, by=by)
    stored = Advertiser.objects.select_related("category", "account_owner")
    batch = Batch(stored, entries, outcome, by=by)
    batch.fill(
        _TABLE,
        category=Index(Category.objects.all(), named_in(entries, "category"), by="name"),
        account_owner=Index(User.objects.all(), named_in(entries, "account_owner"), by="username"),
    )
    batch.write()
    batch.count()


def _rows(advertisers: QuerySet[Advertiser]) -> Iterator[dict[str, object]]:
    for advertiser in advertisers.select_related("category", "account_owner").iterator():
        owner = advertiser.account_owner
        yield as_row(advertiser, _TABLE, account_owner=owner and owner.username)


ADVERTISERS = SheetKind(
    table=_TABLE, save=_save, rows=_rows, permissions=permissions_for(Advertiser), refers=True
)
