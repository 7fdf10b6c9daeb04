"""Calls the screens' endpoints as a player does."""

from datetime import datetime

from delivery.receiver.models import PlayCount, Screen
from tests.helpers.wire import PLACEMENT

NOON = datetime.fromisoformat("2027-04-10T12:00:00+09:00")
FILE = "https://ads.example/sample.png"


def add_screen(school):
    return Screen.objects.create(school_id=school, name="昇降口")


def poll(client, screen, etag=""):
    return client.get(f"/screen/{screen.token}/playlist", headers={"If-None-Match": etag})


def tally(plays=10, **fields):
    usual = {"tally_id": "a", "placement_id": PLACEMENT, "day": "2027-04-10", "seconds": plays * 7}
    return usual | {"plays": plays} | fields


def failure(**fields):
    return {"placement_id": PLACEMENT, "url": FILE, "detail": "MEDIA_ERR_DECODE"} | fields


def post(client, screen, body):
    return client.post(f"/screen/{screen.token}/plays", body, "application/json")


def send(client, screen, *counts, failures=()):
    """Each entry's reason, or its status where it has none."""
    answer = post(client, screen, {"counts": counts, "failures": failures}).json()
    return [each.get("reason", each["status"]) for each in answer["counts"] + answer["failures"]]


def counted():
    return list(PlayCount.objects.order_by("day", "plays").values_list("plays", "seconds"))
