"""Proposing and approving credits, for the month in `tests.helpers.april`."""

from datetime import date

import pytest
from django.db import IntegrityError, transaction
from django.urls import reverse

from billing.invoicing.credit_notes import CreditRefusedError, void_invoice
from billing.ledger.payments import allocate, post_payment
from billing.models import CreditNote, CreditProposal, Invoice, MissedDay
from billing.plays.underdelivery.deciding import decline
from delivery.models import Finding
from delivery.receiver.models import Ad as ReceivedAd
from delivery.receiver.models import Screen, UnplayableFile
from delivery.reconciliation.base import describe
from delivery.reconciliation.runs import headline, reconcile
from portal.booking import rebooking
from portal.models import ClosedPeriod, Veto
from tests.helpers.april import APRIL, TODAY, approve_it, april, noon, open_kinds, proposed, waiting
from tests.helpers.delivering import command, drain, edit
from tests.helpers.factories import CreativeFactory, placement_on_loop
from tests.helpers.pages import url_of
from tests.helpers.partner import Reply

LIST = "admin:billing_creditproposal_changelist"


def test_a_dark_screen_gives_a_finding_a_credit_and_on_approval_a_return_invoice(
    month, role_client
):
    month.play(dark=range(24, 31))
    edit(month.screens[0], last_seen_at=noon(april(23)))
    month.bill()

    status, report = command("reconcile_plays")

    assert (status, report["ours"]["total"], report["theirs"]["total"]) == (3, 90, 83)
    assert open_kinds() == ["dark_school"]
    assert "4/24 (Fri), 4/25 (Sat)" in describe(Finding.objects.get())
    assert waiting() == [(7, 90, 2333)]

    client, proposal = role_client("accounting"), CreditProposal.objects.get()
    assert "Proposed credits to decide" in client.get(reverse("admin:index")).text
    credits_url = client.get(url_of(Finding.objects.get())).context["credits_url"]
    assert proposal.contract.code in client.get(credits_url).text
    page = client.get(reverse("admin:billing_creditproposal_change", args=[proposal.pk]))
    assert "4/24 (Fri), 4/25 (Sat)" in page.text
    assert f"/{proposal.pk}/do/approve/" in page.text
    chosen = {"action": "approve", "_selected_action": proposal.pk}
    rows = client.post(reverse(LIST), chosen).context["signed_rows"]
    for _twice in range(2):
        client.post(reverse(LIST), chosen | {"_confirmed_rows": rows})

    note = CreditNote.objects.get()
    assert (note.original, note.subtotal, note.total) == (Invoice.objects.get(), 2333, 2566)
    assert proposed() == []
    assert open_kinds() == ["silent_screen"]


def test_approving_names_the_return_invoice_and_the_money_left_over(month, role_client):
    month.play(dark=range(24, 31))
    month.bill()
    invoice = Invoice.objects.get()
    payment = post_payment(
        advertiser=invoice.advertiser, method="bank", yen=33_000, received_on=TODAY, by=None
    )
    allocate(payment, shares={invoice: 33_000}, by=None)
    assert proposed() == [(7, 90, 2333)]
    client = role_client("accounting")
    chosen = {"action": "approve", "_selected_action": CreditProposal.objects.get().pk}
    rows = client.post(reverse(LIST), chosen).context["signed_rows"]

    page = client.post(reverse(LIST), chosen | {"_confirmed_rows": rows}, follow=True)

    assert "was issued for ¥2,566" in page.text
    assert "¥2,566 that was paid on this invoice is now left over" in page.text


def test_late_counts_close_the_finding_and_withdraw_the_proposal(month):
    month.play(dark=[10, 11])
    assert proposed() == proposed() == [(2, 90, 666)]
    month.play(dark=[11])
    assert proposed() == [(1, 90, 333)]
    month.play()
    assert proposed() == open_kinds() == []
    assert list(CreditProposal.objects.values_list("status", flat=True)) == ["withdrawn"] * 2


def test_counts_that_came_since_the_run_stop_an_approval(month):
    month.play(dark=[10])
    month.bill()
    proposed()
    month.play()
    with pytest.raises(CreditRefusedError, match="Counts came late"):
        approve_it()
    assert not CreditNote.objects.exists()
    assert waiting() == []


def test_counts_that_come_after_the_credit_are_reported(month):
    month.play(dark=[10])
    month.bill()
    proposed()
    approve_it()
    month.play()
    assert proposed() == []
    assert open_kinds() == ["credited_but_played"]


