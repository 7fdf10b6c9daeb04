from uuid import uuid4

from django.urls import reverse

from delivery.models import Finding
from delivery.receiver.models import Ad, PlacementRecord
from tests.helpers.delivering import command, drain
from tests.helpers.factories import SchoolFactory, placement_on_loop

FINDINGS = "admin:delivery_finding_changelist"


def delivered(**fields):
    placement = placement_on_loop(**fields)
    drain()
    return placement


def reconcile(*arguments):
    return command("reconcile_ads", *arguments)[1]


def found(*arguments):
    said = reconcile(*arguments)
    assert said["status"] != "failed", said
    return sorted((finding["kind"], finding["key"]) for finding in said["findings"])


def ads_of(placement):
    return Ad.objects.filter(portal_placement=placement.pk).order_by("school")


def copy_to_another_school(placement):
    ad = ads_of(placement).first()
    ad.pk, ad.school_id = None, SchoolFactory().signage_id
    ad.save()
    return ad


def copy_to_unknown_placement(placement):
    ad = ads_of(placement).first()
    record = PlacementRecord.objects.get(pk=placement.pk)
    record.pk, record.revision = uuid4(), 41
    record.save()
    ad.pk, ad.portal_placement = None, record
    ad.save()
    return ad


def ask_to_remove(client):
    ids = list(Finding.objects.open().values_list("pk", flat=True))
    return client.post(reverse(FINDINGS), {"action": "remove_extra_ads", "_selected_action": ids})


def confirm_removal(client, page):
    form = {
        "action": "remove_extra_ads",
        "_selected_action": page.context["rows"][0].pk,
        "_confirmed_rows": page.context["signed_rows"],
    }
    return client.post(reverse(FINDINGS), form, follow=True)
