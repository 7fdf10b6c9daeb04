"""A receiver that accepts an item, but says that it stored another number of ads."""

import pytest

from delivery.models import Confirmation
from delivery.outbox.replay import replay
from delivery.receiver.models import Ad
from tests.helpers.delivering import drain, items_of, let_time_pass, shown_at, states_of
from tests.helpers.factories import PlacementFactory
from tests.helpers.partner import Reply, receive


@pytest.fixture
def miscounted(partner):
    def one_short(batch):
        answer = receive(batch)
        answer["results"][0]["ads"] -= 1
        return answer

    placement = PlacementFactory()
    partner.script = one_short
    assert drain().failed == 1
    partner.behave()
    let_time_pass()
    return placement


def test_a_duplicate_does_not_make_up_for_a_missing_ad(partner, miscounted):
    Ad.objects.all().delete()
    partner.script = lambda batch: Reply(503)
    drain()  # An outage in between replaces the item's reason.
    partner.behave()
    let_time_pass()
    drain()
    item = items_of(miscounted).get()
    assert (item.state, item.reason) == ("dead", "wrong_ad_count")
    assert not Confirmation.objects.exists()

    replay([item.pk], by=None)
    drain()
    assert shown_at(miscounted) == {miscounted.primary_school.signage_id}
    assert states_of(miscounted) == ["superseded", "sent"]


def test_a_duplicate_counts_when_the_ledger_bears_it_out(miscounted):
    drain()
    assert states_of(miscounted) == ["sent"]


@pytest.mark.parametrize("page", [Reply(500), {"rows": [], "next": None}])
def test_a_ledger_that_cannot_be_counted_proves_nothing(partner, miscounted, page):
    partner.other = lambda *request: page
    drain()
    assert states_of(miscounted) == ["failed"]
