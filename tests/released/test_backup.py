"""A release's backup, restored today: its rows, files, pages, outbox, sheets and commands."""

import hashlib
import html
from types import SimpleNamespace

import pytest
from django.conf import settings
from django.utils.module_loading import import_string

from portal.project.postgres.cluster import cluster_at
from tests.released.commands import run_every_command
from tests.released.installation import lost_rows, new_installation
from tests.released.pages import broken_pages
from tests.released.stand_ins import SmtpServer, body_of, pdf_of, slack_webhook, stripe_as_at


@pytest.fixture(scope="module")
def restored(release, template_database):
    """As in a planned move, with no new series. What would change it works on a copy."""
    cluster = cluster_at(settings.KEIJI_HOME)
    cluster.ensure_running()
    with new_installation(cluster) as keiji:
        keiji.settings = {"KEIJI_LANGUAGE": "en"}
        status, report = keiji.keiji("restore", release.folder / "backup.zip")
        assert (status, len(report.get("warnings", ()))) == (3, 1), report
        assert "number series" in report["warnings"][0]
        yield keiji


@pytest.fixture(scope="module")
def drained(release, restored):
    """The worker refuses a database that is not fully migrated, so this shows that too."""
    with stripe_as_at(release) as stripe, SmtpServer() as smtp, slack_webhook() as slack:
        addresses = stripe.env | {"EMAIL_URL": smtp.url, "SLACK_WEBHOOK_URL": slack.url}
        with restored.copy(addresses) as keiji:
            # The clock may be behind the one that made the backup.
            keiji.select(
                "UPDATE delivery_outboxitem SET due_at = now() WHERE due_at > now() RETURNING id"
            )
            # As on the day of the backup. On a later one, a reminder waits for news of the bank.
            keiji.select(
                "UPDATE delivery_outboxitem SET created_at = now()"
                " WHERE kind = 'reminder_mail' AND state = 'pending' RETURNING id"
            )
            result = keiji.keiji("process_outbox")
            yield SimpleNamespace(keiji=keiji, result=result, stripe=stripe, smtp=smtp, slack=slack)


def waiting(release, *kinds):
    items = [each for each in release.rows["delivery_outboxitem"] if each["state"] == "pending"]
    assert items
    assert set(kinds) <= {item["kind"] for item in items}
    return [item for item in items if item["kind"] in kinds or not kinds]


def row(release, table, pk):
    (found,) = (each for each in release.rows[table] if str(each["id"]) == str(pk))
    return found


def mail_of(item, drained):
    wanted = item["payload"]["message_id"]
    (mail,) = (each for each in drained.smtp.messages if each["Message-ID"] == wanted)
    return mail


def test_every_row_is_there_as_it_was_stored(release, restored):
    """Tables, columns and rows that a later version adds are no loss."""
    lost = lost_rows(release.rows, restored.rows())
    assert not lost, "\n".join(f"{table}: {what}" for table, what in lost.items())


def test_what_it_had_confirmed_is_known_to_be_at_its_schools(restored):
    counts = restored.select(
        "SELECT ads, cardinality(schools) FROM delivery_confirmation"
        " JOIN delivery_publication USING (placement_id, revision) WHERE ads > 0"
    )
    assert counts
    assert all(each["ads"] == each["cardinality"] for each in counts)


def test_a_lost_row_column_or_table_and_a_changed_value_are_each_noticed():
    one, two = {"id": 1, "yen": 5}, {"id": 2, "yen": None}
    today = {
        "grown": [two | {"tax": 0}, one | {"tax": 0}, {"id": 3, "yen": 7, "tax": 0}],
        "row": [one],
        "column": [{"id": 1}, {"id": 2}],
        "value": [one | {"yen": 6}, two],
    }
    stored = {table: [one, two] for table in [*today, "table"]}
    assert list(lost_rows(stored, today)) == ["row", "column", "value", "table"]


def test_every_admin_page_renders_on_it(restored):
    with restored.copy({}) as keiji:
        opened, broken = broken_pages(keiji)
    assert not broken, "\n".join(broken)
    assert opened > 200


def test_the_backup_holds_documents_money_and_findings(release):
    tables = ["billing_invoice", "billing_documentfile", "billing_payment", "delivery_finding"]
    assert [table for table in tables if not release.rows[table]] == []


def test_an_item_waits_for_each_handler_that_the_release_had(release):
    handlers = [path for path in release.offer["dotted_paths"] if path.endswith("Handler")]
    assert {item["kind"] for item in waiting(release)} == {import_string(h).kind for h in handlers}


def test_every_file_is_there_byte_for_byte(release, restored):
    files = {name: hashlib.sha256(file).hexdigest() for name, file in restored.media().items()}
    assert files == release.offer["media"]
    assert {name.rpartition(".")[2] for name in files} >= {"png", "pdf"}


def test_every_waiting_item_is_sent(release, drained):
    status, report = drained.result
    assert (status, report["failed"], report["dead"]) == (0, 0, 0)
    items = drained.keiji.select(
        "SELECT id, kind, state, detail FROM delivery_outboxitem WHERE id = ANY(%s)",
        [item["id"] for item in waiting(release)],
    )
    assert len(items) == len(waiting(release))
    assert [item for item in items if item["state"] != "sent"] == []


