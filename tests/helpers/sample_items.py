"""Items of a second kind, which the console must show knowing nothing of it."""

from itertools import count
from uuid import uuid4

from django.utils import timezone

from delivery.models import Destination, OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import Cause, general_cause
from delivery.outbox.handlers import Handler, Subject
from portal.models import User

_numbers = count()


class LetterHandler(Handler):
    kind = "letter"
    label = "Letter"
    destination = "post"
    destination_label = "Post office"

    def send(self, items):
        return ((item, outcomes.sent()) for item in items)

    def probe(self):
        pass

    def subjects(self, items):
        users = {user.username: user for user in User.objects.all()}
        return {item.pk: Subject(users[item.key]) for item in items if item.key in users}

    def cause(self, reason):
        if reason == "no_stamp":
            return Cause("It has no stamp.", "Buy a stamp.", "The clerk")
        return general_cause(reason)


class UnconfiguredHandler(LetterHandler):
    kind = "parcel"

    def missing_setting(self):
        return "PARCEL_URL"


def letter(state="dead", **fields):
    defaults = {
        "kind": "letter",
        "key": f"letter-{next(_numbers)}",
        "reason": "no_stamp" if state in {"dead", "failed"} else "",
        "lease_token": uuid4() if state == "sending" else None,
        "finished_at": None if state in {"pending", "sending", "failed"} else timezone.now(),
    }
    return OutboxItem.objects.create(state=state, **defaults | fields)


def pause_post(probe_at="2099-01-01T00:00Z"):
    return Destination.objects.create(
        name="post", paused_at=timezone.now(), probe_at=probe_at, reason="timeout", detail="30 s"
    )


def states_of(*items):
    return [OutboxItem.objects.get(pk=item.pk).state for item in items]
