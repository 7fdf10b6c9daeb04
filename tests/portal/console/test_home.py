import re
from datetime import timedelta

import pytest
from django.contrib import admin
from django.urls import reverse
from django.utils import timezone

from billing.ledger.balances import outstanding
from delivery.demo.sales import add_placements
from portal.console import menu
from portal.console.home import home_of
from tests.helpers import factories
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import drain

HOME = reverse("admin:index")


def day(offset):
    return timezone.localdate() + timedelta(offset)


def home(client):
    return home_of(client.get(HOME).context["user"], today=day(0))


def menu_of(client):
    groups = client.get(HOME).context["app_list"]
    return {str(group["name"]): [str(each["name"]) for each in group["models"]] for group in groups}


def test_each_count_links_to_exactly_the_rows_it_counts(admin_client):
    contract = factories.ContractFactory(starts_on=day(-100), ends_on=day(300))
    place = {"contract": contract, "creative": None, "starts_on": day(14), "ends_on": day(90)}
    hold = factories.PlacementFactory(**place, status="held", held_until=day(7))
    factories.PlacementFactory(**place, status="held", held_until=day(8))
    bare = factories.PlacementFactory(**place)
    factories.PlacementFactory(**place | {"starts_on": day(15)})
    ending = factories.ContractFactory(starts_on=day(-100), ends_on=day(60))
    renewed = factories.ContractFactory(starts_on=day(-100), ends_on=day(60))
    factories.ContractFactory(
        advertiser=renewed.advertiser, renews=renewed, starts_on=day(61), ends_on=day(400)
    )
    creative = factories.CreativeFactory(status="submitted")

    tasks = home(admin_client)["tasks"]

    listed = [list(admin_client.get(task.url).context["cl"].result_list) for task in tasks[1:]]
    assert creative.title in admin_client.get(tasks[0].url).text
    assert listed == [[hold], [bare], [ending]]
    assert [task.count for task in tasks] == [1, 1, 1, 1]


@pytest.mark.django_db(transaction=True)
def test_an_empty_installation_shows_the_first_steps_until_they_are_done(admin_client):
    assert [step.done for step in home(admin_client)["steps"]] == [False] * 6

    factories.SchoolFactory(signage_id=None)
    assert [step.done for step in home(admin_client)["steps"]] == [True] + [False] * 5

    factories.PlacementFactory()
    issued_invoice()
    assert [step.done for step in home(admin_client)["steps"]] == [True] * 5 + [False]

    drain()
    assert home(admin_client)["steps"] == []


@pytest.mark.django_db(transaction=True)
def test_the_figures_say_what_is_showing_and_owed(admin_client):
    add_placements(2, starts_on=day(0))
    add_placements(1, starts_on=day(1))
    drain()
    add_placements(1, starts_on=day(0))
    invoice = issued_invoice()

    figures = {figure.label: figure for figure in home(admin_client)["figures"]}

    assert figures["Placements showing today"].value == "2"
    assert figures["Still owed on invoices"].value == f"¥{outstanding(invoice):,}"
    assert {admin_client.get(figure.url).status_code for figure in figures.values()} == {200}


@pytest.mark.django_db
def test_someone_with_no_permissions_is_shown_nothing_and_told_why(client):
    factories.CreativeFactory(status="submitted")
    client.force_login(factories.UserFactory())

    page = client.get(HOME)

    assert home(client) == {"tasks": [], "starts": [], "charts": [], "figures": [], "steps": []}
    assert "You are in no group yet" in page.text


def test_a_superusers_menu_has_20_entries_and_all_pages_has_the_rest(admin_client, settings):
    def entries(url):
        menu = admin_client.get(url).text.partition('class="menu"')[2]
        return re.findall(r'<li>\s*<a href="([^"]+)"', menu)

    main, whole = entries(HOME), entries(reverse("admin:all_pages"))
    settings.STRIPE_SECRET_KEY = "sk_test_sample"

    assert (len(main), set(main) - set(whole)) == (20, {reverse("admin:all_pages")})
    assert reverse("admin:receiver_ad_changelist") in set(whole) - set(main)
    assert set(entries(reverse("admin:all_pages"))) - set(whole) == {
        reverse("admin:billing_stripeevent_changelist"),
        reverse("admin:billing_dispute_changelist"),
    }


def test_the_menu_is_by_task_and_names_only_models_that_exist(admin_client):
    assert {"Users", "Groups"} <= set(menu_of(admin_client)["Set-up"])
    named = {each for part in menu.SECTIONS for each in part.entries if isinstance(each, str)}
    assert named <= {model._meta.label_lower for model in admin.site._registry}


def test_the_menu_leads_to_the_imports(admin_client):
    assert "Import contracts" in menu_of(admin_client)["Spreadsheets"]


def test_models_that_the_menu_does_not_name_stay_under_their_app(admin_client):
    assert "Ads" in menu_of(admin_client)["Signage receiver"]


def test_the_built_in_receiver_leaves_the_menu_when_another_is_used(admin_client, settings):
    settings.SIGNAGE_URL = "http://127.0.0.1:9"
    assert "Signage receiver" not in menu_of(admin_client)
