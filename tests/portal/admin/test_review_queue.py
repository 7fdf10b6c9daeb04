from datetime import date

import pytest
from django.urls import reverse_lazy

from portal import review
from portal.models import Creative
from tests.helpers.delivering import edit
from tests.helpers.factories import CreativeFactory, PlacementFactory
from tests.helpers.pages import messages_of, run_action

pytestmark = pytest.mark.django_db
QUEUE = reverse_lazy("admin:portal_creative_queue")


def decide(client, creative, verdict, **typed):
    posted = {"creative": creative.pk, "seen": review.fingerprint(creative), "verdict": verdict}
    return client.post(QUEUE, posted | typed, follow=True)


def status():
    return Creative.objects.get().status


def test_what_is_needed_soonest_comes_first(admin_client):
    unbooked = CreativeFactory(status="submitted")
    later, sooner = (
        PlacementFactory(creative__status="submitted", starts_on=date(2027, month, 1)).creative
        for month in (9, 4)
    )
    CreativeFactory(status="draft")
    assert list(admin_client.get(QUEUE).context["page"]) == [sooner, later, unbooked]


@pytest.mark.parametrize(
    ("size", "warned"),
    [((1920, 1080), []), ((1080, 1920), ["not 16:9"]), ((640, 360), ["blurred"])],
)
def test_what_will_look_wrong_on_a_screen_is_pointed_out(admin_client, size, warned):
    CreativeFactory(status="submitted", width=size[0], height=size[1], caption="<b>Now</b>")
    page = admin_client.get(QUEUE).text
    assert [words for words in ("not 16:9", "blurred") if words in page] == warned
    assert "&lt;b&gt;Now" in page


@pytest.mark.parametrize("state", ["draft", "submitted"])
def test_one_person_approves_their_own_only_in_a_team_of_one(
    admin_client, admin_user, settings, state
):
    creative = CreativeFactory(status=state, submitted_by=admin_user)
    assert "Skipped: 1" in messages_of(run_action(admin_client, "approve", [creative]))[0]
    decide(admin_client, creative, "approve")
    assert status() == state
    settings.ALLOW_SELF_APPROVAL = True
    decide(admin_client, creative, "approve")
    assert status() == "approved"


def test_a_verdict_needs_the_permission_what_was_seen_and_a_reason(role_client):
    creative, reviewer = CreativeFactory(status="submitted"), role_client("review")
    assert decide(role_client("sales"), creative, "approve").status_code == 403
    edit(creative, caption="Something else")
    assert "edited after" in messages_of(decide(reviewer, creative, "approve"))[0]
    assert "needs a reason" in messages_of(decide(reviewer, creative, "reject", reason=" "))[0]
    assert status() == "submitted"
    decide(reviewer, creative, "reject", reason="Too dark")
    assert status() == "rejected"
