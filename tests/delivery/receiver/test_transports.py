"""The sender's end: against the real receiver, and against small servers that misbehave."""

import json
import socket
import time
import traceback
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from uuid import UUID

import pytest

from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.transport import open_transport
from delivery.publishing.transport.base import read_retry_after
from delivery.publishing.transport.http import HttpTransport
from portal.outside import InsideTransactionError
from tests.helpers.wire import KEY, PLACEMENT, make_item, new_id


class Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):  # The sender hangs up on answers that it will not wait for.
            self.server.behave(self)

    def do_GET(self):
        self.do_POST()

    def answer(self, status, body=b"", headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def answer_batch(self, results, headers=None):
        self.answer(
            200, {"batch_id": json.loads(self.body)["batch_id"], "results": results}, headers
        )

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def talking_to():
    """Gives a transport to a loopback server that treats each request as the function says."""
    with ExitStack() as stack:

        def start(behave, *, path="", key=KEY, **options):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Exchange))
            server.behave = behave
            Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            url = f"http://127.0.0.1:{server.server_port}{path}"
            return stack.enter_context(HttpTransport(url=url, key=key, **options))

        yield start


def failure_of(request, *arguments):
    with pytest.raises(RequestFailedError) as caught:
        request(*arguments)
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caught.value.detail
    return caught.value


def failed_probe(transport):
    return failure_of(transport.deliver, [])


@pytest.mark.parametrize("over_http", [False, True])
def test_both_transports_register_deliver_and_read_back(
    transactional_db, settings, request, over_http
):
    if over_http:
        settings.SIGNAGE_URL, settings.SIGNAGE_KEY = request.getfixturevalue("live_server").url, KEY
    with open_transport() as transport:
        assert isinstance(transport, HttpTransport) is over_http
        ids = transport.register_schools([(f"S{n}", "見本高校") for n in range(1001)])
        items = [make_item([str(ids["S0"]), str(ids["S1000"])]), make_item([new_id()], revision=2)]
        results = transport.deliver([json.dumps(item).encode() for item in items]).results
        first = transport.read_ledger(limit=1, placement_ids=[UUID(PLACEMENT)])
        second = transport.read_ledger(after=first.next)
        too_many = failure_of(transport.deliver, [b"{}"] * 501)
    assert [(each.status, each.ads, each.reason) for each in results] == [
        ("accepted", 2, None),
        ("rejected", None, "unknown_school"),
    ]
    assert {row.ad.v2_school_id for row in first.rows + second.rows} == {ids["S0"], ids["S1000"]}
    assert (first.total.count, second.total, second.next) == (2, None, None)
    assert (too_many.reason, too_many.permanent) == ("http_413", True)


@pytest.mark.parametrize("path", ["", "/", "/api/partner", "/api/partner/"])
def test_a_request_carries_the_key_to_the_api(talking_to, path):
    seen = []

    def record(exchange):
        seen.append((exchange.path, exchange.headers["Authorization"]))
        exchange.answer_batch([])

    talking_to(record, path=path).deliver([])
    assert seen == [("/api/partner/deliveries", f"Bearer {KEY}")]


@pytest.mark.parametrize("status", [301, 302, 307])
def test_a_redirect_to_a_login_page_is_not_followed(talking_to, status):
    paths = []

    def redirect(exchange):
        paths.append(exchange.path)
        exchange.answer(200 if exchange.path == "/login" else status, b"", {"Location": "/login"})

    failure = failed_probe(talking_to(redirect))
    assert (failure.reason, failure.permanent) == (f"http_{status}", False)
    assert "SIGNAGE_URL" in failure.detail
    assert paths == ["/api/partner/deliveries"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<h1>Sign in</h1>", "Sign in"),
        (b"", "not JSON"),
        ({"ok": True}, "batch_id"),
        ({"batch_id": "6f1d0c52-83b7-4e0a-9a55-2c7be1d4f903", "results": []}, "another batch"),
    ],
)
def test_a_200_that_does_not_answer_this_batch_is_unreadable(talking_to, body, cause):
    failure = failed_probe(talking_to(lambda exchange: exchange.answer(200, body)))
    assert (failure.reason, failure.permanent) == ("unreadable_answer", False)
    assert cause in failure.detail


@pytest.mark.parametrize(
    ("status", "headers", "permanent", "throttled", "wait"),
    [
        (400, {}, True, False, None),
        (500, {}, False, False, None),
        (429, {}, False, True, None),
        (429, {"Retry-After": "120"}, False, True, 120),
        (403, {"Retry-After": "0"}, False, True, 0),
        (503, {"Retry-After": "5"}, False, True, 5),
        (200, {"Retry-After": "5"}, False, True, 5),
    ],
)
def test_a_refusal_says_whether_and_when_to_try_again(
    talking_to, status, headers, permanent, throttled, wait
):
    failure = failed_probe(talking_to(lambda exchange: exchange.answer(status, b"Why", headers)))
    assert (failure.permanent, failure.throttled, failure.retry_after) == (
        permanent,
        throttled,
        wait,
    )
    assert "Why" in failure.detail


def test_retry_after_on_a_good_answer_keeps_its_results(talking_to):
    results = [{"item_id": "a", "status": "duplicate", "revision": 1}]
    answer = talking_to(lambda e: e.answer_batch(results, {"Retry-After": "9"})).deliver([b"{}"])
    assert ([each.item_id for each in answer.results], answer.retry_after) == (["a"], 9)


