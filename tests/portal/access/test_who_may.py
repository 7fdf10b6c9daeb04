"""Every admin page and action, as every role and as no one."""

import io
from datetime import date

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group
from django.contrib.messages import get_messages
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from billing.books.closing import close_month
from billing.invoicing.credit_notes import write_off
from billing.models import (
    AccountNames,
    BankLayout,
    BankStatement,
    Charge,
    CreditProposal,
    Invoice,
    Payment,
    Refund,
)
from billing.quotes.issuing import issue_quote
from delivery.models import Alert, AlertRecipient, DailyRun, DefaultOwner, Destination
from delivery.receiver.models import Ad, PlayCount, Screen
from delivery.reconciliation.runs import reconcile
from portal.admin.buttons import ButtonAdmin
from portal.booking import rebooking
from portal.models import Calendar, Veto
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers import factories, who_may
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import drain
from tests.helpers.paying import hear, paid_by_card

NAMELESS = ("<path:object_id>/", "<url>.*)$")  # Django's own, which only redirect.
QUERIES = {"autocomplete": "?app_label=portal&model_name=contract&field_name=advertiser"}


def label(model):
    return model._meta.label_lower


def url_name(model, page):
    return f"{model._meta.app_label}_{model._meta.model_name}_{page}"


def admin_urls(patterns, route="", namespace=""):
    """The short and the full name of each page."""
    for each in patterns:
        path = route + str(each.pattern)
        if isinstance(each, URLResolver):
            inner = f"{each.namespace}:" if each.namespace else namespace
            yield from admin_urls(each.url_patterns, path, inner)
        elif path.startswith("admin/") and (each.name or not path.endswith(NAMELESS)):
            yield each.name or path, f"{namespace}{each.name}"


def actions_of(pages):
    return [name for _action, name, _description in pages._get_base_actions()]


def who_may_run(model, action):
    if action == "delete_selected":
        return who_may.MODELS[label(model)][who_may.DELETE]
    return who_may.ACTIONS[label(model)][action]


def test_the_table_has_every_page_and_action_and_no_other():
    registry = admin.site._registry
    of_models = {url_name(m, page) for m in registry for page in [*who_may.MODEL_PAGES, "button"]}
    actions = {
        label(m): {*actions_of(pages)} - {"delete_selected"} for m, pages in registry.items()
    }

    assert set(map(label, registry)) == set(who_may.MODELS)
    assert dict(admin_urls(get_resolver().url_patterns)).keys() - of_models == set(who_may.PAGES)
    assert {name: found for name, found in actions.items() if found} == {
        name: set(listed) for name, listed in who_may.ACTIONS.items()
    }


@pytest.fixture
def records(transactional_db, stripe, admin_user, settings):
    """One of everything, since a page may look for its record before it asks who is there."""
    today = date(2026, 5, 1)
    placement = factories.placement_on_loop(3)
    advertiser = placement.contract.advertiser
    with rebooking():
        Veto.objects.create(
            placement=placement, school=placement.loop.schools.last(), reason="Sample"
        )
    school = placement.primary_school
    factories.ContactFactory(school=school)
    factories.ConsentFactory(school=school, creative=placement.creative)
    school.closed_periods.create(starts_on=today, ends_on=today)
    calendar = Calendar.objects.create(name="Sample")
    draft = factories.CreativeFactory(status="draft")
    factories.SchoolFactory().bans.create(category=factories.CategoryFactory())
    payment = paid_by_card(stripe, issued_invoice())
    hear(stripe, stripe.dispute(payment.payment_intent))
    unpaid = issued_invoice()
    write_off(unpaid, yen_with_tax=440, reason="Bank fee", by=None, today=today)
    transfer = Payment.objects.create(
        advertiser=advertiser, method="bank", yen=1000, received_on=today
    )
    Refund.objects.create(
        payment=transfer, yen=1, refunded_on=today, status="succeeded", reason="Sample"
    )
    statement = BankStatement.objects.create(file_name="sample.csv", starts_on=today, ends_on=today)
    statement.deposits.create(received_on=today, yen=1)
    advertiser.learnt_names.create(name="ミホン")
    BankLayout.objects.create(name="Sample", columns={})
    AccountNames.objects.create()
    close_month(date(2020, 1, 1), by=None, today=today)
    brought_in = (
        f"請求書番号,広告主コード,請求日,支払期限,残高\n1,{advertiser.code},2026/1/1,2026/2/1,5"
    )
    import_sheet(KINDS["balances"], io.BytesIO(brought_in.encode()))
    advertiser.letters.create(words="Sample")
    Charge.objects.create(advertiser=advertiser, description="Sample", yen=1, charged_on=today)
    CreditProposal.objects.create(
        contract=factories.ContractFactory(), month=today, fee=1, booked=1, missed=1, yen=1
    )
    offered = factories.PlacementFactory(status="held", contract__status="draft").contract
    issue_quote(offered, valid_until=today, today=today, by=None)
    drain()
    ad = Ad.objects.first()
    screen = Screen.objects.create(school=ad.school, name="Sample")
    PlayCount.objects.create(
        screen=screen, placement=ad.portal_placement, day=today, plays=1, seconds=7
    )
    ad.delete()
    reconcile("ads")
    Destination.objects.get_or_create(name="mail")
    DailyRun.objects.create()
    Alert.objects.create(check_name="dead_items", cause="sample", summary="Sample")
    AlertRecipient.objects.create(email="alerts@example.com")
    DefaultOwner.objects.create(kind="ads.missing", owner=admin_user)
    AccessAttempt.objects.create(username="sample", failures_since_start=1)
    settings.DEMO = True  # Or its mailbox is not there to guard.
    models = [*admin.site._registry, apps.get_model("delivery.attempt")]
    found = {label(model): model.objects.first() for model in models} | {
        "portal.creative": draft,
        "portal.calendar": calendar,
        "billing.invoice": unpaid,
        "billing.document": unpaid,
        "billing.openingbalance": Invoice.objects.get(kind="opening"),
        "billing.payment": transfer,
        "auth.group": Group.objects.create(name="Sample"),
    }
    assert [name for name, record in found.items() if record is None] == []
    return {name: record.pk for name, record in found.items()}


