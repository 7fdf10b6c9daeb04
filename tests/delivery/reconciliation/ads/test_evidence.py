"""Repairing, accepting and assigning say and cover only what is so."""

from io import BytesIO

import pytest
from django.db.models import F
from openpyxl import load_workbook

from delivery.models import Finding, Run
from delivery.receiver.models import AdvertiserRecord, PlacementRecord
from delivery.reconciliation.base import describe, kind_of
from delivery.reconciliation.resolving import accept, assign, repair_findings, withdraw_acceptance
from portal.models import Advertiser
from tests.helpers import wire
from tests.helpers.delivering import seconds_shown, shown_at
from tests.helpers.monitoring_faults import failing
from tests.helpers.pages import choose, confirm, messages_of, url_of
from tests.helpers.partner import Reply, receive
from tests.helpers.reconciling import ads_of, copy_to_unknown_placement, delivered, reconcile

pytestmark = pytest.mark.django_db


def take_down_there(placement):
    schools = [str(school) for school in shown_at(placement)]
    wire.deliver(wire.make_takedown(schools, placement=str(placement.pk), revision=2))


def change_there(placement):
    PlacementRecord.objects.update(revision=F("revision") + 3)
    ads_of(placement).update(duration_sec=9)


def pause_there(placement):
    AdvertiserRecord.objects.update(status="paused", version=2**52)


DAMAGE = [take_down_there, change_there, pause_there]


def repair(by):
    return repair_findings(Finding.objects.open(), by=by)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_persons_first_repair_mends_what_was_done_at_the_receiver(admin_user, damage):
    placement = delivered()
    damage(placement)
    reconcile()
    assert "Repair" in kind_of(Finding.objects.get()).next_step_for(Finding.objects.get())

    result = repair(admin_user)

    assert (result.count, result.skipped) == (1, [])
    assert (seconds_shown(placement), AdvertiserRecord.objects.get().status) == ({7}, "active")
    assert Finding.objects.get().is_mended
    assert "open_findings" not in failing()
    assert reconcile()["status"] == "clean"


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_command_leaves_that_to_a_person_and_says_so(admin_user, damage):
    damage(delivered())

    said = reconcile("--repair")

    assert (said["repaired"], "Not mended" in said["warnings"][0]) == (0, True)
    assert not Finding.objects.get().awaits_check
    reconcile()
    repair(admin_user)
    assert reconcile()["status"] == "clean"


def test_a_placement_that_is_too_large_is_not_called_mended(partner, admin_user):
    partner.script = lambda batch: Reply(413) if batch["items"] else receive(batch)
    delivered()
    reconcile()

    [(_finding, why)] = repair(admin_user).skipped

    assert "Not mended" in why
    assert "Divide its loop" in why


def test_a_receiver_that_accepts_and_stores_something_else_is_not_believed(partner, admin_user):
    def shortening(batch):
        for item in batch["items"]:
            item["delivery"]["ads"][0]["durationSec"] = 3
        return receive(batch)

    partner.script = shortening
    delivered()
    reconcile()

    [(_finding, why)] = repair(admin_user).skipped

    assert "still differs" in why


@pytest.fixture
def extra():
    ad = copy_to_unknown_placement(delivered())
    reconcile()
    return type(ad).objects.filter(pk=ad.pk)


@pytest.mark.parametrize(
    "change",
    [
        {"title": "別の広告"},
        {"asset_fetch_url": "https://ads.example/other.png"},
        {"link_url": "https://ads.example/other"},
        {"duration_sec": 30},
    ],
)
def test_an_accepted_extra_ad_reopens_when_it_changes(extra, admin_user, change):
    accept(Finding.objects.all(), by=admin_user, reason="The school's own notice.")
    assert reconcile()["status"] == "clean"

    extra.update(**change)

    assert reconcile()["status"] == "findings"


def test_accepting_an_extra_ad_says_what_it_holds_up(extra, admin_client):
    said = "no change to it but a removal can be delivered"
    assert said in choose(admin_client, "accept", list(Finding.objects.all())).text
    Finding.objects.update(kind="missing")
    assert said not in choose(admin_client, "accept", list(Finding.objects.all())).text


def test_what_changed_while_the_confirmation_was_open_is_not_accepted(extra, admin_client):
    question = choose(admin_client, "accept", Finding.objects.all())
    extra.update(link_url="https://ads.example/other")
    reconcile()

    said = messages_of(confirm(admin_client, question, reason="The school's own notice."))

    assert "changed after you were shown it" in said[1]
    assert Finding.objects.get().state == "open"


def test_an_extra_ad_is_shown_by_its_picture_and_words(extra, admin_client):
    ad, finding = extra.get(), Finding.objects.get()

    assert ad.title in describe(finding)
    assert finding.key not in describe(finding)
    for page in (admin_client.get(url_of(finding)), choose(admin_client, "accept", [finding])):
        assert f'<img src="{ad.asset_fetch_url}"' in page.text

    extra.update(asset_fetch_url="javascript:1")
    reconcile()
    assert 'src="javascript' not in admin_client.get(url_of(finding)).text


def test_an_old_report_keeps_who_accepted_and_why(extra, admin_client, role_user):
    accept(Finding.objects.all(), by=role_user("operations"), reason="First reason")
    reconcile()
    run = Run.objects.first()
    withdraw_acceptance(Finding.objects.all(), by=role_user("accounting"))
    accept(Finding.objects.all(), by=role_user("accounting"), reason="Second reason")

    report = url_of(run).removesuffix("change/")
    workbook = load_workbook(BytesIO(admin_client.get(f"{report}export.xlsx").getvalue()))

    for text in (
        admin_client.get(url_of(run)).text,
        admin_client.get(f"{report}export.csv").getvalue().decode(),
        str(list(workbook["Findings"].values)),
    ):
        assert "Accepted by operations: First reason" in text
        assert "Second reason" not in text


def test_a_finding_goes_only_to_someone_who_can_act_on_it(owner, role_user):
    sales, operator = role_user("sales"), role_user("operations")
    placement = delivered()
    Advertiser.objects.update(account_owner=sales)
    ads_of(placement).delete()
    reconcile()
    assert Finding.objects.get().owner == owner

    [(_finding, why)] = assign(Finding.objects.all(), to=sales, by=owner).skipped
    assert "lacks the permission" in why

    assign(Finding.objects.all(), to=operator, by=owner)
    assert Finding.objects.get().owner == operator
    operator.groups.clear()
    assert Finding.objects.get().owner == owner
