"""Every page on the demo, and at ten times the usual company when that is three years old.

    python benchmarks/pages.py [--sql] [WORD...]

Words choose the pages whose names have one. `--sql` also prints each page's slowest statements.
A figure is the processor time of Django and PostgreSQL for the quickest of two requests, without
HTTP. It needs Linux. Exits 1 if a page takes more than three times as long as on the demo, makes
more queries than for the usual company, or repeats a statement row after row.
"""

import re
import sys
import time
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from aged import DEMO, TEN_TIMES, USUAL, aged_companies, processor_ms, use
from django.apps import apps
from django.contrib import admin
from django.db import connection
from django.db.models import Model
from django.test import Client
from django.urls import NoReverseMatch, reverse
from django.utils import timezone

sys.path.append(str(Path(__file__).parent.parent))
from tests.helpers import who_may

REPEATS, MOST_RATIO, MOST_ALIKE, CHOICES_PER_FILTER = 2, 3, 12, 4
# Far past any limit, so asking again would only make the run longer.
ASKED_ONCE_ABOVE_MS = 1500
# They are no pages, or show nothing of the company.
LEFT_OUT = {"logout", "view_on_site", "autocomplete", "jsi18n", "delivery_run_start"}
LEFT_OUT |= {"demo_mail_attachment", "password_reset_confirm", "login"}
SEARCHED = ("portal_school", "portal_placement", "portal_contract", "billing_invoice")
# Which of a table's rows is shown, where the last would be an empty one.
RECORDS = {
    "portal.school": {"signage_id__isnull": False, "bookings__isnull": False},
    "portal.advertiser": {"contracts__isnull": False, "payments__isnull": False},
    "billing.account": {"payments__isnull": False},
    "billing.openingbalance": {"kind": "opening"},
    "portal.contract": {"status": "active", "billed_months__isnull": False},
    "portal.placement": {"status": "confirmed"},
}


class Cost(NamedTuple):
    ms: float
    # Each statement, with the milliseconds that it took to answer.
    queries: list[tuple[float, str]]

    @property
    def most_alike(self) -> int:
        return max(Counter(sql for _ms, sql in self.queries).values(), default=0)


def signed_in(role: str = "") -> Client:
    from portal.access.roles import ROLES  # noqa: PLC0415 - after django.setup()

    user, _made = apps.get_model("portal.User").objects.get_or_create(
        username=f"timer-{role}", is_staff=True, is_superuser=not role
    )
    user.groups.set(apps.get_model("auth.Group").objects.filter(name=ROLES.get(role)))
    client = Client(headers={"host": "localhost"})
    client.force_login(user)
    return client


def record_of(label: str) -> Model | None:
    rows = apps.get_model(label)._default_manager.filter(**RECORDS.get(label, {}))
    has_date = any(field.name == "created_at" for field in rows.model._meta.fields)
    return rows.order_by("-created_at" if has_date else "-pk").first()


def filters(client: Client) -> Iterator[str]:
    """The first choices of each list's filters, but for those that name a record."""
    for model, its_admin in admin.site._registry.items():
        if not its_admin.list_filter:
            continue
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        listed = client.get(url, follow=True).context_data["cl"]
        for spec in listed.filter_specs:
            if not isinstance(spec, admin.RelatedFieldListFilter):
                others = [each for each in spec.choices(listed) if not each["selected"]]
                yield from (url + each["query_string"] for each in others[:CHOICES_PER_FILTER])


def admin_pages() -> Iterator[tuple[str, str]]:
    """A name that is the same in every database, and the address in this one."""
    for name, (_who, *arguments) in who_may.PAGES.items():
        labels = [each for each in arguments if each in who_may.MODELS or "." in str(each)]
        records = {label: record_of(label) for label in labels}
        if name not in LEFT_OUT and all(records.values()):
            args = [records[each].pk if each in records else each for each in arguments]
            try:
                yield name, reverse(f"admin:{name}", args=args)
            except NoReverseMatch:
                yield name, reverse(name, args=args)
    for label, (_view, may_add, *_others) in who_may.MODELS.items():
        name = label.replace(".", "_")
        yield f"{name}_changelist", reverse(f"admin:{name}_changelist")
        if may_add:
            yield f"{name}_add", reverse(f"admin:{name}_add")
        if record := record_of(label):
            yield f"{name}_change", reverse(f"admin:{name}_change", args=[record.pk])
            if label != "billing.account":
                yield f"{name}_history", reverse(f"admin:{name}_history", args=[record.pk])
    for name in SEARCHED:
        yield f"{name}_changelist?q", reverse(f"admin:{name}_changelist", query={"q": "見本"})


