"""A ledger that is not read whole fails the run. One that is merely changing does not."""

import random
from threading import Event

import pytest

from delivery.models import Finding, OutboxItem
from portal.booking import rebooking
from tests.helpers.concurrency import in_background
from tests.helpers.delivering import command, drain, edit
from tests.helpers.factories import SchoolFactory, placement_on_loop
from tests.helpers.partner import Reply
from tests.helpers.reconciling import ads_of, delivered, found, reconcile


def serve_ledger(partner, alter=lambda page, query: page, *, rows=2):
    """Small pages, which the API allows, each passed through `alter`."""
    partner.behave()
    honest = partner.other

    def answer(method, name, query):
        return alter(honest(method, name, query.replace(b"limit=2000", b"limit=%d" % rows)), query)

    partner.other = answer


def later(fault):
    return lambda page, query: fault(page) if b"after" in query else page


def repeating():
    first = {}
    return lambda page, query: first.setdefault("page", page)


def short_with_a_total_to_match(page, query):
    if b"placement_id" in query:
        return page
    return {"rows": [], "next": None, "total": {"count": 0, "seconds": 0}}


FAULTS = {
    "error": later(lambda page: Reply(500)),
    "short page": later(lambda page: page | {"rows": page["rows"][1:]}),
    "early end": lambda page, query: page | {"next": None},
    "repeating page": repeating(),
    "endless empty pages": lambda page, query: page | {"rows": [], "next": "0" * 64},
    "no total": lambda page, query: page | {"total": None},
    "wrong seconds": lambda page, query: page | {"total": {"count": 5, "seconds": 36}},
    "short with a total to match": short_with_a_total_to_match,
    "second look fails": lambda page, query: Reply(503) if b"placement_id" in query else page,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_ledger_not_read_whole_changes_nothing(partner, fault):
    mended, damaged = delivered(), delivered()
    ad = ads_of(mended).first()
    ads_of(mended).filter(pk=ad.pk).delete()
    reconcile()
    ad.save()
    ads_of(damaged).first().delete()
    before = list(Finding.objects.values()), OutboxItem.objects.count()
    serve_ledger(partner, FAULTS[fault])

    status, said = command("reconcile_ads", "--repair")

    assert (status, said["status"], said["findings"]) == (1, "failed", [])
    assert "could not be read whole" in said["errors"][0]
    assert (list(Finding.objects.values()), OutboxItem.objects.count()) == before


def test_a_page_that_comes_short_once_is_read_again(partner):
    delivered()
    cuts = iter([1])
    serve_ledger(partner, lambda page, query: page | {"rows": page["rows"][next(cuts, 0) :]})

    assert found() == []


def test_placements_sent_during_every_read_explain_the_total(partner):
    placements = [delivered(), delivered()]
    seconds = iter(range(10, 300))

    def deliver_meanwhile(page, query):
        for placement in placements:
            edit(placement, seconds=next(seconds))
        drain()
        return page

    serve_ledger(partner, deliver_meanwhile)

    assert found() == []


def test_an_undamaged_system_gives_no_findings_under_edits_and_deliveries(partner):
    schools = SchoolFactory.create_batch(5)
    placements = [delivered(schools=schools[:3]) for _ in range(6)]
    serve_ledger(partner, rows=5)
    stop, chance = Event(), random.Random(4)

    def keep_editing():
        while not stop.wait(0.02):
            placement = chance.choice(placements)
            with rebooking():
                placement.loop.schools.set(chance.sample(schools, chance.randint(1, 4)))
                edit(placement, seconds=chance.randint(1, 30))
                edit(placement, status=chance.choice(["confirmed", "confirmed", "held"]))
                edit(placement.contract.advertiser, status=chance.choice(["active", "paused"]))
            if chance.random() < 0.1:
                placements.append(placement_on_loop(schools[:2], contract=placement.contract))

    def keep_delivering():
        while not stop.wait(0.01):
            drain()

    sent_before = len(partner.items)
    busy = [in_background(keep_editing), in_background(keep_delivering)]
    try:
        runs = [reconcile()["status"] for _ in range(8)]
    finally:
        stop.set()
        for each in busy:
            each.result()

    assert runs == ["clean"] * 8
    assert len(partner.items) > sent_before
