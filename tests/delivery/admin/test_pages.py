import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from delivery.admin.attempts import EXCERPT_LENGTH, PER_PAGE
from delivery.models import Attempt, Destination, OutboxItem
from portal.admin.actions import MAX_ROWS
from tests.helpers.factories import PlacementFactory, SchoolFactory
from tests.helpers.pages import choose, url_of
from tests.helpers.refused_writes import execute
from tests.helpers.sample_items import letter, pause_post

pytestmark = pytest.mark.django_db

LIST = "/admin/delivery/outboxitem/"


def listed(client, **query):
    return set(client.get(LIST, query).context["cl"].result_list)


def dead_ad():
    placement = PlacementFactory()
    item = OutboxItem.objects.filter(key=placement.pk)
    detail = f"No school {placement.primary_school.signage_id}"
    item.update(state="dead", reason="unknown_school", detail=detail)
    return placement, item.get()


def test_a_row_says_what_the_item_is_about_and_why_it_failed(admin_client, admin_user):
    placement, _item = dead_ad()
    letter("failed", key=admin_user.username, attempts_used=7)

    rows = admin_client.get(LIST).text.partition('id="result_list"')[2]

    for text in (url_of(placement), "does not know one of", "Needs a person"):
        assert text in rows
    for text in (url_of(admin_user), "Letter", "It has no stamp.", ">7<", "<time"):
        assert text in rows


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("letter", "Once its destination is back"),
        ("parcel", "Once PARCEL_URL is set"),
        ("retired", "no handler for its kind"),
    ],
)
def test_an_item_that_cannot_go_says_what_it_waits_for(admin_client, kind, words):
    pause_post()
    item = letter("failed", kind=kind)

    assert words in admin_client.get(LIST).text
    assert words in admin_client.get(url_of(item)).text


def test_pages_cost_the_same_queries_whatever_their_length(admin_client):
    def costs():
        items = list(OutboxItem.objects.all())
        visits = [
            lambda: admin_client.get(LIST),
            lambda: admin_client.get("/admin/"),
            lambda: admin_client.get(url_of(first)),
            lambda: choose(admin_client, "replay", items),
        ]
        counts = []
        for visit in visits:
            visit()
            with CaptureQueriesContext(connection) as queries:
                assert visit().status_code == 200
            counts.append(len(queries))
        return counts

    def grow(number):
        dead_ad()
        letter(reason=f"reason-{number}")
        first.attempts.create(result="failed", reason="timeout")
        first.interventions.create(action="replayed")

    _placement, first = dead_ad()
    grow(0)
    few = costs()
    for number in range(1, 4):
        grow(number)

    assert costs() == few


def test_finished_items_are_not_read_to_show_what_needs_a_person(admin_client):
    placement, _item = dead_ad()
    execute("""
        INSERT INTO delivery_outboxitem (kind, key, state)
        SELECT 'ad', gen_random_uuid(), 'sent' FROM generate_series(1, 20000);
        ANALYZE delivery_outboxitem
    """)
    filters = ["state=dead", "state=unfinished", "state=due", "cause=x", f"q={placement.code}"]
    with CaptureQueriesContext(connection) as queries, connection.cursor() as cursor:
        for url in ["/admin/", url_of(placement), *(f"{LIST}?{each}" for each in filters)]:
            admin_client.get(url)
        reads = [query["sql"] for query in queries if 'FROM "delivery_outboxitem"' in query["sql"]]
        for sql in reads:
            cursor.execute(f"EXPLAIN {sql}")
            assert "Seq Scan on delivery_outboxitem" not in str(cursor.fetchall()), sql
    assert reads

    everything = admin_client.get(LIST)
    assert everything.context["cl"].result_count == MAX_ROWS + 1
    assert "counting stopped there" in everything.text


def test_filters_go_by_state_kind_and_cause(admin_client):
    _placement, ad = dead_ad()
    dead, due, sent = letter(), letter("pending"), letter("sent", reason="no_stamp")
    later = letter("failed", due_at="2099-01-01T00:00Z")

    assert listed(admin_client, state="dead") == {ad, dead}
    assert listed(admin_client, state="unfinished") == {ad, dead, due, later}
    assert listed(admin_client, state="due") == {due}
    assert listed(admin_client, kind="letter") == {dead, due, sent, later}
    assert listed(admin_client, cause="no_stamp") == {dead, later}


