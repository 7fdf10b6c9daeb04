"""The sales portal that feeds the kimiterrace platform, written from their contract alone.

It is a client, with an https origin on loopback for its files. Its readers hold an answer to the
contract, and allow fields beside the contract's.
"""

import re
import struct
import time
import zlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import urlsplit
from uuid import uuid4

import httpx

from tests.helpers.https import client_context, https_front

MIB = 2**20


def picture(colour=(0, 90, 160), width=640, height=360):
    """A PNG of one colour."""

    def chunk(content):
        size, checksum = len(content) - 4, zlib.crc32(content)
        return size.to_bytes(4) + content + checksum.to_bytes(4)

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = b"IDAT" + zlib.compress((b"\0" + bytes(colour) * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND")


def new_id():
    return str(uuid4())


def an_advertiser(**fields):
    return {"portalCompanyId": new_id(), "companyName": "見本商事", "status": "active"} | fields


def a_contract(**fields):
    terms = {"monthlyFeeJpy": 50000, "startedAt": "2027-04-01", "endedAt": None}
    return {"portalContractId": new_id()} | terms | fields


@dataclass
class Placement:
    """Change it and deliver it again, as the portal's staff would."""

    schools: list  # The first is the primary school.
    fields: dict = field(default_factory=dict)  # Laid over each ad: scope, caption and so on.
    file: bytes = field(default_factory=picture, repr=False)
    content_type: str = "image/png"
    advertiser: dict = field(default_factory=an_advertiser)
    contract: dict | None = field(default_factory=a_contract)
    id: str = field(default_factory=new_id)


@dataclass
class Item:
    placements: tuple
    state: str = "pending"  # Then sent, failed (to be tried again) or dead.
    statuses: list = field(default_factory=list)  # One for each try; None if it had no answer.
    response: httpx.Response | None = None  # For the test. The portal reads only the status.


class Portal:
    """`files` says how its origin answers.

    It is "well", "expired", "redirect" (to a link that works), "drip", "too_large", or
    "too_large_unannounced", which has no Content-Length.
    """

    def __init__(self, url, key, *, timeout=8):
        assert urlsplit(url).hostname in {"127.0.0.1", "localhost"}, "Only loopback."
        self.url, self.key, self.timeout = url.rstrip("/"), key, timeout
        self.bearer = False  # Whether the key goes as a bearer token.
        self.loop_lookup_fails = False  # The bug that sends only the primary school.
        self.files, self.link_seconds, self.too_large_bytes = "well", 300, 50 * MIB + 1
        self.queue, self.fetches, self.links = [], [], {}
        self.closing = Event()

    def __enter__(self):
        with ExitStack() as stack:
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), FileRequest))
            server.portal = self
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            front = stack.enter_context(https_front(f"http://127.0.0.1:{server.server_port}"))
            self.origin = front.url
            client = httpx.Client(verify=client_context(), trust_env=False)
            self._client = stack.enter_context(client)
            self._open = stack.pop_all()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._open.close()

    def link(self, file, content_type="image/png"):
        """A signed link, different each time."""
        path = f"/files/{new_id()}?token={uuid4().hex}"
        self.links[path] = file, content_type, time.monotonic() + self.link_seconds
        return self.origin + path

    def expire_links(self):
        self.links.clear()

    def request(self, *placements):
        """The body for these placements, under the first one's advertiser and contract."""
        ads = [ad for placement in placements for ad in self._ads(placement)]
        contract = placements[0].contract
        if contract is not None:
            schools = list(dict.fromkeys(ad["v2SchoolId"] for ad in ads))
            contract = {"targetV2SchoolIds": schools} | contract
        return {"advertiser": dict(placements[0].advertiser), "contract": contract, "ads": ads}

    def _ads(self, placement):
        ad = {
            "portalPlacementId": str(placement.id),
            "scope": "school",
            "mediaType": placement.content_type.partition("/")[0],
            "durationSec": 10,
            "displayOrder": 0,
            "assetFetchUrl": self.link(placement.file, placement.content_type),
        }
        schools = placement.schools[:1] if self.loop_lookup_fails else placement.schools
        return [ad | {"v2SchoolId": str(school)} | placement.fields for school in schools]

    def call(self, method, route, **options):
        key = {"Authorization": f"Bearer {self.key}"}
        options = {"headers": key if self.bearer else {"x-partner-key": self.key}} | options
        address = f"{self.url}/api/partner/{route}"
        return self._client.request(method, address, timeout=self.timeout, **options)

    def post(self, body):
        """One request outside the queue, with a dict or with raw bytes."""
        return self.call("POST", "delivery", **{"content" if type(body) is bytes else "json": body})

    def enqueue(self, *placements):
        self.queue.append(item := Item(placements))
        return item

    def run(self):
        """Tries once each item that is pending or failed, built afresh with new links."""
        for item in self.queue:
            if item.state in {"pending", "failed"}:
                self._try(item)

    def deliver(self, *placements):
        """Queues one request and makes its first try."""
        self._try(item := self.enqueue(*placements))
        return item

    def _try(self, item):
        item.response, item.state = None, "failed"
        with suppress(httpx.TransportError):
            item.response = self.post(self.request(*item.placements))
            item.state = {2: "sent", 4: "dead"}.get(item.response.status_code // 100, "failed")
        item.statuses.append(item.response and item.response.status_code)

    def schools(self):
        return read_schools(self.call("GET", "schools"))

    def hierarchy(self, school_id):
        return read_hierarchy(self.call("GET", f"schools/{school_id}/hierarchy"))

    def metrics(self, advertiser_id, ym, *, by_school=False):
        query = {"ym": ym} | ({"by": "school"} if by_school else {})
        response = self.call("GET", f"advertisers/{advertiser_id}/metrics", params=query)
        return read_metrics(response, by_school=by_school)


class FileRequest(BaseHTTPRequestHandler):
    def do_GET(self):
        portal = self.server.portal
        portal.fetches.append(self.path)
        path = self.path.removeprefix("/moved")
        file, content_type, expiry = portal.links.get(path, (b"", "", 0))
        with suppress(OSError):  # The caller is meant to give up on some of these.
            if portal.files == "expired" or time.monotonic() >= expiry:
                self.start(403, {"Content-Length": 0})
            elif portal.files == "redirect" and path == self.path:
                self.start(302, {"Content-Length": 0, "Location": f"{portal.origin}/moved{path}"})
            else:
                self.send_file(portal, file, {"Content-Type": content_type})

    def send_file(self, portal, file, headers):
        size = portal.too_large_bytes if portal.files.startswith("too_large") else len(file)
        length = {} if portal.files == "too_large_unannounced" else {"Content-Length": size}
        self.start(200, headers | length)
        sent = 0
        while portal.files == "drip" and sent < size and not portal.closing.wait(0.1):
            sent += self.wfile.write(file[sent : sent + 1])
        self.wfile.write(file[sent:])
        for written in range(len(file), size, MIB):
            self.wfile.write(bytes(min(MIB, size - written)))

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def of_type(*types):
    return lambda value: type(value) in types


def matching(pattern):
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value)