def model_requests(model, pk):
    columns = who_may.MODELS[label(model)]
    names = dict(admin_urls(get_resolver().url_patterns))
    for page, column in who_may.MODEL_PAGES.items():
        if name := names.get(url_name(model, page)):
            arguments = {"changelist": [], "add": [], "export_list": ["csv"]}.get(page, [pk])
            url = reverse(name, args=arguments)
            yield columns[column], url, None
            if page == "change":
                yield columns[who_may.CHANGE], url, {}
            elif column != who_may.VIEW:
                yield columns[column], url, {}


def action_requests(model, pk):
    """An action that is allowed stops at its confirmation page."""
    pages = admin.site.get_model_admin(model)
    for action in actions_of(pages):
        who = who_may_run(model, action)
        chosen = {"action": action, "index": 0, "_selected_action": pk}
        yield who, reverse(f"admin:{url_name(model, 'changelist')}"), chosen
        if isinstance(pages, ButtonAdmin):
            button = reverse(f"admin:{url_name(model, 'button')}", args=[pk, action])
            yield "" if action == "delete_selected" else who, button, {}


def all_requests(records):
    """Who may make it, the address, and what is posted, if anything."""
    for model in admin.site._registry:
        yield from model_requests(model, records[label(model)])
        yield from action_requests(model, records[label(model)])
    names = dict(admin_urls(get_resolver().url_patterns))
    for page, (who, *arguments) in who_may.PAGES.items():
        url = reverse(names[page], args=[records.get(each, each) for each in arguments])
        if page != "logout":
            yield who, url + QUERIES.get(page, ""), None
            yield who_may.POSTS.get(page, who), url + QUERIES.get(page, ""), {}
    yield who_may.PAGES["logout"][0], reverse("admin:logout"), {}


def lets_in(client, url, posted):
    client.cookies.pop("messages", None)
    response = client.get(url) if posted is None else client.post(url, posted)
    if response.status_code == 403:
        return False
    if response.wsgi_request.user.is_anonymous and response.status_code == 302:
        return False
    if posted and response.status_code == 302:
        return "No action selected." not in map(str, get_messages(response.wsgi_request))
    # A list that offers someone no action ignores the post, and shows itself.
    return not (posted and "cl" in (getattr(response, "context_data", None) or {}))


@pytest.mark.slow
def test_each_role_gets_in_exactly_where_the_table_says(records, role_client, caplog, monkeypatch):
    # Django's bare 403 page: ours has its own tests, and would be drawn here over 2,000 times.
    monkeypatch.delattr("portal.project.urls.handler403")
    caplog.set_level("ERROR", logger="django.request")
    clients = {letter: role_client(role) for letter, role in who_may.LETTERS.items()}
    clients["no one"] = Client()
    wrong = []
    for who, url, posted in all_requests(records):
        for visitor, client in clients.items():
            may = who == "*" or visitor in who
            if lets_in(client, url, posted) != may:
                wrong.append(f"{visitor} {'is refused' if may else 'gets in'}: {url} {posted}")

    assert not wrong, "\n".join(wrong)
