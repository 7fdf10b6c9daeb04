import re
from html import unescape

import pytest
from django.contrib.auth import get_user_model
from django.db import connection
from django.test.utils import CaptureQueriesContext

from delivery.receiver.models import Ad, AdvertiserRecord, ContractRecord, PlacementRecord, Site
from portal.console.display import record_url
from tests.helpers.wire import (
    COMPANY,
    CONTRACT,
    PLACEMENT,
    deliver,
    make_item,
    make_takedown,
    new_id,
    register,
)

pytestmark = pytest.mark.django_db

each_model = pytest.mark.parametrize(
    "model", [Site, AdvertiserRecord, ContractRecord, PlacementRecord, Ad]
)


def list_url(model):
    return f"/admin/receiver/{model._meta.model_name}/"


def someone_elses_item(schools):
    return make_item(
        schools,
        placement=new_id(),
        advertiser={"portalCompanyId": new_id()},
        contract={"portalContractId": new_id()},
    )


@each_model
def test_a_list_costs_the_same_queries_however_long_it_is(admin_client, model):
    def queries_after_adding(count):
        deliver(*[someone_elses_item([school]) for school in register(count)])
        deliver(make_takedown([], placement=new_id(), revision=1))
        with CaptureQueriesContext(connection) as queries:
            response = admin_client.get(list_url(model))
        assert response.context["cl"].result_count >= count
        return len(queries)

    assert queries_after_adding(1) == queries_after_adding(12)


@each_model
def test_even_a_superuser_can_only_look(admin_client, schools, model):
    deliver(make_item(schools))
    page = record_url(model, model.objects.first().pk)
    assert admin_client.get(page).status_code == 200
    for address in (page, page.replace("/change/", "/delete/"), list_url(model) + "add/"):
        assert admin_client.post(address, {"post": "yes"}).status_code == 403


@each_model
def test_staff_need_the_view_permission(client, model):
    client.force_login(get_user_model().objects.create_user("sample", is_staff=True))
    assert client.get(list_url(model)).status_code == 403


@pytest.mark.parametrize("model", [Site, AdvertiserRecord, ContractRecord, PlacementRecord])
def test_a_count_links_to_exactly_the_rows_it_counts(admin_client, schools, model):
    deliver(make_item(schools[:2]), someone_elses_item(schools[:1]))
    page = admin_client.get(list_url(model)).text
    links = re.findall(r'<a href="(/admin/receiver/\w+/\?[^"]+)">(\d+)</a>', page)
    assert links
    for address, count in links:
        assert admin_client.get(unescape(address)).context["cl"].result_count == int(count)


def test_any_pasted_id_finds_its_ads(admin_client, schools):
    deliver(make_item(schools[:2]), someone_elses_item(schools[2:]))
    for pasted, count in [(PLACEMENT, 2), (CONTRACT, 2), (COMPANY, 2), (schools[0], 1)]:
        assert admin_client.get(list_url(Ad), {"q": pasted}).context["cl"].result_count == count


def test_ads_can_be_filtered_to_paused_advertisers(admin_client, schools):
    deliver(make_item(schools[:2], advertiser={"status": "paused"}), someone_elses_item(schools))
    paused = {"portal_placement__contract__advertiser__status__exact": "paused"}
    assert admin_client.get(list_url(Ad), paused).context["cl"].result_count == 2


def test_a_senders_text_stays_text(admin_client, schools):
    deliver(make_item(schools, advertiser={"companyName": "<i>見本"}, ad={"title": "<i>見本"}))
    for address in (list_url(Ad), record_url(Ad, Ad.objects.first().pk)):
        page = admin_client.get(address).text
        assert "&lt;i&gt;見本" in page
        assert "<i>見本" not in page