def is_moment(value):
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(value).tzinfo


NULL = type(None)
TEXT, TEXT_OR_NULL, FIGURE = of_type(str), of_type(str, NULL), of_type(int, float, NULL)
UUID = matching(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SCHOOL = {"prefecture": TEXT, "code": TEXT_OR_NULL, "hierarchy_mode": matching("class|department")}
LIVE = {"generated_at": is_moment, "source": matching("live")}
MONITOR = {
    "id": UUID,
    **dict.fromkeys(["label", "grade_name", "department_name", "class_name"], TEXT_OR_NULL),
    "status": matching("online|quiet|down|never"),
    "last_seen_at": lambda value: value is None or is_moment(value),
    "monitoring_enabled": of_type(bool),
    "alert_state": TEXT,
}
METRICS = {
    "advertiser_id": UUID,
    **dict.fromkeys(["company_name", "period", "tz"], TEXT),
    "generated_at": is_moment,
    "source": matching("live|monthly_reports"),
    "totals": dict.fromkeys(["impressions", "taps", "asks", "dwell_seconds", "presence"], FIGURE),
    "contracts": [
        {"contract_id": UUID, "status": TEXT}
        | dict.fromkeys(["target_school_count", "monthly_fee_jpy"], FIGURE)
    ],
}
BY_SCHOOL = {"school_id": UUID, "school_name": TEXT} | dict.fromkeys(
    ["impressions", "taps", "presence"], FIGURE
)
ERRORS = {
    400: "invalid_json|invalid_payload|asset_rejected|invalid_school_id|invalid_advertiser_id",
    401: "unauthorized",
    404: "not_found",
    409: "conflict",
    422: "invalid_ym",
    500: "internal_error",
    502: "asset_unavailable",
}


def conform(value, shape, where):
    if isinstance(shape, dict):
        assert isinstance(value, dict), f"{where} is {value!r}"
        for name, inner in shape.items():
            assert name in value, f"{where}.{name} is missing"
            conform(value[name], inner, f"{where}.{name}")
    elif isinstance(shape, list):
        assert isinstance(value, list), f"{where} is {value!r}"
        for index, each in enumerate(value):
            conform(each, shape[0], f"{where}[{index}]")
    else:
        assert shape(value), f"{where} is {value!r}"


def read(response, shape):
    """Takes a response of httpx or of Django's test client, as do the readers below."""
    assert response.status_code == 200, f"{response.status_code}: {response.content!r}"
    conform(body := response.json(), shape, "answer")
    return body


def read_delivery(response):
    applied = dict.fromkeys(["advertisers", "contracts", "ads"], of_type(int))
    return read(response, {"applied": applied, "advertiserId": UUID})


def read_schools(response):
    return read(response, LIVE | {"schools": [SCHOOL | {"id": UUID, "name": TEXT}]})


def read_hierarchy(response):
    shape = LIVE | SCHOOL | {"school_id": UUID, "school_name": TEXT, "monitors": [MONITOR]}
    body = read(response, shape)
    for monitor in body["monitors"]:
        assert monitor["last_seen_at"] or monitor["status"] == "never", f"Seen when? {monitor}"
    return body


def read_metrics(response, *, by_school=False):
    return read(response, METRICS | ({"by_school": [BY_SCHOOL]} if by_school else {}))


def read_error(response):
    """The status and the code, which must be one that the contract gives that status."""
    status = response.status_code
    assert status in ERRORS, f"The contract has no error {status}: {response.content!r}"
    conform(body := response.json(), {"error": matching(ERRORS[status])}, f"answer {status}")
    assert body["error"] != "invalid_payload" or body.get("detail"), "It has no detail."
    return status, body["error"]
