"""The kimiterrace signage platform on loopback, written from its contract and not from Keiji."""

import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, RLock, Thread
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

import httpx

from tests.helpers.https import client_context
from tests.helpers.stand_in_rules import (
    HANG_UP,
    RefusalError,
    Reply,
    check_request,
    is_uuid,
    key_of,
    matching,
)

KEY = "sample-platform-key-0123456789"
FIGURES = ("impressions", "taps", "asks", "dwell_seconds", "presence")


@dataclass
class Ad:
    company_id: str  # The sender's id for the advertiser that has it now.
    file: bytes = field(repr=False)
    caption: str | None  # As the screen shows it.
    seconds: int
    link: str | None
    sent: dict
    figures: dict  # By month.


class Platform(ThreadingHTTPServer):
    """Replace `around`, `around_read` or `fetch` to misbehave. `behave()` puts them back.

    A hook answers with a Reply, HANG_UP, or a dict for a 200. `store()` gives a Reply, and does
    nothing until it is called, from any thread and however late. A hook that raises is answered
    with 500, and its error is raised again when the platform closes.
    """

    KEY = KEY
    request_queue_size = 128

    def __init__(self, *, deletes_by_absence=True):
        super().__init__(("127.0.0.1", 0), Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"SIGNAGE_URL": self.url, "SIGNAGE_KEY": KEY, "SIGNAGE_PROTOCOL": "kimiterrace"}
        self.deletes_by_absence = deletes_by_absence
        self.most_bytes, self.fetch_seconds = 50 * 2**20, 15
        self.schools, self.monitors = {}, defaultdict(list)
        self.advertisers, self.contracts = {}, {}  # By the sender's id. "id" is the platform's.
        self.ads = {}  # By placement and school.
        self.requests, self.overlaps, self.errors = [], set(), []
        self.lock, self._in_progress = RLock(), Counter()
        self.closing = Event()  # A hook that waits on it is let go at the end.
        self.behave()

    def behave(self):
        self.around = lambda body, store: store()
        self.around_read = lambda route, read: read()
        self.fetch = self.download

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]

    def add_school(self, name, code=None, prefecture="岐阜県", **fields):
        school = {"id": str(uuid4()), "name": name, "prefecture": prefecture, "code": code}
        school |= {"hierarchy_mode": "class", **fields}
        with self.lock:
            self.schools[str(school["id"])] = school | {"id": str(school["id"])}
        return str(school["id"])

    def remove_school(self, school_id):
        with self.lock:
            del self.schools[str(school_id)]
            self.ads = {key: ad for key, ad in self.ads.items() if key[1] != str(school_id)}

    def add_monitor(self, school_id, **fields):
        monitor = dict.fromkeys(["label", "grade_name", "department_name", "class_name"])
        monitor |= {"id": str(uuid4()), "status": "online", "monitoring_enabled": True}
        seen = None if fields.get("status") == "never" else now()
        monitor |= {"last_seen_at": seen, "alert_state": "ok", **fields}
        with self.lock:
            self.monitors[str(school_id)].append(monitor)
        return monitor["id"]

    def count(self, placement_id, school_id, ym, **figures):
        """Adds to a stored ad's figures, which move with it and are deleted with it."""
        assert set(figures) <= set(FIGURES)
        with self.lock:
            self.ads[str(placement_id), str(school_id)].figures[ym].update(figures)

    def playing(self, school_id):
        return {key[0]: ad for key, ad in self._played() if key[1] == str(school_id)}

    def schools_playing(self, placement_id):
        return {key[1] for key, _ad in self._played() if key[0] == str(placement_id)}

    def _played(self):
        with self.lock:
            paused = {key for key, each in self.advertisers.items() if each["status"] == "paused"}
            return [(key, ad) for key, ad in self.ads.items() if ad.company_id not in paused]

    def deliver(self, content):
        try:
            body = json.loads(content.decode())
        except ValueError:
            raise RefusalError(400, "invalid_json") from None
        placements = set()
        with suppress(KeyError, TypeError, AttributeError):  # `store` refuses such a body.
            placements = {ad["portalPlacementId"].lower() for ad in body["ads"]}
        with self.lock:
            self.requests.append(body)
            self.overlaps |= {each for each in placements if self._in_progress[each]}
            self._in_progress.update(placements)
        try:
            return self.around(body, lambda: answered(self._store, body))
        finally:
            with self.lock:
                self._in_progress.subtract(placements)

    def download(self, url):
        if httpx.URL(url).host != "127.0.0.1":  # It stands in for the public addresses.
            raise RefusalError(400, "asset_rejected")
        content, deadline = bytearray(), time.monotonic() + self.fetch_seconds
        options = {"verify": client_context(), "trust_env": False, "timeout": self.fetch_seconds}
        with httpx.stream("GET", url, **options) as response:
            if response.is_redirect:
                raise RefusalError(400, "asset_rejected")
            for chunk in response.raise_for_status().iter_bytes():
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(content) > self.most_bytes:
                    break
        return bytes(content)

    def _copy(self, url):
        try:
            content = self.fetch(url)
        except (httpx.HTTPError, OSError):
            raise RefusalError(502, "asset_unavailable") from None
        if len(content) > self.most_bytes:
            raise RefusalError(400, "asset_rejected")
        return content

    def _resolves(self, ad):
        school, scope = key_of(ad)[1], ad["scope"]
        if school not in self.schools:
            return False
        monitors = self.monitors[school]
        if scope == "monitor":
            wanted = {each.lower() for each in ad.get("targetMonitorIds", [])}
            return wanted and wanted <= {monitor["id"] for monitor in monitors}
        return scope == "school" or ad.get("scopeRef", "") in [m[f"{scope}_name"] for m in monitors]

    def _store(self, body):
        check_request(body)
        files = {}
        for ad in body["ads"]:
            if key_of(ad)[0] not in files:
                files[key_of(ad)[0]] = self._copy(ad["assetFetchUrl"])
        company_id = body["advertiser"]["portalCompanyId"].lower()
        contract = body.get("contract") or {}
        contract_id = (contract.get("portalContractId") or "").lower()
        targets = {each.lower() for each in contract.get("targetV2SchoolIds", []) if contract_id}
        with self.lock:
            if not all(map(self._resolves, body["ads"])) or not targets <= set(self.schools):
                raise RefusalError(409, "conflict")
            own_id = self.advertisers.get(company_id, {"id": str(uuid4())})["id"]
            self.advertisers[company_id] = body["advertiser"] | {"id": own_id}
            if contract_id:
                old = self.contracts.get(contract_id, {"id": str(uuid4()), "schools": set()})
                kept = {"id": old["id"], "schools": old["schools"] | targets}
                self.contracts[contract_id] = contract | kept | {"company_id": company_id}
            before = self.ads
            if self.deletes_by_absence:
                self.ads = {key: ad for key, ad in before.items() if key[0] not in files}
            for ad in body["ads"]:
                key, caption = key_of(ad), ad.get("caption") or ad.get("title")
                figures = before[key].figures if key in before else defaultdict(Counter)
                shown = files[key[0]], caption, ad["durationSec"], ad.get("linkUrl")
                self.ads[key] = Ad(company_id, *shown, ad, figures)
        applied = {"advertisers": 1, "contracts": int(bool(contract_id)), "ads": len(body["ads"])}
        return {"applied": applied, "advertiserId": own_id}

    def read(self, route):
        address, stamp = urlsplit(route), {"generated_at": now(), "source": "live"}
        with self.lock:
            match address.path.split("/"):
                case ["schools"]:
                    return {"schools": [dict(each) for each in self.schools.values()]} | stamp
                case ["schools", school_id, "hierarchy"]:
                    return self._hierarchy(school_id.lower()) | stamp
                case ["advertisers", own_id, "metrics"]:
                    return self._metrics(own_id.lower(), dict(parse_qsl(address.query))) | stamp
        raise RefusalError(404, "not_found")

    def _hierarchy(self, school_id):
        if not is_uuid(school_id):
            raise RefusalError(400, "invalid_school_id")
        if not (school := dict(self.schools.get(school_id, {}))):
            raise RefusalError(404, "not_found")
        names = {"school_id": school.pop("id"), "school_name": school.pop("name")}
        return names | school | {"monitors": [dict(each) for each in self.monitors[school_id]]}

    def _metrics(self, own_id, query):
        if not is_uuid(own_id):
            raise RefusalError(400, "invalid_advertiser_id")
        if not matching(r"\d{4}-(0[1-9]|1[0-2])")(ym := query.get("ym")):
            raise RefusalError(422, "invalid_ym")
        company_id = {each["id"]: key for key, each in self.advertisers.items()}.get(own_id)
        if not company_id:
            raise RefusalError(404, "not_found")
        counts = defaultdict(Counter)
        for (_placement, school), ad in self.ads.items():
            if ad.company_id == company_id and ym in ad.figures:
                counts[school].update(ad.figures[ym])
        answer = {
            "advertiser_id": own_id,
            "company_name": self.advertisers[company_id]["companyName"],
            "period": ym,
            "tz": "Asia/Tokyo",
            "totals": {name: sum(each[name] for each in counts.values()) for name in FIGURES},
            "contracts": [
                {"contract_id": each["id"], "monthly_fee_jpy": each["monthlyFeeJpy"]}
                | {"status": "active", "target_school_count": len(each["schools"])}
                for each in self.contracts.values()
                if each["company_id"] == company_id
            ],
        }
        if query.get("by") == "school":
            answer["by_school"] = [
                {"school_id": school, "school_name": self.schools[school]["name"]}
                | {name: each[name] for name in ("impressions", "taps", "presence")}
                for school, each in counts.items()
            ]
        return answer


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def answered(step, *arguments):
    try:
        reply = step(*arguments)
    except RefusalError as refusal:
        return refusal.reply
    return reply if isinstance(reply, Reply) else Reply(200, reply)


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = answered(self.decide, self.server, content)
        except Exception as error:  # noqa: BLE001 (raised again when the platform closes)
            self.server.errors.append(error)
            reply = Reply(500, {"error": "internal_error"})
        if reply is HANG_UP:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        with suppress(ConnectionError):  # The caller may have given up.
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def decide(self, platform, content):
        route = self.path.removeprefix("/api/partner/")
        if route == self.path or (self.command == "POST") != (route == "delivery"):
            raise RefusalError(404, "not_found")
        if (
            self.headers["x-partner-key"] != KEY
            and self.headers["Authorization"] != f"Bearer {KEY}"
        ):
            raise RefusalError(401, "unauthorized")
        if route == "delivery":
            return platform.deliver(content)
        return platform.around_read(route, lambda: answered(platform.read, route))

    def log_message(self, *arguments):
        pass
