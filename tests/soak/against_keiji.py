"""A back office that sends to another Keiji, and bills: the storm, the siege and the calm."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

from portal.project.postgres.cluster import NAME
from tests.helpers.stripe_stand_in import FAIL_AFTERWARDS, LOSE_ANSWER
from tests.soak import bank_checker, checker, consent_checker, quote_checker
from tests.soak.faults import Faults
from tests.soak.network import FAULTS, Network
from tests.soak.payers import Payers
from tests.soak.run import TICK_SECONDS, Soak
from tests.soak.stage import LEASE_SECONDS, Host
from tests.soak.traps import Traps
from tests.soak.visitors import Buyers, Teachers

BOOKKEEPERS, SELLERS = ("bookkeeper1", "bookkeeper2"), ("seller1", "seller2")

_NOT_YET_DELIVERED = """
    SELECT EXISTS (SELECT FROM delivery_publication LEFT JOIN delivery_confirmation confirmed
    USING (placement_id) WHERE coalesce(confirmed.revision, 0) = 0)
"""


class AgainstKeiji(Soak):
    sizes = {"changes": 35_000, "placements": 200}
    guards = (
        *("results", "revisions", "leases", "mail", "removals"),
        *("repeats", "imports", "matches", "consent", "old-pages"),
        *("answers", "offers", "lapses", "seconds"),
    )
    staff = frozenset({"editor", "cashier", "remover", *BOOKKEEPERS, *SELLERS})
    faults_at_once = 4

    def __init__(self, stage):
        super().__init__(stage)
        for journal in ("cards", "transfers", "bank", "imported", "sold-out"):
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
        self.office.restart("web", "editor", "cashier", *BOOKKEEPERS, *SELLERS, *self.workers)
        self.traps = Traps(stage.folder)
        self.faults = self._deck()
        self.payers = Payers(
            stripe=stage.stripe,
            office_url=self.office.url,
            journal=stage.folder / "cards",
            seed=self.options.seed,
        )
        self.teachers = Teachers(mails=stage.smtp.messages, seed=self.options.seed)
        self.buyers = Buyers(mails=stage.smtp.messages, seed=self.options.seed)
        self.outsiders = (self.payers, self.teachers, self.buyers)

    def run(self):
        over = Event()
        with ThreadPoolExecutor() as pool:
            visits = [pool.submit(self._visit_until, over, each) for each in self.outsiders]
            try:
                self.storm()
                self.traps.clear()
                self._siege()
                self.close()
                self.teachers.is_closing = self.buyers.is_closing = True
                self.settle(self._has_caught_up)
            finally:
                over.set()
            for visit in visits:
                visit.result()
        self.office.run("last_round")
        self.settle(self._is_all_sent)
        processes = ("web", *self.staff, *self.workers)
        for name in processes:
            self.office.ask(f"kill {name}")
        return self._verdict() | self.survival(processes=len(processes) + 1)

    def totals(self):
        stage = self.stage
        return {
            "Edits": stage.ask("SELECT edits FROM soak_progress"),
            "Payments": len(self._paid()),
            "Deposits": stage.ask("SELECT count(*) FROM billing_deposit"),
            "Undone": stage.ask("SELECT count(payment_id) FROM billing_withdrawal"),
            "Schools' answers": stage.ask("SELECT count(*) FROM portal_consent"),
            "Quotes": stage.ask("SELECT count(*) FROM billing_quote"),
            "Accepted": stage.ask("SELECT count(*) FROM billing_quote WHERE status = 'accepted'"),
            "Sold out": len((stage.folder / "sold-out").read_text()),
            "Mails": len(stage.smtp.messages),
        }

    def note_deaths(self):
        for fault, process in self.traps.caught():
            self.office.restart(process)
            self.stage.count(fault)
        super().note_deaths()

    def _verdict(self):
        stage, mails = self.stage, self.stage.smtp.messages
        with stage.connect() as office, stage.connect("receiver") as receiver:
            return (
                checker.check(office, receiver, paid=self._paid(), mails=mails)
                | bank_checker.check(office, bank_checker.read_account(stage.folder))
                | consent_checker.check(
                    office, receiver, answers=self.teachers.answers, mails=mails
                )
                | quote_checker.check(office, answers=self.buyers.answers, mails=mails)
            )

    def _open_hosts(self):
        stage, key = self.stage, secrets.token_hex(24)
        stage.open(self.receiver, database="receiver", PARTNER_API_KEYS=key)
        stage.open(
            self.office,
            **stage.stripe.env,
            SIGNAGE_URL=f"http://127.0.0.1:{self.network.server_port}",
            SIGNAGE_KEY=key,
            SLACK_WEBHOOK_URL=stage.slack.url,
            # Outages follow so closely that 30 tries could all fall within them.
            OUTBOX_RETRY_SECONDS=",".join(["0.3"] * 100),
            SOAK_RECEIVER=stage.url_of("receiver"),
        )

    def _make_databases(self):
        self.stage.make_database(self.office)
        with self.stage.connect("postgres") as server:
            server.execute(f"CREATE DATABASE receiver TEMPLATE {NAME}")
        with self.stage.connect() as office, self.stage.connect("receiver") as receiver:
            for witness in (checker.OFFICE_WITNESS, bank_checker.WITNESS, quote_checker.WITNESS):
                office.execute(witness)
            for witness in (checker.RECEIVER_WITNESS, consent_checker.RECEIVER_WITNESS):
                receiver.execute(witness)

    def _deck(self):
        faults, smtp, stripe = Faults(self.stage, self.network), self.stage.smtp, self.stage.stripe
        faults.add_kills(self.office, self.workers)
        faults.traps = self.traps.faults()
        faults.kinds |= {
            "kill -9 of both bookkeepers": partial(self.office.restart, *BOOKKEEPERS),
            "kill -9 of both sellers": partial(self.office.restart, *SELLERS),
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

    def _visit_until(self, over, people):
        with people.browser:
            while not over.wait(3 * TICK_SECONDS):
                people.step()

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
        is_quiet = not self.at_work and self._is_all_sent()
        return is_quiet and all(each.finished() for each in self.outsiders)

    def _is_all_sent(self):
        return not self.stage.ask(f"SELECT EXISTS ({checker.UNFINISHED})")

    def _paid(self):
        transfers = map(str.split, (self.stage.folder / "transfers").read_text().splitlines())
        charges = self.stage.stripe.charges.values()
        cards = {each["payment_intent"]: each["amount"] for each in charges}
        return cards | {payment_id: int(yen) for payment_id, yen in transfers}
