"""No order of bookings, loop changes, swaps, renewals, imports and answers shows an unagreed ad."""

import io
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

import hypothesis
import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import HealthCheck, strategies
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from delivery.publishing import payload
from delivery.receiver.models import Ad
from delivery.reconciliation.runs import reconcile
from portal.booking import rebooking
from portal.models import Contract, Placement
from portal.sales import swaps
from portal.sales.renewals import CannotRenewError, renew, usual_terms
from portal.schools import consent, loops
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers import factories
from tests.helpers.delivering import drain

which = strategies.integers(0, 2)


class Schools(RuleBasedStateMachine):
    """Keeps its own account of what each school has said, and judges by the receiver's table."""

    def __init__(self):
        super().__init__()
        self.today = timezone.localdate()
        self.schools = [factories.SchoolFactory(asks_first=n < 2) for n in range(3)]
        self.asks, self.said = [True, True, False], {}
        self.loop = factories.LoopFactory(schools=self.schools[1:])
        self.contract = factories.ContractFactory(
            starts_on=self.today, ends_on=self.today + timedelta(300)
        )
        self.advertiser = self.contract.advertiser
        self.creatives = factories.CreativeFactory.create_batch(3, advertiser=self.advertiser)
        self.book(0, 0)

    def placements(self):
        return Placement.objects.filter(contract__advertiser=self.advertiser)

    def one(self, index):
        codes = list(self.placements().values_list("code", flat=True))
        return self.placements().filter(code=codes[index % len(codes)])

    @rule(school=which, creative=which)
    def book(self, school, creative):
        factories.PlacementFactory(
            contract=self.contract,
            primary_school=self.schools[school],
            loop=self.loop,
            creative=self.creatives[creative],
        )

    @rule(school=which, joins=strategies.booleans())
    def change_the_loop(self, school, joins):
        if joins:
            loops.add_to_loop(loop=self.loop, schools=[self.schools[school]], user_id=None)
        else:
            loops.take_out_of_loop(loop=self.loop, schools=[self.schools[school]])

    @rule(index=which, creative=which, how=strategies.sampled_from(["now", "planned", "sql"]))
    def swap(self, index, creative, how):
        chosen, new, day = self.one(index), self.creatives[creative], self.today + timedelta(1)
        if how == "now":
            swaps.swap_now(chosen, creative=new)
        elif how == "planned":
            swaps.plan_swap(chosen, creative=new, day=day, by=None)
            swaps.make_due_swaps(today=day)
        else:
            sql = "UPDATE portal_placement SET creative_id = %s WHERE id = %s"
            connection.cursor().execute(sql, [new.pk, chosen.get().pk])

    @rule()
    def renew(self):
        contract = Contract.objects.get(pk=self.contract.pk)
        terms = replace(usual_terms(contract), agreed=True, ends_on=date(2099, 3, 31))
        with suppress(CannotRenewError):
            renew(contract, terms=terms, placements=self.placements(), by=None)

    @rule(index=which, school=which, creative=which)
    def import_sheets(self, index, school, creative):
        placement, code = self.one(index).get(), self.schools[school].code
        sheets = {
            "placements": "Code,Contract code,School code,First day,Creative\n"
            f"{placement.code},{placement.contract.code},{code},{placement.starts_on},"
            f"{self.creatives[creative].title}",
            "loops": f"Code,Name,School code\n{self.loop.code},見本,{code}",
            "schools": f"School code,School name,Prefecture,Pupils\n{code},見本,21,{creative}",
        }
        for kind, text in sheets.items():
            assert import_sheet(KINDS[kind], io.BytesIO(text.encode())).errors == []

    @rule(school=which, creative=which, agreed=strategies.booleans())
    def answer(self, school, creative, agreed):
        ads = consent.ads_of(self.schools[school], today=self.today)
        seen = consent.read_seen(
            ad.as_seen for ad in ads if ad.creative == self.creatives[creative]
        )
        consent.record_answer(
            self.schools[school], seen, agreed=agreed, answered_by="見本", today=self.today
        )
        if seen:
            self.said[school, creative] = agreed

    @rule(school=which)
    def begin_or_cease_to_ask(self, school):
        self.asks[school] = not self.asks[school]
        if self.asks[school]:
            consent.start_asking(
                [self.schools[school]], keep_running=False, by=None, today=self.today
            )
        else:
            consent.stop_asking([self.schools[school]])

    @rule()
    def deliver(self):
        """Exactly what is agreed to: showing nothing would keep the promise too."""
        drain()
        members, expected = set(self.loop.schools.all()), set()
        for placement in self.placements():
            creative = self.creatives.index(placement.creative)
            for number, school in enumerate(self.schools):
                is_sold = school in members or school == placement.primary_school
                if is_sold and self.said.get((number, creative), not self.asks[number]):
                    expected.add((placement.pk, school.signage_id, placement.creative.title))
        ads = Ad.objects.filter(school__in=[school.signage_id for school in self.schools])
        assert set(ads.values_list("portal_placement", "school", "title")) == expected, (
            "shown wrongly"
        )

    def teardown(self):
        self.deliver()
        assert reconcile("ads").status == "clean"
        with rebooking():
            self.placements().update(status="cancelled")


def run_machine(examples):
    settings = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=20,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Schools, settings=settings)


def test_a_school_shows_exactly_what_it_may(transactional_db):
    run_machine(15)


def test_the_machine_notices_a_sender_that_ignores_answers(transactional_db, monkeypatch):
    monkeypatch.setattr(payload, "_SCHOOLS", payload._SCHOOLS.replace(payload._MAY_SHOW, "true"))
    with pytest.raises(AssertionError, match="shown wrongly"):
        run_machine(1)
