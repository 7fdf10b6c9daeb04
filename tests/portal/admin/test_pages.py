import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal import models
from portal.booking import rebooking
from tests.helpers import factories
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import drain
from tests.helpers.pages import confirm, messages_of, submit, url_of

pytestmark = pytest.mark.django_db

SOLD = [
    models.School,
    models.Loop,
    models.Category,
    models.Advertiser,
    models.Contract,
    models.Placement,
    models.Booking,
]


def sell():
    return factories.placement_on_loop(
        contract__advertiser__category=factories.CategoryFactory(),
        contract__advertiser__account_owner=factories.UserFactory(),
    )


def queries_for(client, url):
    client.get(url)  # Fills the cache of content types.
    with CaptureQueriesContext(connection) as queries:
        assert client.get(url).status_code == 200
    return len(queries)


def listed(client, model, **query):
    return list(client.get(url_of(model), query).context["cl"].result_list)


def test_lists_cost_the_same_queries_whatever_their_length(admin_client):
    def costs():
        return {model: queries_for(admin_client, url_of(model)) for model in [*SOLD, models.User]}

    sell()
    few = costs()
    for _ in range(3):
        sell()

    assert costs() == few


def test_a_records_pages_cost_the_same_queries_whatever_hangs_on_it(admin_client):
    placement = sell()
    loop, contract, school = placement.loop, placement.contract, placement.primary_school
    submit(admin_client, url_of(loop), note="so that the history has an author and a change")
    urls = [*map(url_of, (loop, contract, school, placement)), url_of(loop, "history")]
    few = {url: queries_for(admin_client, url) for url in urls}

    with rebooking():
        loop.schools.add(*factories.SchoolFactory.create_batch(4))
    for year in (2027, 2028):
        contract.fees.create(starts_on=f"{year}-01-01", monthly_yen=1)
        factories.placement_on_loop([school], contract=contract)

    assert {url: queries_for(admin_client, url) for url in urls} == few


@pytest.mark.parametrize("model", SOLD)
def test_an_empty_list_says_what_to_do_first(admin_client, model):
    assert " yet. " in admin_client.get(url_of(model)).text
    assert "Nothing matches" in admin_client.get(url_of(model), {"q": "x"}).text


@pytest.mark.parametrize("model", [*SOLD, models.User])
def test_a_viewer_reads_but_cannot_write_and_others_see_nothing(client, model):
    sell()
    record = model.objects.first()
    pages = [url_of(model), url_of(record), url_of(record, "history")]

    client.force_login(factories.UserFactory())
    assert {client.get(url).status_code for url in pages} == {403}

    client.force_login(factories.UserFactory(permissions=[f"portal.view_{model._meta.model_name}"]))
    assert {client.get(url).status_code for url in pages} == {200}
    writes = [url_of(model, "add"), url_of(record), url_of(record, "delete")]
    assert {client.post(url, {"post": "yes"}).status_code for url in writes} == {403}


def test_every_action_of_every_admin_names_a_permission(rf, admin_user):
    request = rf.get("/")
    request.user = admin_user
    for model_admin in admin.site._registry.values():
        for action, name, _description in model_admin.get_actions(request).values():
            assert getattr(action, "allowed_permissions", None), f"{model_admin}.{name}"


def test_a_pasted_id_finds_its_record(admin_client):
    placement, _other = sell(), sell()
    school, contract = placement.primary_school, placement.contract

    assert listed(admin_client, models.School, q=f" {school.signage_id} ") == [school]
    assert listed(admin_client, models.Placement, q=placement.pk.hex) == [placement]
    assert listed(admin_client, models.Placement, q=contract.pk) == [placement]
    assert listed(admin_client, models.Contract, q=contract.advertiser_id) == [contract]
    assert len(listed(admin_client, models.Booking, q=placement.pk)) == 3


def test_counts_link_to_lists_of_just_those_rows(admin_client):
    placement, _other = sell(), sell()
    loop, contract = placement.loop, placement.contract
    links = [
        (loop, models.School, f"loops={loop.pk}", 3),
        (loop, models.Placement, f"loop={loop.pk}", 1),
        (placement, models.Booking, f"placement={placement.pk}&state=live", 3),
        (contract, models.Placement, f"contract={contract.pk}", 1),
        (contract.advertiser, models.Contract, f"advertiser={contract.advertiser_id}", 1),
    ]
    for record, model, query, count in links:
        url = f"{url_of(model)}?{query}"
        link = f'<a href="{url.replace("&", "&amp;")}">{count}</a>'
        assert link in admin_client.get(url_of(record)).text
        assert admin_client.get(url, follow=True).context["cl"].result_count == count, url


