"""One soak: the storm, the siege, the calm after them, and the checker's verdict."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from portal.project.postgres.cluster import NAME
from tests.soak import checker
from tests.soak.faults import Faults
from tests.soak.payers import Payers
from tests.soak.stage import LEASE_SECONDS

TICK_SECONDS = 0.1
SECONDS_BETWEEN_FAULTS = 0.4
STAFF = {"editor", "cashier", "remover"}
_NOT_YET_DELIVERED = """
    SELECT EXISTS (SELECT FROM delivery_publication LEFT JOIN delivery_confirmation confirmed
    USING (placement_id) WHERE coalesce(confirmed.revision, 0) = 0)
"""


class Soak:
    def __init__(self, stage, options):
        self.stage, self.options = stage, options
        self.faults = Faults(stage, seed=options.seed)
        self.payers = Payers(
            stripe=stage.stripe,
            office_url=stage.office.url,
            journal=stage.folder / "cards",
            seed=options.seed,
        )
        self.at_work = set(STAFF)
        self.deaths = []

    def run(self):
        over = Event()
        with self.payers.browser, ThreadPoolExecutor(1) as pool:
            paying = pool.submit(self._pay_until, over)
            try:
                self._storm()
                self._siege()
                self._calm()
            finally:
                over.set()
            paying.result()
        for name in ("web", *STAFF, *self.stage.workers):
            self.stage.office.ask(f"kill {name}")
        return self._verdict()

    def changes(self):
        return self._ask("SELECT changes FROM soak_progress")

    def _pay_until(self, over):
        while not over.wait(3 * TICK_SECONDS):
            self.payers.step()

    def _storm(self):
        """Faults keep step with the changes, so that they are spread over the whole run."""
        wanted, deadline = self.options, time.monotonic() + self.options.seconds
        while time.monotonic() < deadline and "editor" in self.at_work:
            done = self.changes() / wanted.changes
            if done >= 1 and self.stage.faults.total() >= wanted.faults:
                return
            dealt = self.stage.faults.total() + len(self.stage.network.armed)
            if dealt < wanted.faults * min(done, 1):
                self.faults.deal()
            time.sleep(SECONDS_BETWEEN_FAULTS)
            self.faults.end_outages(due_by=time.monotonic())
            self._note_deaths()

    def _siege(self):
        """The receiver is up and the neighbours never answer, while ads are taken down."""
        stage = self.stage
        self.faults.calm()
        deadline = time.monotonic() + self.options.settle
        while self._ask(_NOT_YET_DELIVERED) and time.monotonic() < deadline:
            self._note_deaths()
            time.sleep(TICK_SECONDS)
        stage.smtp.stall, stage.slack.drips = "drips", True
        stage.office.ask("start remover")
        while not (stage.folder / "removed").exists() and "remover" in self.at_work:
            self._note_deaths()
            time.sleep(TICK_SECONDS)
        time.sleep(LEASE_SECONDS)
        stage.smtp.stall, stage.slack.drips = None, False

    def _calm(self):
        """Only the remover mends anything, and only its own: the workers must catch up alone."""
        self.faults.calm()
        (self.stage.folder / "closing-time").touch()
        deadline = time.monotonic() + self.options.settle
        while time.monotonic() < deadline:
            self._note_deaths()
            quiet = not self.at_work and self.payers.finished()
            if quiet and not self._ask(f"SELECT EXISTS ({checker.UNFINISHED})"):
                return
            time.sleep(3 * TICK_SECONDS)

    def _note_deaths(self):
        for host in (self.stage.office, self.stage.receiver):
            for name, status in host.ask("ended").items():
                if name in STAFF:
                    self.at_work.discard(name)
                else:
                    host.restart(name)
                if status or name not in STAFF:
                    self.deaths.append(f"{host.folder.name} {name}: exit status {status}")

    def _ask(self, query):
        with self.stage.connect(NAME) as office:
            return office.execute(query).fetchone()[0]

    def _verdict(self):
        stage = self.stage
        with stage.connect(NAME) as office, stage.connect("receiver") as receiver:
            verdict = checker.check(office, receiver, paid=stage.paid(), mails=stage.smtp.messages)
        processes = len(stage.workers) + len(STAFF) + 2
        return verdict | {"No process died unless it was killed": (processes, self.deaths)}