def test_retry_after_may_be_a_date_and_is_a_day_at_most(time_machine):
    now = datetime(2027, 4, 1, tzinfo=UTC)
    time_machine.move_to(now, tick=False)
    for seconds, wait in [(90, 90), (-90, 0), (10**8, 86400)]:
        header = format_datetime(now + timedelta(seconds=seconds), usegmt=True)
        assert read_retry_after(header) == wait
    assert read_retry_after("9" * 400) == 86400
    assert [read_retry_after(header) for header in ("", "-1", "nan", "soon")] == [None] * 4


def test_a_malformed_result_counts_against_its_own_item_alone(talking_to):
    results = [
        None,
        {"status": "accepted"},
        {"item_id": "a", "status": "accepted", "revision": "seven"},
        {"item_id": "b", "status": "rejected", "reason": "new_reason", "retryable": True, "x": 1},
    ]
    a, b = talking_to(lambda exchange: exchange.answer_batch(results)).deliver([b"{}"]).results
    assert (a.item_id, a.status) == ("a", "unreadable")
    assert (b.reason, b.retryable) == ("new_reason", True)


def test_an_answer_that_drips_is_cut_off_and_the_next_request_works(talking_to):
    def drip(exchange):
        if json.loads(exchange.body)["items"]:
            exchange.answer(200, b"", {"Content-Length": 1000})
            for _ in range(1000):
                exchange.wfile.write(b" ")
                time.sleep(0.02)
        else:
            exchange.answer_batch([])

    transport = talking_to(drip, timeout=1)
    assert failure_of(transport.deliver, [b"{}"]).reason == "timeout"
    assert transport.deliver([]).results == []


def test_an_answer_without_end_is_cut_off(talking_to):
    def flood(exchange):
        exchange.answer(200, b"", {"Content-Length": 2**40})
        while True:
            exchange.wfile.write(b" " * 4096)

    assert "longer than 1000" in failed_probe(talking_to(flood, max_answer_bytes=1000)).detail


@pytest.mark.parametrize(
    "behave",
    [lambda exchange: None, lambda exchange: exchange.answer(200, b"{", {"Content-Length": 99})],
    ids=["before answering", "half way"],
)
def test_a_server_that_hangs_up_is_a_lost_connection(talking_to, behave):
    assert failed_probe(talking_to(behave)).reason == "no_connection"


def test_a_probe_does_not_reuse_the_connection_of_a_refused_batch(talking_to):
    def refuse_then_hang_up(exchange):
        if exchange.protocol_version == "HTTP/1.1":  # A second request on this connection.
            exchange.close_connection = True
        elif json.loads(exchange.body)["items"]:
            exchange.protocol_version, exchange.close_connection = "HTTP/1.1", False
            exchange.answer(413)
        else:
            exchange.answer_batch([])

    transport = talking_to(refuse_then_hang_up)
    assert failure_of(transport.deliver, [b"{}"]).reason == "http_413"
    assert transport.deliver([]).results == []


def test_a_refused_connection_names_the_host():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unheard.getsockname()[1]}"
        with HttpTransport(url=f"http://{host}", key=KEY, timeout=2) as transport:
            failure = failed_probe(transport)
    assert (failure.reason, failure.permanent) == ("no_connection", False)
    assert host in failure.detail


@pytest.mark.parametrize(
    "echo",
    [
        lambda exchange: exchange.answer(500, bytes(exchange.headers)),
        lambda exchange: exchange.answer(200, bytes(exchange.headers)),
        lambda exchange: exchange.answer(401, {"detail": f"Unknown key {KEY}"}),
        lambda exchange: exchange.answer(200, {"batch_id": KEY}),
        lambda exchange: exchange.answer(500, b"x" * 480 + KEY.encode()),
        lambda exchange: exchange.wfile.write(f"{KEY}\r\n\r\n".encode()),
    ],
    ids=["error page", "200 page", "problem", "field", "at the cut", "status line"],
)
def test_an_echoed_key_never_reaches_an_error(talking_to, echo):
    assert KEY[:10] not in failed_probe(talking_to(echo)).detail


def test_an_echoed_key_never_reaches_an_items_detail(talking_to):
    results = [{"item_id": "a", "status": "rejected", "detail": f"Not with {KEY}"}]
    [result] = talking_to(lambda exchange: exchange.answer_batch(results)).deliver([b"{}"]).results
    assert result.detail == "Not with [key]"


def test_a_key_that_cannot_be_a_header_is_blamed_but_not_quoted(talking_to):
    transport = talking_to(lambda exchange: exchange.answer_batch([]), key=f"{KEY}\n")
    assert "SIGNAGE_KEY" in failed_probe(transport).detail


def test_a_ledger_page_without_next_does_not_pass_for_the_last(talking_to):
    transport = talking_to(lambda exchange: exchange.answer(200, {"rows": []}))
    assert "next" in failure_of(transport.read_ledger).detail


def test_a_school_left_out_of_the_answer_is_an_error(talking_to):
    transport = talking_to(lambda exchange: exchange.answer(200, {"schools": []}))
    assert "S1" in failure_of(transport.register_schools, [("S1", "見本高校")]).detail


def test_nothing_is_sent_from_inside_a_transaction(db, talking_to):
    with pytest.raises(InsideTransactionError):
        talking_to(lambda exchange: exchange.answer_batch([])).deliver([])
