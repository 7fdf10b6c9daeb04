"""The kimiterrace portal's stand-in, pointed at this Keiji, and what came of its requests."""

import pytest

from delivery.models import Finding
from delivery.receiver.models import Screen, Site, SiteDetails
from delivery.reconciliation.base import describe
from tests.helpers.pages import form_values, messages_of, url_of
from tests.helpers.screens import poll
from tests.helpers.stand_in_portal import Portal, new_id
from tests.helpers.wire import KEY


@pytest.fixture
def their_portal(live_server, transactional_db, settings):
    with Portal(live_server.url, KEY) as portal:
        settings.PARTNER_API_KEYS, settings.PARTNER_ASSET_ORIGINS = [KEY], [portal.origin]
        settings.BASE_URL = live_server.url
        yield portal


@pytest.fixture
def their_schools(transactional_db):
    """Three, as if imported under the old platform's ids, each with a screen."""
    ids = []
    for number, name in enumerate(["東高校", "西高校", "南高校"]):
        site = Site.objects.create(id=new_id(), code=f"D12521000000{number}", name=name)
        SiteDetails.objects.create(site=site, prefecture=25)
        Screen.objects.create(school=site, name="昇降口")
        ids.append(site.id)
    return ids


def playing(client, school):
    return poll(client, Screen.objects.get(school=school)).json()["ads"]


def file_played(client, school):
    [ad] = playing(client, school)
    return client.get(ad["url"]).getvalue()


def open_findings():
    return {finding.kind: describe(finding) for finding in Finding.objects.open()}


def restore_button(client, finding):
    """Opens the finding, and gives a function that presses its button and returns what is said."""
    page = client.get(url_of(finding))
    [(url, _label, _rows)] = page.context["one_click"]
    return lambda: " ".join(messages_of(client.post(url, form_values(page), follow=True)))
