import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test import Client

from portal.db.locks import selling
from portal.models import Advertiser, Category, Contract, Fee, Placement, User
from tests.helpers import factories
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.pages import choose, confirm, form_values, messages_of, submit, url_of
from tests.helpers.refused_writes import side_effect

CONFLICT = "someone else changed this"


def errors_of(page):
    return page.context["adminform"].form.errors


def test_a_rule_broken_at_commit_is_shown_beside_its_field(transactional_db, admin_client):
    placement = factories.PlacementFactory()
    foreign = factories.CreativeFactory()

    page = submit(admin_client, url_of(placement), creative=foreign.pk, note="typed")

    assert "must belong to its contract's advertiser" in errors_of(page)["creative"][0]
    assert form_values(page)["note"] == "typed"
    assert messages_of(page) == []
    assert Placement.objects.get().note == ""
    assert not LogEntry.objects.exists()


def test_a_refused_new_contract_can_be_mended_and_saved(transactional_db, admin_client, admin_user):
    url = url_of(Contract, "add")
    typed = {"code": "C", "status": "active", "starts_on": "2026-04-01"}
    fee = {"fees-0-starts_on": "2026-05-01", "fees-0-monthly_yen": "5000"}

    page = submit(admin_client, url, advertiser=factories.AdvertiserFactory().pk, **typed, **fee)
    assert "Contract C needs a fee" in page.text
    admin_client.post(url, form_values(page) | {"fees-0-starts_on": "2026-04-01"})

    saved = Fee.objects.get()
    assert (saved.monthly_yen, saved.created_by) == (5000, admin_user)
    assert saved.contract.created_by == admin_user


def test_a_new_user_refused_at_commit_is_reported(transactional_db, admin_client):
    password = {"password1": "sample-long-phrase", "password2": "sample-long-phrase"}
    spoil = "UPDATE portal_user SET username = 'admin' WHERE id = NEW.id"

    with side_effect("portal_user", spoil, at_commit=True):
        page = submit(admin_client, url_of(User, "add"), username="new", **password)

    assert "already exists" in errors_of(page)["username"][0]


def test_a_form_saved_over_a_newer_edit_is_refused_until_reopened(admin_client):
    advertiser = factories.AdvertiserFactory()
    opened = form_values(admin_client.get(url_of(advertiser)))
    Advertiser.objects.update(status="paused")

    page = admin_client.post(url_of(advertiser), opened | {"name": "mine"})
    assert page.context["problem"].kind == "conflict"
    assert form_values(page)["name"] == "mine"
    assert CONFLICT in admin_client.post(url_of(advertiser), form_values(page)).text

    submit(admin_client, url_of(advertiser), name="mine")
    assert Advertiser.objects.values_list("name", "status").get() == ("mine", "paused")


@pytest.mark.parametrize(
    "edit",
    [
        lambda fees: fees.update(monthly_yen=1),
        lambda fees: fees.create(starts_on="2027-01-01", monthly_yen=1),
        lambda fees: fees.filter(monthly_yen=2).delete(),
    ],
    ids=["changed", "added", "deleted"],
)
def test_a_newer_edit_of_an_inline_row_is_a_conflict(admin_client, edit):
    contract = factories.ContractFactory()
    contract.fees.create(starts_on="2026-10-01", monthly_yen=2)
    opened = form_values(admin_client.get(url_of(contract)))
    edit(contract.fees)

    page = admin_client.post(url_of(contract), opened | {"note": "mine"})

    assert CONFLICT in page.text
    assert Contract.objects.get().note == ""


@pytest.mark.parametrize(
    ("make", "field"), [(factories.AdvertiserFactory, "name"), (factories.UserFactory, "last_name")]
)
def test_a_save_waits_for_an_edit_in_flight_and_then_sees_it(
    transactional_db, admin_client, make, field
):
    record = make()
    rows = type(record).objects.filter(pk=record.pk)
    opened = form_values(admin_client.get(url_of(record)))

    with uncommitted(lambda: rows.update(**{field: "theirs"})):
        saving = in_background(lambda: admin_client.post(url_of(record), opened | {field: "mine"}))
        wait_until_blocked()

    assert CONFLICT in saving.result().text
    assert getattr(rows.get(), field) == "theirs"


def test_a_save_takes_the_sales_lock_before_it_reads(transactional_db, admin_client):
    def add_category():
        with selling():
            Category.objects.create(name="same")

    with uncommitted(add_category):
        saving = in_background(lambda: admin_client.post(url_of(Category, "add"), {"name": "same"}))
        wait_until_blocked()

    page = saving.result()
    assert errors_of(page) == {"name": ["This category already exists."]}
    assert "problem" not in page.context  # The form's own check saw the other row.


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_delete_refused_at_commit_says_what_uses_the_row(transactional_db, admin_client, in_bulk):
    category = factories.CategoryFactory()
    factories.AdvertiserFactory()
    if in_bulk:
        asked = choose(admin_client, "delete_selected", [category])
    else:
        asked = admin_client.get(url_of(category, "delete"))

    use_it = "UPDATE portal_advertiser SET category_id = OLD.id"
    with side_effect("portal_category", use_it, on="DELETE"):
        page = confirm(admin_client, asked)

    assert messages_of(page) == ["It cannot be deleted, because advertisers still use it."]
    assert Category.objects.exists()
    assert not LogEntry.objects.exists()


def test_a_connection_lost_during_a_save_keeps_the_form(transactional_db, admin_client):
    with side_effect("portal_category", "PERFORM pg_terminate_backend(pg_backend_pid())"):
        page = submit(admin_client, url_of(Category, "add"), name="typed")

    assert "nothing was saved" in page.text
    assert form_values(page)["name"] == "typed"


def test_with_no_database_at_all_the_page_says_so_and_shows_what_was_typed(
    transactional_db, admin_user, monkeypatch
):
    client = Client(raise_request_exception=False)
    client.force_login(admin_user)
    connection.close()

    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", "no_such_database")
        page = client.post(url_of(Category, "add"), {"name": "<b>typed", "password1": "secret"})

    assert page.status_code == 503
    assert "nothing was saved" in page.text
    assert "&lt;b&gt;typed" in page.text
    assert "secret" not in page.text
