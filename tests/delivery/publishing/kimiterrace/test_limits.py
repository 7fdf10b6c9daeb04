"""What the platform cannot take is refused where it is entered."""

import pytest
from django.core.files.base import ContentFile
from django.db import IntegrityError

from portal import review
from portal.admin.creative_form import CreativeForm
from portal.booking import rebooking
from portal.db_errors import classify
from portal.media.inspection import UnusableMediaError, inspect_upload
from portal.models import Placement, School
from portal.sales.swaps import swap_now
from tests.conftest import run_keiji
from tests.helpers.factories import CreativeFactory, SchoolFactory, placement_on_loop


@pytest.fixture(autouse=True)
def kimiterrace(settings):
    settings.SIGNAGE_PROTOCOL = "kimiterrace"


def test_a_201st_school_is_refused_with_this_protocol_alone(transactional_db, settings):
    schools = School.objects.bulk_create(SchoolFactory.build_batch(201))
    loop = placement_on_loop(schools[:200]).loop

    with pytest.raises(IntegrityError) as refusal, rebooking():
        loop.schools.add(schools[200])
    assert "over 200 schools" in classify(refusal.value).message

    settings.SIGNAGE_PROTOCOL = "keiji"
    with rebooking() as changes:
        loop.schools.add(schools[200])
    assert changes.added == 1


@pytest.mark.parametrize(
    ("field", "refused", "taken"),
    [
        ("link_url", "http://example.com/", "https://example.com/"),
        ("caption", "🏫" * 31, "🏫" * 30),
    ],
)
def test_the_form_and_the_review_refuse_it(db, field, refused, taken):
    draft = CreativeFactory(status="draft", **{field: refused})
    typed = {"advertiser": draft.advertiser_id, "title": "見本"}

    assert not review.approve([draft], by=None).done
    assert list(CreativeForm(typed | {field: refused}, instance=draft).errors) == [field]
    assert CreativeForm(typed | {field: taken}, instance=draft).is_valid()


def test_an_older_creative_beyond_the_limits_is_not_swapped_in(db):
    placement = placement_on_loop(1)
    old = CreativeFactory(advertiser=placement.contract.advertiser, link_url="http://example.com/")
    result = swap_now(Placement.objects.all(), creative=old)
    assert (result.done, "https://" in result.skipped[0][1]) == ([], True)


def test_a_file_over_50_mib_is_refused():
    with pytest.raises(UnusableMediaError, match="a video 50 MB"):
        inspect_upload(ContentFile(bytes(50 * 2**20 + 1)))


def test_it_does_not_start_without_an_https_address_and_a_receiver(bare_env):
    env = bare_env | {"SIGNAGE_PROTOCOL": "kimiterrace", "BASE_URL": "http://127.0.0.1:8000"}
    refused = run_keiji("status", env=env)
    assert refused.returncode != 0
    assert "BASE_URL: must be a public https address" in refused.stderr
    assert "SIGNAGE_URL: must be set" in refused.stderr
