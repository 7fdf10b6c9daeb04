"""A screen in Chromium whose hours pass in seconds, with the server's clock following."""

from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import time_machine
from django.core.signals import request_started

from delivery.receiver.models import Ad

SCRIPT = Path(__file__).with_suffix(".js")
MILLISECOND = timedelta(milliseconds=1)
# Long enough for a poll, and for the counts that go every five minutes.
UNTIL_SENT = timedelta(minutes=6)


class SimulatedScreen:
    def __init__(self, page, screen):
        self.page, self.screen = page, screen

    def run(self, **span):
        self.page.evaluate("(ms) => simulation.run(ms)", timedelta(**span) / MILLISECOND)

    def move_its_clock(self, **span):
        self._add("error", span)

    def stand_still(self, **span):
        """Time passes and no timer does, as when the device is asleep or off."""
        self._add("time", span)

    def _add(self, name, span):
        self.page.evaluate(f"simulation.world.{name} += {timedelta(**span) / MILLISECOND}")

    def hide(self, is_hidden=True):
        self.page.evaluate("(is) => simulation.hide(is)", is_hidden)
        self.run(seconds=1)

    def restart(self):
        self.page.reload()
        self.run(seconds=0)

    def finish(self):
        """Stops playing, and lets every count reach the server."""
        self.hide()
        self.page.context.set_offline(False)
        self.run(seconds=UNTIL_SENT.total_seconds())

    def aired(self):
        """The placements that were on the screen at all."""
        return {placement for _day, placement, _seconds, _times in self._shown()}

    def witnessed(self):
        """By true day and placement, how often it stayed for all its seconds."""
        full = {str(ad.portal_placement_id): ad.duration_sec for ad in Ad.objects.all()}
        plays = Counter()
        for day, placement, seconds, times in self._shown():
            plays[day, placement] += times * (int(seconds) >= full[placement])
        return dict(+plays)

    def _shown(self):
        shown = self.page.evaluate("simulation.world.shown")
        return [(*key.split(), times) for key, times in shown.items()]

    def counted(self):
        return {(str(r.day), str(r.placement_id)): r.plays for r in self.screen.counts.all()}


@contextmanager
def simulated(page, screen, *, start):
    """The server must run in this process. Each of the player's requests tells it the time."""
    with time_machine.travel(start) as server_clock:

        def follow(environ, **_rest):
            if told := environ.get("HTTP_SIMULATED_TIME"):
                server_clock.move_to(float(told) / 1000)

        request_started.connect(follow)
        try:
            page.add_init_script(
                f"{{ const START = {start.timestamp() * 1000};\n{SCRIPT.read_text()} }}"
            )
            page.goto(f"/screen/{screen.token}/")
            device = SimulatedScreen(page, screen)
            device.run(seconds=0)
            yield device
        finally:
            request_started.disconnect(follow)
