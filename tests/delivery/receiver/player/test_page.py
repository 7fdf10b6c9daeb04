import re
from uuid import uuid4

import pytest
from django.utils import timezone

from delivery.receiver.models import Screen, Site
from tests.helpers.delivering import edit
from tests.helpers.sample_media import stored_creative

pytestmark = pytest.mark.django_db


def test_the_page_answers_by_the_state_of_its_address(client):
    site = Site.objects.create(id=uuid4(), code="S-1", name="見本高校")
    screen = Screen.objects.create(school=site, name="Hall")
    assert client.get(f"/screen/{screen.token}/").status_code == 200
    assert client.get("/screen/mistyped/").status_code == 404
    edit(screen, revoked_at=timezone.now())
    assert client.get(f"/screen/{screen.token}/").status_code == 410


def test_the_worker_keeps_every_file_that_the_page_names(client):
    named = re.findall(r'"(/static/[^"]+)"', client.get("/screen/any/").text)
    worker = client.get("/screen/any/worker.js").text
    assert named
    assert [name for name in named if name not in worker] == []


@pytest.mark.parametrize(("status", "allowed"), [("approved", "*"), ("submitted", None)])
def test_a_player_on_another_host_may_keep_only_approved_files(admin_client, status, allowed):
    response = admin_client.get(f"/media/{stored_creative(status=status).file.name}")
    assert response.headers.get("Access-Control-Allow-Origin") == allowed
