"""Advertisers with their billing details. A category that is new is added with them."""

import re
from collections.abc import Iterable, Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.models import Advertiser, Category, User
from portal.models.advertisers import MONTH_END
from portal.sheets import cells, columns, lost_zeros
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Batch, Index, as_row, named_in, permissions_for
from portal.sheets.remarks import Place, Remarks
from portal.sheets.table import Column, Entry, Table

_POSTAL_CODE = "billing_postal_code"


def _postal_code(text: str) -> str:
    if len(code := lost_zeros.postal_code(text)) > 8:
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
            field=_POSTAL_CODE,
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


def _check_postal_code(entry: Entry, remarks: Remarks) -> None:
    prefecture = lost_zeros.prefecture_in(entry.values.get("billing_address", ""))
    lost_zeros.mend_postal_code(entry, _POSTAL_CODE, remarks, prefecture=prefecture)


def add_categories(
    named: Iterable[tuple[str, Place]], remarks: Remarks, *, by: User | None
) -> None:
    """For someone who may not, they stay unknown, and their rows are refused."""
    if by and not by.has_perm("portal.add_category"):
        return
    known = {cells.tidy(name) for name in Category.objects.values_list("name", flat=True)}
    new = {}
    for name, place in named:
        if name and name not in known and name not in new:
            new[name] = Category(name=name, created_by_id=by.pk if by else None)
            remarks.warn(_("“%(name)s” is added as a new category.") % {"name": name}, place)
    Category.objects.bulk_create(new.values())


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    named = ((each.values.get("category", ""), each.place_of("category")) for each in entries)
    add_categories(named, outcome, by=by)
    stored = Advertiser.objects.select_related("category", "account_owner")
    batch = Batch(stored, entries, outcome, by=by)
    batch.fill(
        _TABLE,
        apart=[_POSTAL_CODE],
        category=Index(Category.objects.all(), named_in(entries, "category"), by="name"),
        account_owner=Index(User.objects.all(), named_in(entries, "account_owner"), by="username"),
    )
    for draft in batch.drafts:
        code = draft.entry.values.get(_POSTAL_CODE)
        stored_code = lost_zeros.postal_code(cells.tidy(draft.record.billing_postal_code))
        if code not in (None, stored_code):
            draft.set(_POSTAL_CODE, re.sub(r"^([0-9]{3})([0-9]{4})$", r"\1-\2", code))
    batch.write()
    batch.count()


def _rows(advertisers: QuerySet[Advertiser]) -> Iterator[dict[str, object]]:
    for advertiser in advertisers.select_related("category", "account_owner").iterator():
        owner = advertiser.account_owner
        yield as_row(advertiser, _TABLE, account_owner=owner and owner.username)


ADVERTISERS = SheetKind(
    table=_TABLE,
    check=_check_postal_code,
    save=_save,
    rows=_rows,
    permissions=permissions_for(Advertiser),
    refers=True,
    model=Advertiser,
    is_stamped=True,
)
