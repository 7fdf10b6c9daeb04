"""An old path gives the very objects of the new one, and results in their released shapes."""

import subprocess
import sys
from importlib import import_module
from unittest import mock

import pytest
from django.db import connection

from billing.ledger import payments
from delivery.receiver import deliveries
from portal.db.locks import Lock
from portal.models import Placement
from portal.sales import takedowns
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.factories import PlacementFactory


def test_a_moved_module_is_the_new_one():
    assert import_module("portal.takedowns") is takedowns


def test_a_renamed_function_is_the_new_one():
    old = import_module("billing.payments")
    assert old.book_payment is payments.post_payment
    assert "book_payment" in old.__all__


def test_patching_an_old_name_patches_the_new_one_until_it_is_undone():
    before = deliveries.LOCK_WAIT
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("delivery.receiver.locks.WAIT", "1s")
        assert deliveries.LOCK_WAIT == "1s"
    with mock.patch("delivery.receiver.locks.WAIT", "2s"):
        assert deliveries.LOCK_WAIT == "2s"
    assert before == deliveries.LOCK_WAIT


@pytest.mark.parametrize("module", ["billing.payments", "portal.review"])
def test_a_name_that_never_was_is_still_an_error(module):
    with pytest.raises(AttributeError):
        import_module(module).never_was  # noqa: B018


def test_an_old_path_can_be_a_programs_first_import():
    subprocess.run([sys.executable, "-c", "from delivery.measures import *"], check=True)


def test_confirming_holds_gives_a_count_and_the_other_placements(db):
    _held, confirmed = PlacementFactory(status="held"), PlacementFactory()
    confirm_holds = import_module("portal.switching").confirm_holds
    assert confirm_holds(Placement.objects.all()) == (1, [confirmed])


def test_sending_again_gives_the_documents_that_were_skipped(db):
    invoice = issued_invoice()
    [(skipped, _reason)] = import_module("billing.mailing").send_again([invoice], by=None)
    assert skipped == invoice


def test_a_star_import_gives_the_names_that_have_left_a_module():
    assert {"Outcome", "approve"} <= set(import_module("portal.review").__all__)


def test_the_locks_keep_their_keys(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT hashtext('keiji alerts')")
        assert cursor.fetchone() == (Lock.ALERTS.value,)
    assert int.from_bytes(b"keiji") == import_module("portal.sales_lock").SALES_LOCK_KEY
