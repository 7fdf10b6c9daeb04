from datetime import date

import pgtrigger

from delivery.models import DefaultOwner, Finding, OutboxItem
from delivery.reconciliation import resolving
from delivery.reconciliation.digests import DigestHandler, send_digests
from delivery.reconciliation.runs import reconcile
from portal.models import User
from tests.helpers.factories import AdvertiserFactory, UserFactory


def owner():
    return Finding.objects.get().owner


def test_deactivating_each_owner_hands_a_finding_down_the_line(shelf):
    chosen, account_owner, default = UserFactory.create_batch(3)
    superuser = UserFactory(is_superuser=True)
    DefaultOwner.objects.create(kind="stock.short", owner=default)
    shelf.differ(advertiser=AdvertiserFactory(account_owner=account_owner))
    reconcile("stock")
    resolving.assign(Finding.objects.all(), to=chosen, by=superuser)
    reconcile("stock")

    for user in (chosen, account_owner, default, superuser):
        assert owner() == user
        with pgtrigger.ignore("portal.User:a_superuser_remains"):
            user.is_active = False
            user.save()

    assert owner() is None
    assert UserFactory(is_superuser=True) == owner()


def test_a_digest_never_goes_to_someone_deactivated_by_plain_sql(shelf):
    leaver, stayer = UserFactory.create_batch(2, is_superuser=True)
    shelf.differ()
    reconcile("stock")
    User.objects.filter(pk=leaver.pk).update(is_active=False)
    assert send_digests() == 1
    assert DigestHandler().compose(OutboxItem.objects.get()).to == stayer.email


def test_an_owner_gets_one_digest_a_day_and_they_do_not_pile_up(shelf):
    UserFactory(is_superuser=True)
    assert send_digests(date(2026, 4, 1)) == 0
    shelf.differ()
    reconcile("stock")
    assert [send_digests(date(2026, 4, day)) for day in (1, 1, 2)] == [1, 0, 0]
    OutboxItem.objects.update(state="sent")
    assert [send_digests(date(2026, 4, day)) for day in (1, 2)] == [0, 1]


def test_a_digest_lists_what_is_its_owners_and_open_when_it_is_sent(shelf):
    superuser = UserFactory(is_superuser=True)
    shelf.differ("a", by=7)
    shelf.differ("b", by=8, advertiser=AdvertiserFactory(account_owner=UserFactory()))
    reconcile("stock")
    assert send_digests() == 2
    item = OutboxItem.objects.get(kind="digest", payload__owner=superuser.pk)

    body = DigestHandler().compose(item).body
    assert "Off by 7.\nNext step: Count it again." in body
    assert "Off by 8" not in body

    shelf.differences.clear()
    reconcile("stock")
    assert "any more" in DigestHandler().compose(item).detail
