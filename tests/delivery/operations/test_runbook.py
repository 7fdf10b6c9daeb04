import gc
import re
from pathlib import Path

from django.conf import settings
from django.urls import reverse

from delivery.operations.runbook import ADVICE, as_markdown, chapters, url_of_cause
from delivery.outbox.causes import Cause, general_cause
from delivery.outbox.handlers import load_handlers
from delivery.protocol import Reason
from tests.helpers.sample_items import letter

ENTRIES = [entry for chapter in chapters() for entry in chapter.entries]


def test_each_check_has_an_entry():
    assert set(ADVICE) == {path.rpartition(".")[2] for path in settings.STATUS_CHECKS}


def test_each_cause_in_the_source_has_an_entry():
    # Those that checks make as they run hold text that is already translated.
    written = [
        each for each in gc.get_objects() if type(each) is Cause and type(each.summary) is not str
    ]
    listed = {id(entry.cause) for entry in ENTRIES}
    assert len(written) > 50
    assert [str(cause.summary) for cause in written if id(cause) not in listed] == []


def test_any_reason_of_any_kind_leads_to_its_own_entry():
    anchors = {entry.anchor: entry.cause for entry in ENTRIES}
    assert len(anchors) == len(ENTRIES)
    for handler in load_handlers().values():
        for reason in [*handler.causes(), *Reason, "http_403", "http_502", "x_lookup_failed", "x"]:
            cause = handler.cause(reason)
            assert anchors[url_of_cause(cause).partition("#")[2]] is cause


def test_the_home_page_and_the_outbox_link_to_entries_that_exist(admin_client):
    item = letter(reason="timeout")
    runbook = admin_client.get(reverse("runbook")).text
    timeout = url_of_cause(general_cause("timeout")).partition("#")[2]
    for page, anchor in {
        reverse("admin:index"): "check-dead_items",
        reverse("admin:delivery_outboxitem_changelist"): timeout,
        reverse("admin:delivery_outboxitem_change", args=[item.pk]): timeout,
    }.items():
        linked = re.findall(r'href="/admin/runbook/#([^"]+)"', admin_client.get(page).text)
        assert anchor in linked
        assert all(f'id="{each}"' in runbook for each in linked)


def test_it_is_in_japanese_too(admin_client):
    admin_client.cookies[settings.LANGUAGE_COOKIE_NAME] = "ja"
    page = admin_client.get(reverse("runbook")).text
    assert "復元後の作業" in page
    assert " the " not in page.partition('class="runbook"')[2]


def test_the_page_in_the_docs_is_up_to_date():
    written = (Path(__file__).parents[3] / "docs" / "operating" / "runbook.md").read_text()
    assert written == as_markdown(), "Run scripts/runbook."