def link_pages() -> Iterator[tuple[str, str]]:
    from portal.access.links import make_link  # noqa: PLC0415 - after django.setup()

    contacts, quote = apps.get_model("portal.Contact").objects, record_of("billing.quote")
    for name, role, page, whose in (
        ("school_ads", "gives_consent", "ads/", {"school__asks_first": True}),
        ("advertiser_creatives", "sends_creatives", "creatives/", {}),
        *(
            [("quote", "places_orders", f"quote/{quote.pk}/", {"advertiser": quote.advertiser})]
            if quote
            else []
        ),
    ):
        if contact := contacts.filter(**{role: True}, **whose).first():
            url = make_link(contact, role=role, page=page, now=timezone.now())
            yield f"link_{name}", urlsplit(url).path
    yield "link_pay", reverse("billing:pay", args=[record_of("billing.invoice").pay_token])


def measure(
    database: str, filtered: list[str], words: list[str], *, once: Container[str] = ()
) -> dict[str, Cost]:
    use(database)
    everything = signed_in()
    pages = {name: (everything, url) for name, url in (*admin_pages(), *link_pages())}
    pages |= {url.removeprefix("/admin/"): (everything, url) for url in filtered}
    for role in who_may.LETTERS.values():
        pages[f"index as {role}"] = (signed_in(role), reverse("admin:index"))
    costs = {}
    for name, (client, url) in pages.items():
        if not words or any(word in name for word in words):
            tries = [request(client, url)]
            while name not in once and len(tries) < REPEATS and tries[0].ms < ASKED_ONCE_ABOVE_MS:
                tries.append(request(client, url))
            costs[name] = Cost(min(each.ms for each in tries), tries[-1].queries)
    return costs


def request(client: Client, url: str) -> Cost:
    queries = []

    def noting(execute: Any, sql: str, *rest: Any) -> Any:
        began = time.perf_counter()
        result = execute(sql, *rest)
        queries.append(((time.perf_counter() - began) * 1e3, sql))
        return result

    began = processor_ms()
    with connection.execute_wrapper(noting):
        response = client.get(url, follow=True)
        response.getvalue()
    if response.status_code != 200:
        sys.exit(f"{url} answered {response.status_code}")
    return Cost(processor_ms() - began, queries)


def main(words: list[str], *, with_sql: bool) -> int:
    use(DEMO)
    filtered = list(dict.fromkeys(filters(signed_in())))
    demo = measure(DEMO, filtered, words)
    usual, large = measure(USUAL, filtered, words, once=demo), measure(TEN_TIMES, filtered, words)
    # A kind of record that the demo lacks is set against the usual company's.
    small, missed = usual | demo, 0
    print("ratio   demo  usual    ten  queries")
    for name in sorted(large, key=lambda name: large[name].ms / small[name].ms):
        costs, ratio = (small[name], usual[name], large[name]), large[name].ms / small[name].ms
        misses = {
            "SLOW": ratio > MOST_RATIO,
            "MORE QUERIES": len(large[name].queries) > len(usual[name].queries),
            "A QUERY A ROW": large[name].most_alike > MOST_ALIKE,
        }
        missed += any(misses.values())
        print(
            f"{ratio:5.1f}",
            *(f"{each.ms:6.0f}" for each in costs),
            *(f"{len(each.queries):3}" for each in costs),
            name,
            *(word for word, is_so in misses.items() if is_so),
        )
        if with_sql:
            print_statements(large[name])
    print(f"{missed} of {len(large)} pages miss. Times are in ms.")
    if unseen := sorted(demo.keys() - large.keys()):
        print("Ten times the company has no record for:", *unseen)
    return int(missed > 0)


def print_statements(cost: Cost) -> None:
    spent: Counter[str] = Counter()
    for ms, sql in cost.queries:
        spent[sql] += ms
    for sql, ms in spent.most_common(5):
        times = sum(each == sql for _ms, each in cost.queries)
        short = re.sub(r'"|(?<=, )"\w+"\."\w+", |%s, ', "", sql)
        print(f"{ms:12.0f} ms {times:3}x {short[:400]}")


if __name__ == "__main__":
    with aged_companies():
        chosen = [each for each in sys.argv[1:] if each != "--sql"]
        sys.exit(main(chosen, with_sql="--sql" in sys.argv))
