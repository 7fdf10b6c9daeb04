"""A Keiji that only receives, from the stand-in for the kimiterrace portal."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil
from pathlib import PurePosixPath
from threading import Event

import httpx

from tests.helpers.https import certificate
from tests.helpers.stand_in_portal import Portal, new_id
from tests.soak import desk, portal_checker
from tests.soak.faults import Faults
from tests.soak.network import Exchange, Network
from tests.soak.run import Soak
from tests.soak.stage import Host

SCHOOLS = 12
# None delays a request on its way: with no revisions, no receiver could tell that it was old.
FAULTS = {
    "request dropped": lambda exchange: None,
    "request cut short": Exchange.cut_request,
    "answer dropped": Exchange.drop_answer,
    "answer of 502 after it was stored": lambda exchange: exchange.forward() and (502, b""),
    "kill -9 of the web server mid-request": Exchange.kill_receiver,
}


class AgainstPortal(Soak):
    sizes = {"changes": 1000, "placements": 30}
    guards = ("order", "findings")

    def __init__(self, stage):
        super().__init__(stage)
        self.receiver = receiver = Host(stage.folder / "receiver")
        self.network = Network(
            receiver_port=receiver.port,
            faults=FAULTS,
            delay=0,
            on_fault=stage.count,
            kill=partial(receiver.restart, "web"),
        )
        stage.stack.callback(self.network.shutdown)
        url, key = f"http://127.0.0.1:{self.network.server_port}", secrets.token_hex(24)
        schools = [new_id() for _ in range(SCHOOLS)]
        self.desks = [
            desk.Desk(
                stage.stack.enter_context(Portal(url, key)),
                stage=stage,
                schools=schools,
                placements=ceil(self.options.placements / self.options.workers),
                seed=f"{self.options.seed}:{name}",
            )
            for name in self.workers
        ]
        stage.open(
            receiver,
            RECEIVE_ONLY="true",
            PARTNER_API_KEYS=key,
            PARTNER_ASSET_ORIGINS=",".join(each.portal.origin for each in self.desks),
            SSL_CERT_FILE=str(certificate()),
        )
        stage.make_database(receiver)
        with stage.connect() as database:
            database.execute(portal_checker.WITNESS)
            for n, pk in enumerate(schools, 1):
                row = [pk, f"Z0{n:011}", f"見本第{n}高等学校"]
                database.execute(
                    "INSERT INTO receiver_site (id, code, name) VALUES (%s, %s, %s)", row
                )
        receiver.ask("start web")
        self.faults = self._deck()

    def run(self):
        over = Event()
        with ThreadPoolExecutor(len(self.desks)) as pool:
            self.working = [pool.submit(each.work, until=over) for each in self.desks]
            try:
                self.storm()
            finally:
                over.set()
        for each in self.working:
            each.result()
        self.settle(lambda: all(each.catch_up() for each in self.desks))
        for each in self.desks:
            each.portal.expire_links()
        seen = {name: self._all(name) for name in ("receipts", "overtakings", "sound", "hopeless")}
        with self.stage.connect() as database:
            verdict = portal_checker.check(database, served=self._served(database), **seen)
        return verdict | self.survival(processes=1)

    def changes(self):
        return sum(each.edits for each in self.desks)

    def is_editing(self):
        return not any(each.done() for each in self.working)

    def totals(self):
        items = self._all("sound") + self._all("hopeless")
        return {"Requests": sum(len(item.statuses) for item in items)}

    def _deck(self):
        faults = Faults(self.stage, self.network)

        def someone():
            return faults.random.choice(self.desks)

        def expire_links():
            faults.setting(someone().portal, "files", "expired", then="well")()

        faults.kinds["links expire before they are fetched"] = expire_links
        faults.kinds["receiver away"] = faults.setting(self.network, "down", True)
        for name, fault in desk.FAULTS.items():
            faults.kinds[name] = lambda fault=fault: someone().armed.append(fault)
        return faults

    def _all(self, name):
        return [each for one in self.desks for each in getattr(one, name)]

    def _served(self, database):
        paths = database.execute("SELECT DISTINCT asset_fetch_url FROM receiver_ad")
        with httpx.Client(base_url=self.receiver.url, trust_env=False) as screen:
            return {PurePosixPath(path).stem: screen.get(path).content for (path,) in paths}
