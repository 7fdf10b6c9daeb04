"""Our quicker rows are those that Django would draw."""

import pytest
from django.contrib import admin
from django.contrib.admin.templatetags.admin_urls import add_preserved_filters
from django.utils import translation
from django.utils.html import escape
from pytest_django.asserts import assertHTMLEqual

from portal.models import Advertiser
from tests.helpers.factories import AdvertiserFactory
from tests.helpers.pages import url_of

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("language", ["ja", "en"])
def test_a_rows_tick(language):
    record, ours = AdvertiserFactory(name='見本 "<&>'), admin.site.get_model_admin(Advertiser)
    with translation.override(language):
        assertHTMLEqual(
            ours.action_checkbox(record), admin.ModelAdmin.action_checkbox(ours, record)
        )


@pytest.mark.parametrize("query", [{}, {"q": "見本 &", "o": "1"}])
def test_a_rows_link_keeps_the_way_back_to_its_list(admin_client, query):
    record = AdvertiserFactory(name="見本 &")
    page = admin_client.get(url_of(Advertiser), query)
    djangos = add_preserved_filters(page.context_data, url_of(record))
    assert ("_changelist_filters" in djangos) == bool(query)
    assert f'href="{escape(djangos)}"' in page.text
