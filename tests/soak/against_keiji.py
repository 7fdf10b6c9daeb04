"""A back office that sends to another Keiji, and bills: the storm, the siege and the calm."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

from portal.project.postgres.cluster import NAME
from tests.helpers.stripe_stand_in import FAIL_AFTERWARDS, LOSE_ANSWER
from tests.soak import checker
from tests.soak.faults import Faults
from tests.soak.network import FAULTS, Network
from tests.soak.payers import Payers
from tests.soak.run import TICK_SECONDS, Soak
from tests.soak.stage import LEASE_SECONDS, Host

_NOT_YET_DELIVERED = """
    SELECT EXISTS (SELECT FROM delivery_publication LEFT JOIN delivery_confirmation confirmed
    USING (placement_id) WHERE coalesce(confirmed.revision, 0) = 0)
"""


class AgainstKeiji(Soak):
    sizes = {"changes": 35_000, "placements": 200}
    guards = ("results", "revisions", "leases", "mail", "removals")
    staff = frozenset({"editor", "cashier", "remover"})

    def __init__(self, stage):
        super().__init__(stage)
        for journal in ("cards", "transfers"):
            (stage.folder / journal).touch()
        self.office, self.receiver = Host(stage.folder / "office"), Host(stage.folder / "receiver")
        self.network = Network(
            receiver_port=self.receiver.port,
            faults=FAULTS,
            delay=LEASE_SECONDS + 1,
            on_fault=stage.count,
            kill=partial(self.office.restart, *self.workers),
        )
        stage.stack.callback(self.network.shutdown)
        self._open_hosts()
        self._make_databases()
        self.receiver.ask("start web")
        self.office.run("seed")
        self.office.restart("web", "editor", "cashier", *self.workers)
        self.faults = self._deck()
        self.payers = Payers(
            stripe=stage.stripe,
            office_url=self.office.url,
            journal=stage.folder / "cards",
            seed=self.options.seed,
        )

    def run(self):
        over = Event()
        with self.payers.browser, ThreadPoolExecutor(1) as pool:
            paying = pool.submit(self._pay_until, over)
            try:
                self.storm()
                self._siege()
                self.close()
                self.settle(self._has_caught_up)
            finally:
                over.set()
            paying.result()
        processes = ("web", *self.staff, *self.workers)
        for name in processes:
            self.office.ask(f"kill {name}")
        mails = self.stage.smtp.messages
        with self.stage.connect() as office, self.stage.connect("receiver") as receiver:
            verdict = checker.check(office, receiver, paid=self._paid(), mails=mails)
        return verdict | self.survival(processes=len(processes) + 1)

    def totals(self):
        return {"Payments": len(self._paid()), "Mails": len(self.stage.smtp.messages)}

    def _open_hosts(self):
        stage, key = self.stage, secrets.token_hex(24)
        stage.open(self.receiver, database="receiver", PARTNER_API_KEYS=key)
        stage.open(
            self.office,
            **stage.stripe.env,
            SIGNAGE_URL=f"http://127.0.0.1:{self.network.server_port}",
            SIGNAGE_KEY=key,
            SLACK_WEBHOOK_URL=stage.slack.url,
            SOAK_RECEIVER=stage.url_of("receiver"),
        )

    def _make_databases(self):
        self.stage.make_database(self.office)
        with self.stage.connect("postgres") as server:
            server.execute(f"CREATE DATABASE receiver TEMPLATE {NAME}")
        with self.stage.connect() as office, self.stage.connect("receiver") as receiver:
            office.execute(checker.OFFICE_WITNESS)
            receiver.execute(checker.RECEIVER_WITNESS)

    def _deck(self):
        faults, smtp, stripe = Faults(self.stage, self.network), self.stage.smtp, self.stage.stripe
        faults.add_kills(self.office, self.workers)
        faults.kinds |= {
            "kill -9 of the receiver's web server": partial(self.receiver.restart, "web"),
            "partner away": faults.setting(self.network, "down", True),
            "Stripe away": faults.setting(stripe, "down", True),
            "Stripe's answer lost or 500": lambda: stripe.faults.append(
                faults.random.choice([LOSE_ANSWER, FAIL_AFTERWARDS])
            ),
            "mail server away": partial(faults.outage, "smtp", smtp.stop, smtp.start),
            "mail server says 451": faults.setting(smtp, "data_answer", "451 Try later"),
            "mail server hangs up after DATA": faults.setting(smtp, "hang_up_at", "DATA"),
            "mail server hangs": faults.setting(smtp, "stall", "hangs"),
            "mail server drips": faults.setting(smtp, "stall", "drips"),
            "Slack drips": faults.setting(self.stage.slack, "drips", True),
        }
        return faults

    def _pay_until(self, over):
        while not over.wait(3 * TICK_SECONDS):
            self.payers.step()

    def _siege(self):
        """The receiver is up and the neighbours never answer, while ads are taken down."""
        stage = self.stage
        self.settle(lambda: not stage.ask(_NOT_YET_DELIVERED))
        stage.smtp.stall, stage.slack.drips = "drips", True
        self.office.ask("start remover")
        while not (stage.folder / "removed").exists() and "remover" in self.at_work:
            self.note_deaths()
            time.sleep(TICK_SECONDS)
        time.sleep(LEASE_SECONDS)
        stage.smtp.stall, stage.slack.drips = None, False

    def _has_caught_up(self):
        """Only the remover mends anything, and only its own: the workers must catch up alone."""
        quiet = not self.at_work and self.payers.finished()
        return quiet and not self.stage.ask(f"SELECT EXISTS ({checker.UNFINISHED})")

    def _paid(self):
        transfers = map(str.split, (self.stage.folder / "transfers").read_text().splitlines())
        charges = self.stage.stripe.charges.values()
        cards = {each["payment_intent"]: each["amount"] for each in charges}
        return cards | {payment_id: int(yen) for payment_id, yen in transfers}