def test_counts_that_come_months_after_the_credit_are_reported(month):
    month.play(dark=[10])
    month.bill()
    proposed()
    approve_it()
    proposed()
    month.clock.move_to(noon(date(2026, 7, 20)))
    month.play()
    proposed()
    assert Finding.objects.open().get(kind="credited_but_played").values["month"] == "2026-04"


def test_a_school_day_is_credited_once_and_the_month_is_rounded_once(month):
    month.play(dark=[10, 11])
    month.bill()
    proposed()
    approve_it()
    month.play(dark=[10, 11, 12])
    assert proposed() == [(1, 90, 1000 - 666)]
    again = MissedDay.objects.earliest("day")
    again.pk = None
    with pytest.raises(IntegrityError, match="school_day_credited_once"), transaction.atomic():
        again.save()


def test_a_credit_waits_for_its_invoice_and_is_owed_again_if_that_is_voided(month):
    month.play(dark=[10])
    proposed()
    with pytest.raises(CreditRefusedError, match="not been invoiced"):
        approve_it()
    month.bill()
    void_invoice(approve_it().original, reason="Wrong name", by=None, today=TODAY)
    assert proposed() == [(1, 90, 333)]
    assert open_kinds() == ["dark_school"]


def test_declined_days_are_not_proposed_again(month):
    month.play(dark=[10])
    proposed()
    decline(CreditProposal.objects.get(), reason="Made up for in May", by=None)
    assert proposed() == open_kinds() == []


def test_closed_days_are_neither_booked_nor_missed_nor_silent(month):
    ClosedPeriod.objects.create(school=month.schools[0], starts_on=april(21), ends_on=april(30))
    month.play(dark=range(20, 31))
    edit(month.screens[0], last_seen_at=noon(april(20)))
    assert proposed() == [(1, 80, 375)]
    assert open_kinds() == ["dark_school"]


def test_paused_days_stay_billed(month):
    month.change(month.contract.advertiser, on=10, status="paused")
    month.change(month.contract.advertiser, on=15, status="active")
    month.play(dark=range(9, 17))
    assert proposed() == [(2, 90, 666)]
    assert {each.day.day for each in MissedDay.objects.all()} == {9, 16}


def test_days_without_an_approved_creative_are_not_missed(month):
    draft = CreativeFactory(advertiser=month.contract.advertiser, status="submitted")
    month.change(month.placement, on=1, creative=draft)
    month.change(draft, on=5, status="approved")
    month.play(dark=range(1, 7))
    assert proposed() == [(1, 90, 333)]


def test_a_vetoed_school_is_not_booked_from_that_day(month):
    month.clock.move_to(noon(april(11)))
    with rebooking():
        Veto.objects.create(school=month.schools[0], placement=month.placement, reason="Sample")
    month.clock.move_to(noon(TODAY))
    month.play(dark=range(10, 31))
    assert proposed() == [(1, 70, 428)]


def test_days_without_a_screen_are_not_measured(month):
    edit(month.screens[0], created_at=noon(april(20)))
    month.play(dark=range(1, 21))
    assert "0 missed, 20 not measured" in headline(reconcile("plays"))
    assert waiting() == open_kinds() == []


def test_an_old_proposal_is_still_withdrawn_by_late_counts(month):
    month.play(dark=[10])
    proposed()
    month.clock.move_to(noon(date(2026, 8, 1)))
    assert proposed() == [(1, 90, 333)]  # It catches up on the months since the last run.
    month.play()
    proposed()
    assert CreditProposal.objects.get(month=APRIL).status == "withdrawn"


@pytest.mark.parametrize(("answer", "status"), [(404, "findings"), (500, "failed")])
def test_plays_that_cannot_be_read_change_nothing_and_stop_approval(partner, month, answer, status):
    month.play(dark=[10])
    month.bill()
    assert proposed() == [(1, 90, 333)]
    partner.other = lambda *_request: Reply(answer, {})

    run = reconcile("plays")

    assert run.status == status
    assert headline(run).startswith("Not measured") == (answer == 404)
    with pytest.raises(CreditRefusedError, match="receiver"):
        approve_it()
    assert (waiting(), open_kinds()) == ([(1, 90, 333)], ["dark_school"])


def test_a_file_that_will_not_play_is_a_finding_until_it_plays(transactional_db):
    placement = placement_on_loop(1)
    drain()
    ad = ReceivedAd.objects.get()
    fault = UnplayableFile.objects.create(
        screen=Screen.objects.create(school=ad.school, name="Hall"),
        placement_id=placement.pk,
        url=ad.asset_fetch_url,
        detail="Cannot decode",
    )
    reconcile("plays")
    assert describe(Finding.objects.open().get()).endswith(f"{placement.code}: Cannot decode")
    fault.delete()
    assert reconcile("plays").status == "clean"