@pytest.mark.django_db(transaction=True)
def test_filters_find_what_waits_and_what_is_off_air(admin_client):
    unconnected = factories.SchoolFactory(signage_id=None)
    waiting = factories.PlacementFactory(primary_school=unconnected)
    on_air = factories.PlacementFactory()
    off_air = factories.PlacementFactory(creative=None)
    drain()

    assert listed(admin_client, models.School, connected="no") == [unconnected]
    assert listed(admin_client, models.Booking, state="waiting") == [waiting.bookings.get()]
    assert listed(admin_client, models.Placement, on_air="stuck") == [waiting]
    assert listed(admin_client, models.Placement, on_air="yes") == [on_air]
    assert listed(admin_client, models.Placement, on_air="no") == [off_air]


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"status": "held"}, "Off air"),
        ({"contract__status": "draft"}, "Contract not active"),
        ({"creative": None}, "No creative"),
        ({"creative__status": "draft"}, "Creative not approved"),
        ({"contract__advertiser__status": "paused"}, "Advertiser paused"),
        ({"starts_on": "2099-01-01"}, "Starts later"),
        ({"contract__starts_on": "2020-01-01", "ends_on": "2020-02-01"}, "Period over"),
        ({"contract__starts_on": "2020-01-01"}, "At the receiver"),
    ],
)
@pytest.mark.django_db(transaction=True)
def test_the_list_says_why_a_placement_is_not_showing(admin_client, fields, word):
    factories.PlacementFactory(**fields)
    drain()

    assert f">{word}</span>" in admin_client.get(url_of(models.Placement)).text


def test_a_placement_that_never_aired_can_be_deleted(transactional_db, admin_client):
    placement = factories.placement_on_loop(status="held")

    confirm(admin_client, admin_client.get(url_of(placement, "delete")))

    assert not models.Placement.objects.exists()


def test_a_record_in_use_is_not_blamed_on_permissions(transactional_db, admin_client):
    advertiser = issued_invoice().advertiser

    page = admin_client.get(url_of(advertiser, "delete")).text

    assert ("other records still use it" in page, "permission" in page) == (True, False)


def test_lifting_a_veto_ends_on_the_placement(transactional_db, role_client):
    placement, sales = factories.placement_on_loop(), role_client("sales")
    school = placement.loop.schools.last()
    with rebooking():
        veto = models.Veto.objects.create(placement=placement, school=school, reason="見本")

    page = confirm(sales, sales.get(url_of(veto, "delete")))

    assert messages_of(page) == [f"The veto by {school} is lifted."]
    assert page.redirect_chain[-1][0] == url_of(placement)
    assert placement.bookings.live().filter(school=school).exists()


def test_a_placement_that_was_on_air_stays_and_the_page_says_why(transactional_db, admin_client):
    placement = factories.placement_on_loop()

    page = confirm(admin_client, admin_client.get(url_of(placement, "delete")))

    assert models.Placement.objects.exists()
    (message,) = messages_of(page)
    assert "on air" in message


def test_history_shows_who_changed_what_however_it_was_written(transactional_db, admin_client):
    contract = factories.ContractFactory(monthly_yen=100)
    submit(admin_client, url_of(contract), **{"fees-0-monthly_yen": 200})
    models.Contract.objects.update(note="<b>by SQL")

    page = admin_client.get(url_of(contract, "history"))

    newest = [
        (entry.who, entry.what, [(change.before, change.after) for change in entry.changes])
        for entry in page.context["entries"][:2]
    ]
    assert newest == [
        ("A command or plain SQL", "Changed contract", [("-", "<b>by SQL")]),
        ("admin", "Changed fee", [("100", "200")]),
    ]
    assert "<b>by SQL" not in page.text


def test_a_loops_history_names_the_schools_that_left(admin_client):
    school = factories.SchoolFactory()
    loop = factories.LoopFactory(schools=[school])
    submit(admin_client, url_of(loop), take_out=[school.pk])

    assert f"<del>{school}</del>" in admin_client.get(url_of(loop, "history")).text


def test_managing_users_does_not_lead_to_more_rights(client, admin_user):
    manager = factories.UserFactory(permissions=["portal.change_user"])
    seller = factories.UserFactory(permissions=["portal.change_contract"])
    client.force_login(manager)

    submit(client, url_of(manager), is_superuser="on", last_name="saved")

    manager.refresh_from_db()
    assert (manager.last_name, manager.is_superuser) == ("saved", False)
    for user in (admin_user, seller):
        assert client.get(url_of(user).replace("change/", "password/")).status_code == 403


@pytest.mark.parametrize(("demo", "word"), [(True, "Demo: sample data"), (False, "Live")])
def test_the_header_names_the_environment(admin_client, settings, demo, word):
    settings.DEMO = demo

    assert f">{word}</span>" in admin_client.get("/admin/").text
