"""Of 120 items, the partner rejects 8 for good and 12 once, and shuffles its results."""

import random

from portal.models import Placement
from tests.helpers.delivering import command
from tests.helpers.partner import rejected, rejecting


def run_drill(partner, settings):
    """Returns what `process_outbox` said, and the ids of the 8 placements."""
    settings.OUTBOX_RETRY_SECONDS = [0, 0, 0]
    command("seed_demo", "--placements", "120")
    chance = random.Random(5)
    ids = chance.sample([str(pk) for pk in Placement.objects.values_list("pk", flat=True)], 20)
    for_good, once = set(ids[:8]), set(ids[8:])

    def refusal(item):
        if item["placement_id"] in once:
            once.remove(item["placement_id"])
            return rejected(item, "busy", retryable=True)
        return item["placement_id"] in for_good and rejected(item, "policy", retryable=False)

    def script(batch):
        answer = rejecting(refusal)(batch)
        chance.shuffle(answer["results"])
        return answer

    partner.script = script
    return command("process_outbox"), for_good
