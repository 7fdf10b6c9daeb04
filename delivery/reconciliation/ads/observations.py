"""Gives differences the names and links that a person needs, in a fixed number of queries."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.urls import reverse

from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.differences import Difference
from delivery.reconciliation.ads.ours import Booked
from delivery.reconciliation.base import Observation
from portal.models import Advertiser, Contract, School

Names = dict[UUID | int, str]
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def observe(found: Sequence[tuple[Booked, Difference]]) -> list[Observation]:
    names = school_names(id_ for _booked, each in found for id_ in _schools_in(each.facts))
    for model in (Contract, Advertiser):
        records = model.objects.filter(pk__in=[each.about for _booked, each in found])
        names |= dict(records.values_list("pk", "code"))
    return [_observation(booked, each, names) for booked, each in found]


def school_names(ids: Iterable[UUID | int]) -> Names:
    """By our id and by the receiver's. A school that only the receiver knows has none."""
    wanted = set(ids)
    ours = {id_ for id_ in wanted if isinstance(id_, int)}
    schools = School.objects.filter(Q(pk__in=ours) | Q(signage_id__in=wanted - ours))
    rows = schools.values_list("name", "pk", "signage_id")
    return {id_: name for name, *both in rows for id_ in both if id_}


def _schools_in(facts: Mapping[str, Any]) -> Iterator[UUID | int]:
    yield from facts.get("schools", ())
    yield from _quoted_in(facts)
    for field in facts.get("fields", ()):
        yield from field["schools"]


def _quoted_in(facts: Mapping[str, Any]) -> list[UUID]:
    """The ids in the receiver's own words."""
    return [UUID(id_) for id_ in dict.fromkeys(_ID.findall(facts.get("detail") or ""))]


def _observation(booked: Booked, difference: Difference, names: Names) -> Observation:
    kind, about, facts = difference
    label = {kinds.DIFFERENT: "record", kinds.CONTRACT_SCHOOLS: "contract"}.get(kind, "placement")
    code = booked.code if about == booked.id else names.get(about)
    if not code and (title := next((ad["title"] for ad in facts.get("ads", ())), None)):
        code = f"“{title}”"
    values = {label: code or str(about)} | _named(facts, names)
    return Observation(kind, str(about), values, booked.advertiser_id, _link(booked, difference))


def _named(facts: Mapping[str, Any], names: Names) -> dict[str, Any]:
    named = dict(facts)
    if "schools" in facts:
        named["schools"] = [
            {"id": str(id_), "name": names.get(id_, str(id_))} for id_ in facts["schools"]
        ]
    if quoted := [names[id_] for id_ in _quoted_in(facts) if id_ in names]:
        named["quoted"] = quoted
    if "fields" in facts:
        named["fields"] = [_named(field, names) for field in facts["fields"]]
    return named


def _link(booked: Booked, difference: Difference) -> str:
    if difference.kind == kinds.DEAD_ITEM:
        return reverse("admin:delivery_outboxitem_change", args=[booked.item_id])
    if difference.kind == kinds.NOT_CONNECTED:
        return reverse("admin:portal_school_change", args=[booked.waiting[0]])
    if booked.code is None:
        return ""
    models = {booked.contract_id: "contract", booked.advertiser_id: "advertiser"}
    model = models.get(difference.about, "placement")
    return reverse(f"admin:portal_{model}_change", args=[difference.about])
