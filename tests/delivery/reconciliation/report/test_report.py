import re
from datetime import timedelta

import pytest
from django.utils import timezone

from delivery.demo.showcase import deliver, stage_month_of_runs
from delivery.models import Finding, OutboxItem, Run
from delivery.receiver.models import Ad
from delivery.reconciliation import report as reports
from delivery.reconciliation.chart import chart_up_to
from delivery.reconciliation.report import RunReport
from delivery.reconciliation.runs import reconcile
from portal.models import Placement

LIST = "/admin/delivery/run/"


def lose_an_ad(placement):
    Ad.objects.filter(portal_placement=placement.pk).first().delete()


def past_run(days_ago, status, open_count=None):
    return Run.objects.create(
        subject="ads",
        status=status,
        open_count=open_count,
        error="The ledger answered 503." if status == "failed" else "",
        started_at=timezone.now() - timedelta(days=days_ago),
    )


def test_a_report_tells_new_from_still_open_and_resolved(placements, admin_client):
    lose_an_ad(placements[0])
    first = reconcile("ads", repair=True)
    deliver()
    lose_an_ad(placements[1])
    second = reconcile("ads")
    lose_an_ad(placements[2])
    third = reconcile("ads")

    assert [RunReport(run).changes for run in (first, second, third)] == [
        {"new": 1, "still_open": 0, "resolved": 0, "accepted": 0},
        {"new": 1, "still_open": 0, "resolved": 1, "accepted": 0},
        {"new": 1, "still_open": 1, "resolved": 0, "accepted": 0},
    ]
    assert RunReport(third).gap == {"count": -2, "total": -14}
    page = admin_client.get(f"{LIST}{second.pk}/change/").text
    assert "This is not the latest report." in page
    assert placements[0].code in page.partition('id="resolved"')[2]
    assert placements[2].code not in page
    findings_list = re.search(r'href="([^"]+)">Show in the findings list', page)[1]
    assert admin_client.get(findings_list).context["cl"].result_count == 2


def test_a_long_table_says_what_it_leaves_to_the_export(placements, admin_client, monkeypatch):
    monkeypatch.setattr(reports, "ROWS_PER_TABLE", 2)
    for placement in placements:
        lose_an_ad(placement)
    run = reconcile("ads")

    assert "Not shown: 3." in admin_client.get(f"{LIST}{run.pk}/change/").text
    exported = admin_client.get(f"{LIST}{run.pk}/export.csv").getvalue().decode()
    assert all(placement.code in exported for placement in placements)


def test_run_now_makes_a_report_in_the_users_name(placements, admin_client, admin_user):
    assert "This has never been compared." in admin_client.get(LIST).text
    assert admin_client.get(f"{LIST}start/ads/").status_code == 405
    assert admin_client.post(f"{LIST}start/unknown/").status_code == 404

    page = admin_client.post(f"{LIST}start/ads/", follow=True)

    run = Run.objects.get()
    assert (page.context["run"], run.status, run.started_by) == (run, "clean", admin_user)


def test_the_demos_month_shows_a_repaired_drift_and_an_open_one(placements):
    stage_month_of_runs(placements)
    chart = chart_up_to(reconcile("ads"))

    assert "".join("x" if day.open_count else "." for day in chart.days) == (
        ".........xxxx...........xxxxxx"
    )
    assert {day.run.status for day in chart.days} == {"clean", "findings"}
    assert chart.drift_day == chart.days[-6]
    assert Finding.objects.open().count() == 2


def test_the_chart_tells_clean_days_from_failed_and_missed_ones(db):
    past_run(5, "clean", 0)
    began = past_run(4, "findings", 1)
    past_run(3, "failed")
    past_run(1, "failed")
    shown = past_run(1, "findings", 5000)
    past_run(0, "clean", 0)

    chart = chart_up_to(shown)

    assert [(day.summary, day.height) for day in chart.days[-5:]] == [
        ("Clean", 0),
        ("Open: 1. New: 0.", 3),
        ("Failed", 0),
        ("No run", 0),
        ("Open: 5000. New: 0.", 100),
    ]
    assert chart.drift_began == began


def test_a_failed_run_shows_its_error_and_no_figures(admin_client):
    run = past_run(2, "failed")
    for url in (LIST, f"{LIST}{run.pk}/change/", f"{LIST}{run.pk}/export.csv"):
        text = admin_client.get(url).getvalue().decode()
        assert "The ledger answered 503." in text
        assert "Our records" not in text
    assert "more than a day old" in admin_client.get(LIST).text


def test_a_side_that_was_not_asked_is_not_shown_as_zero(transactional_db, admin_client):
    run = reconcile("payments")
    for page in ("change/", "export.csv"):
        text = admin_client.get(f"{LIST}{run.pk}/{page}").getvalue().decode()
        assert "Stripe was not compared" in text
        assert "Our records" not in text


@pytest.mark.parametrize("page", ["", "{}/change/", "{}/export.csv", "{}/export.xlsx"])
def test_reports_need_the_permission_to_view_them(client, viewer, page):
    viewer.user_permissions.clear()
    client.force_login(viewer)
    assert client.get(LIST + page.format(past_run(0, "failed").pk)).status_code == 403


@pytest.mark.parametrize("page", ["9/change/", "x/change/", "9" * 30 + "/export.csv"])
def test_an_unknown_report_is_not_found(admin_client, page):
    assert admin_client.get(LIST + page).status_code == 404


def test_a_report_asks_for_a_repair_only_while_one_is_needed(placements, admin_client):
    lose_an_ad(placements[0])
    lose_an_ad(placements[1])
    run = reconcile("ads", repair=True)
    urls = [LIST, f"{LIST}{run.pk}/change/", f"{LIST}{run.pk}/export.csv"]

    def asking():
        return ["Choose “Repair”" in admin_client.get(url).getvalue().decode() for url in urls]

    assert asking() == [False] * 3
    assert admin_client.get(urls[1]).text.count(">Mended<") == 2
    Finding.objects.filter(key=placements[1].pk).update(repaired_at=None)
    assert asking() == [True] * 3
    deliver()
    reconcile("ads")
    assert asking() == [False] * 3


def test_a_japanese_report_writes_days_with_slashes(placements, admin_client, settings):
    settings.LANGUAGE_CODE = "ja"
    lose_an_ad(placements[0])
    reconcile("ads")
    page = admin_client.get(f"{LIST}{reconcile('ads').pk}/change/").text

    assert f"<td>{timezone.localdate():%Y/%m/%d}</td>" in page
    assert f"{timezone.localdate()}" not in re.sub("<[^>]*>", "", page)


def test_a_finding_quotes_the_receiver_and_names_the_school_beside_it(placements):
    school = Placement.objects.get(pk=placements[0].pk).primary_school
    said = f"No school with the id {school.signage_id}."
    Placement.objects.filter(pk=placements[0].pk).update(seconds=3)
    OutboxItem.objects.filter(state="pending").update(
        state="dead", reason="unknown_school", detail=said, finished_at=timezone.now()
    )

    (line,) = RunReport(reconcile("ads")).causes[0].lines()

    assert line.description.endswith(f"{said} (School: {school.name})")