def test_a_link_to_a_cause_that_is_mended_lists_nothing(admin_client):
    letter("pending")

    assert listed(admin_client, cause="no_stamp") == set()
    assert "Nothing matches" in admin_client.get(LIST, {"cause": "no_stamp"}).text


def test_any_pasted_id_or_code_finds_its_items(admin_client):
    (placement, item), _other = dead_ad(), dead_ad()
    contract, school = placement.contract, placement.primary_school
    mail = letter(key="evt_123")
    ids = [placement.pk.hex.upper(), contract.pk, contract.advertiser_id, school.signage_id]

    for term in [*ids, f" {placement.code.lower()} ", contract.code, school.code, f"#{item.pk}"]:
        assert listed(admin_client, q=term) == {item}, term
    assert listed(admin_client, q="evt_123") == {mail}
    for term in ("9" * 5000, "²", "%", "'"):
        assert listed(admin_client, q=term) == set()


@pytest.mark.parametrize("model", [OutboxItem, Destination])
def test_an_empty_list_says_why(admin_client, model):
    assert " yet. " in admin_client.get(url_of(model)).text


def test_dead_items_are_grouped_by_cause_with_the_next_step(admin_client):
    dead_ad()
    stampless = {letter(), letter()}
    letter("failed")

    page = admin_client.get(LIST)

    commonest, other = page.context["groups"]
    assert (commonest.count, other.count) == (2, 1)
    assert "Buy a stamp." in page.text
    assert set(admin_client.get(commonest.url).context["cl"].result_list) == stampless


def test_an_items_page_has_the_cause_the_records_and_every_attempt(admin_client):
    placement, item = dead_ad()
    item.attempts.create(result="postponed", reason="timeout", detail="<b>slow")
    item.attempts.create(result="dead", reason="unknown_school", request='{"title":"<i>春"}')
    item.interventions.create(action="discarded", reason="<u>by mistake")

    page = admin_client.get(url_of(item)).text

    assert url_of(placement) in page
    assert url_of(placement.primary_school) in page
    for text in ("Connect to the receiver", "An operator", "took too long", "A command"):
        assert text in page
    for text in ("b>slow", "i>春", "u>by mistake"):
        assert f"<{text}" not in page
        assert f"&lt;{text.replace('>', '&gt;')}" in page


def test_long_histories_and_large_requests_can_be_read_whole(admin_client):
    item = letter()
    oldest = item.attempts.create(result="failed", request="<p>" + "x" * EXCERPT_LENGTH + "END")
    Attempt.objects.bulk_create(Attempt(item=item, result="postponed") for _ in range(PER_PAGE))
    whole = f"{LIST}attempts/{oldest.pk}/"

    assert "?page=2" in admin_client.get(url_of(item)).text
    older = admin_client.get(url_of(item), {"page": 2}).text
    assert whole in older
    assert "xEND" not in older
    sent = admin_client.get(whole)
    assert (sent.text, sent["Content-Type"]) == (oldest.request, "text/plain; charset=utf-8")


def test_reading_needs_permission_and_no_one_edits(client_with, admin_client):
    item, destination = letter(), pause_post()
    attempt = item.attempts.create(result="dead")
    pages = [LIST, url_of(item), f"{LIST}attempts/{attempt.pk}/", url_of(destination)]

    stranger = client_with()
    assert {stranger.get(url).status_code for url in pages} == {403}
    viewer = client_with("delivery.view_outboxitem", "delivery.view_destination")
    assert {viewer.get(url).status_code for url in pages} == {200}
    writes = [url_of(item), url_of(item, "delete"), url_of(destination)]
    assert {admin_client.post(url, {"post": "yes"}).status_code for url in writes} == {403}


def test_the_home_page_shows_each_person_what_they_may_see(admin_client, client_with):
    letter(), pause_post()
    PlacementFactory(primary_school=SchoolFactory(signage_id=None))
    letter("pending")
    lines = {
        "delivery.view_outboxitem": ["It has no stamp.", "?state=due"],
        "delivery.view_destination": ["Post office"],
        "portal.view_booking": ["?state=waiting"],
    }
    everything = [line for some in lines.values() for line in some]

    for permission, expected in lines.items():
        home = client_with(permission).get("/admin/").text
        assert [line for line in everything if line in home] == expected
    assert "Needs attention" not in client_with().get("/admin/").text