def test_the_ad_reaches_the_receiver_at_each_booked_school(release, drained):
    for item in waiting(release, "ad"):
        placement = row(release, "portal_placement", item["key"])
        bookings = (b for b in release.rows["portal_booking"] if b["placement_id"] == item["key"])
        ads = drained.keiji.select(
            "SELECT school_id::text, duration_sec FROM receiver_ad WHERE portal_placement_id = %s",
            item["key"],
        )
        assert ads
        assert {ad["school_id"]: ad["duration_sec"] for ad in ads} == {
            booking["signage_id"]: placement["seconds"] for booking in bookings
        }


def test_documents_reach_their_advertisers_with_the_stored_pdf(release, drained):
    media = drained.keiji.media()
    stored = drained.keiji.select("SELECT document_id::text, file FROM billing_documentfile")
    files = {each["document_id"]: media[each["file"]] for each in stored}
    for item in waiting(release, "document_pdf"):
        assert files[item["key"]].startswith(b"%PDF")
    for item in waiting(release, "document_mail", "reminder_mail"):
        document = row(release, "billing_document", item["key"].partition(".")[0])
        advertiser = row(release, "portal_advertiser", document["advertiser_id"])
        mail = mail_of(item, drained)
        assert mail["To"] == advertiser["billing_email"]
        assert document["number"] in body_of(mail)
        assert pdf_of(mail) == files[document["id"]]
    # What had been issued was not made again.
    assert {name: hashlib.sha256(media[name]).hexdigest() for name in release.offer["media"]} == (
        release.offer["media"]
    )


def test_the_report_is_mailed_with_the_figures_that_it_was_queued_with(release, drained):
    for item in waiting(release, "report_mail"):
        advertiser = row(release, "portal_advertiser", item["key"].partition(".")[0])
        mail = mail_of(item, drained)
        assert mail["To"] == advertiser["billing_email"]
        assert f"{item['payload']['report']['totals']['plays']:,}" in body_of(mail)
        assert pdf_of(mail).startswith(b"%PDF")


def test_plain_mail_and_alerts_arrive_word_for_word(release, drained):
    for item in waiting(release, "mail", "alert_mail"):
        mail, words = mail_of(item, drained), item["payload"]
        # A subject that is folded before its first word is read back with a space in front.
        assert (mail["To"], mail["Subject"].lstrip()) == (words["to"], words["subject"])
        assert body_of(mail).splitlines() == words["body"].splitlines()
    for item in waiting(release, "alert_slack"):
        assert item["payload"]["text"] in [html.unescape(text) for text in drained.slack.texts]


@pytest.mark.parametrize(
    ("kind", "user", "link"),
    [("password_reset", "user", "/admin/password_reset/"), ("digest", "owner", "/finding/")],
)
def test_staff_get_their_links(release, drained, kind, user, link):
    for item in waiting(release, kind):
        mail = mail_of(item, drained)
        assert mail["To"] == row(release, "portal_user", item["payload"][user])["email"]
        assert link in body_of(mail)


def test_the_refund_is_made_at_stripe_once(release, drained):
    (item,) = waiting(release, "stripe_refund")
    asked = row(release, "billing_refund", item["key"])
    payment = row(release, "billing_payment", asked["payment_id"])
    (made,) = drained.stripe.refunds.values()
    assert (made["payment_intent"], made["amount"]) == (payment["payment_intent"], asked["yen"])
    booked = drained.keiji.select("SELECT stripe_id FROM billing_refund WHERE id = %s", item["key"])
    assert booked == [{"stripe_id": made["id"]}]


def test_the_card_payment_is_booked_and_gets_the_next_receipt(release, drained):
    (item,) = waiting(release, "stripe_event")
    session = drained.stripe.events[item["key"]]["data"]["object"]
    (payment,) = drained.keiji.select(
        "SELECT yen, number FROM billing_payment payment"
        " JOIN billing_receipt receipt ON receipt.payment_id = payment.id"
        " JOIN billing_document document ON document.id = receipt.document_ptr_id"
        " WHERE payment_intent = %s",
        session["payment_intent"],
    )
    number = f"RCT-{len(release.rows['billing_receipt']) + 1:06}"
    assert payment == {"yen": session["amount_total"], "number": number}
    assert any(number in body_of(mail) for mail in drained.smtp.messages)


@pytest.fixture(scope="module")
def commanded(release, restored):
    with stripe_as_at(release) as stripe, restored.copy(stripe.env) as keiji:
        return run_every_command(keiji, release.sheets)


def test_its_exported_sheets_import_as_unchanged(release, commanded):
    imported, _printed = commanded
    assert imported
    for sheet, report in imported.items():
        records = len(release.rows[f"portal_{sheet.partition('.')[0].removesuffix('s')}"])
        counts = [report.get(key) for key in ("errors", "created", "updated", "unchanged")]
        assert counts == [[], 0, 0, records], sheet


def test_commands_print_their_keys_checks_steps_and_metrics(release, commanded):
    _imported, now = commanded
    then = release.offer
    lists = {name: (keys, now["json_keys"][name]) for name, keys in then["json_keys"].items()}
    lists |= {name: (then[name], now[name]) for name in ("status_checks", "daily_steps", "metrics")}
    gone = [f"{name}: {key}" for name, (old, new) in lists.items() for key in old if key not in new]
    assert not gone, "\n".join(gone)
