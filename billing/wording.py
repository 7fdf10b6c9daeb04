"""How documents and their mail write names, days and amounts. Advertisers always read Japanese."""

from datetime import date

from billing.models.documents import DocumentKind

TITLES: dict[str, str] = {
    DocumentKind.INVOICE: "請求書",
    DocumentKind.CREDIT_NOTE: "返還請求書",
    DocumentKind.RECEIPT: "領収書",
}


def yen(amount: int) -> str:
    return f"{'-' if amount < 0 else ''}¥{abs(amount):,}"


def day(when: date) -> str:
    return f"{when.year}年{when.month}月{when.day}日"


def month(when: date) -> str:
    return f"{when.year}年{when.month}月"


def addressee(name: str, contact: str) -> list[str]:
    """The contact may be a department or a person, and only the company's honorific suits both."""
    honoured = name if name.endswith(("御中", "様")) else f"{name} 御中"
    return [honoured, f"（ご担当：{contact}）"] if contact else [honoured]
