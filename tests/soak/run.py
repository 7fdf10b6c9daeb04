"""What all soaks share: the storm of faults, and the watch on their processes."""

import time

TICK_SECONDS = 0.1
SECONDS_BETWEEN_FAULTS = 0.4


class Soak:
    """A subclass sets the stage and `faults`. Its `run` gives the checker's verdict."""

    # The processes that end by themselves, at closing time.
    staff = frozenset()
    faults_at_once = 1

    def __init__(self, stage):
        self.stage, self.options = stage, stage.options
        self.workers = [f"worker{n}" for n in range(self.options.workers)]
        self.at_work = set(self.staff)
        self.deaths = []

    def changes(self):
        return self.stage.ask("SELECT changes FROM soak_progress")

    def is_editing(self):
        return "editor" in self.at_work

    def storm(self):
        """Faults keep step with the changes, so that they are spread over the whole run."""
        wanted, deadline = self.options, time.monotonic() + self.options.seconds
        while time.monotonic() < deadline and self.is_editing():
            done = self.changes() / wanted.changes
            if done >= 1 and self.stage.faults.total() >= wanted.faults:
                break
            for _turn in range(self.faults_at_once):
                if self.faults.dealt() < wanted.faults * min(done, 1):
                    self.faults.deal()
            time.sleep(SECONDS_BETWEEN_FAULTS)
            self.faults.end_outages(due_by=time.monotonic())
            self.note_deaths()
        self.faults.calm()

    def settle(self, is_settled):
        """It gives up in silence, since the checker then names what is left."""
        deadline = time.monotonic() + self.options.settle
        while time.monotonic() < deadline:
            self.note_deaths()
            if is_settled():
                return
            time.sleep(2 * TICK_SECONDS)

    def close(self):
        (self.stage.folder / "closing-time").touch()

    def note_deaths(self):
        for host in self.stage.hosts:
            for name, status in host.ask("ended").items():
                if name in self.staff:
                    self.at_work.discard(name)
                else:
                    host.restart(name)
                if status or name not in self.staff:
                    self.deaths.append(f"{host.folder.name} {name}: exit status {status}")

    def survival(self, *, processes):
        return {"No process died unless it was killed": (processes, self.deaths)}
