"""A back office that sends to the stand-in for the kimiterrace platform."""

from functools import partial

from tests.helpers.https import https_front
from tests.helpers.stand_in_platform import Platform
from tests.soak import platform_checker
from tests.soak.faults import Faults
from tests.soak.gate import Gate
from tests.soak.run import Soak
from tests.soak.stage import Host


class AgainstPlatform(Soak):
    sizes = {"changes": 2000, "placements": 20}
    guards = ("turns", "follow-ups", "counts", "lookups")
    staff = frozenset({"editor", "overtaker"})

    def __init__(self, stage):
        super().__init__(stage)
        self.office = office = Host(stage.folder / "office")
        self.platform = platform = stage.stack.enter_context(Platform(deletes_by_absence=True))
        self.gate = Gate(platform, stage=stage, kill=partial(office.restart, *self.workers))
        front = stage.stack.enter_context(https_front(office.url))
        stage.open(office, **platform.env, BASE_URL=front.url, SLACK_WEBHOOK_URL=stage.slack.url)
        stage.make_database(office)
        with stage.connect() as database:
            database.execute(platform_checker.WITNESS)
            office.run("seed_for_platform")
            for *school, pk in database.execute("SELECT name, code, signage_id FROM portal_school"):
                platform.add_school(*school, id=pk)
        office.restart("web", *self.staff, *self.workers)
        self.faults = Faults(stage, self.gate)
        self.faults.add_kills(office, self.workers)
        self.faults.kinds["platform away"] = self.faults.setting(self.gate, "down", True)

    def run(self):
        self.storm()
        self.close()
        self.settle(self._has_caught_up)
        processes = ("web", *self.staff, *self.workers)
        for name in processes:
            self.office.ask(f"kill {name}")
        with self.stage.connect() as office:
            verdict = platform_checker.check(office, requests=self.gate.requests, **self.end)
        return verdict | self.survival(processes=len(processes))

    def totals(self):
        requests = self.gate.requests
        return {"Requests": len(requests), "Stored late": len(platform_checker.late(requests))}

    def _has_caught_up(self):
        """It keeps what it saw as the end, since a follow-up may fall due a moment later."""
        platform, requests = self.platform, list(self.gate.requests)
        quiet = not self.at_work and all(each.ended_at for each in requests)
        with self.stage.connect() as office:
            stuck = platform_checker.unfinished(office)
        playing = {school: platform.playing(school) for school in platform.schools}
        self.end = {"stuck": stuck, "playing": playing}
        return quiet and not stuck and not platform_checker.unfollowed(requests)
