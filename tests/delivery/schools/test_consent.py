"""A school that sees each ad first: what it is shown, and what its answers do."""

from datetime import date, timedelta

import pytest
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from delivery.publishing.standing import late_removals
from delivery.reconciliation.runs import reconcile
from portal.models import Consent, LoopSchool, Placement
from portal.sales.renewals import renew, usual_terms
from portal.sales.standing import tally
from portal.sales.swaps import make_due_swaps, plan_swap, swap_now
from portal.schools.consent import start_asking
from tests.helpers.delivering import drain, edit, ids_of, shown_at
from tests.helpers.factories import ConsentFactory, CreativeFactory, PlacementFactory, SchoolFactory
from tests.helpers.links import answer, form_for, visitor
from tests.helpers.pages import choose, confirm, messages_of, run_action, url_of
from tests.helpers.partner import rejected, rejecting


def shows(asked, placement=None):
    drain()
    return asked.school.signage_id in shown_at(placement or asked.placement)


def standings(placement):
    return dict(tally([placement], today=timezone.localdate())[placement.pk])


def another_creative(asked):
    return CreativeFactory(advertiser=asked.creative.advertiser)


def test_the_ad_waits_with_its_seconds_while_other_schools_carry_on(asked):
    assert shown_at(asked.placement) == ids_of([asked.other])
    assert standings(asked.placement) == {"unanswered": 1, "at_receiver": 1}
    assert reconcile("ads").status == "clean"
    with pytest.raises(IntegrityError, match="never_oversold"):
        PlacementFactory(primary_school=asked.school, seconds=24)


def test_the_screens_follow_agreeing_stopping_and_a_change_of_mind(asked):
    assert "You have agreed to" in answer(asked.link, asked.creative, "agree").text
    assert shows(asked)

    page = answer(asked.link, asked.creative, "refuse", reason="保護者から<b>意見</b>")
    assert "It is being taken off your screens" in page.text
    assert [each.schools for each in late_removals(today=timezone.localdate())] == [
        [asked.school.name]
    ]
    assert not shows(asked)
    assert "being taken off" not in visitor().get(asked.link).text
    assert standings(asked.placement) == {"refused": 1, "at_receiver": 1}
    assert reconcile("ads").status == "clean"

    answer(asked.link, asked.creative, "agree")
    assert shows(asked)
    assert reconcile("ads").status == "clean"


def test_who_answered_when_and_what_they_saw_is_kept(asked, role_client):
    name, who = asked.creative.advertiser.name, f"教頭（見本） <{asked.contact.email}>"
    answer(asked.link, asked.creative, "refuse", reason="<b>見本</b>")
    asked.contact.delete()
    edit(asked.creative.advertiser, name="改名後")

    kept = Consent.objects.get()
    assert (kept.answered_by, kept.advertiser_name, kept.channel) == (who, name, "link")
    page = role_client("read_only").get(url_of(kept)).text
    assert asked.creative.file.name in page
    assert "&lt;b&gt;見本" in page
    for change in (kept.delete, lambda: edit(kept, agreed=True)):
        with pytest.raises(IntegrityError, match="consent_kept"), transaction.atomic():
            change()


def test_no_answer_is_taken_for_a_creative_that_could_still_change(asked):
    with pytest.raises(IntegrityError, match="consent_to_frozen_creative"):
        ConsentFactory(school=asked.school, creative=CreativeFactory(status="submitted"))


def test_an_answer_sent_twice_counts_once_and_a_stale_yes_undoes_no_refusal(asked):
    stale = form_for(asked.link, asked.creative)
    for verdict in ("agree", "agree", "refuse"):
        assert visitor().post(asked.link, stale | {"answer": verdict}).status_code == 303
    late = visitor().post(asked.link, stale | {"answer": "agree"})

    assert (late.status_code, "refused after this page" in late.text) == (409, True)
    assert list(Consent.objects.values_list("agreed", flat=True)) == [False, True]


def test_a_link_shows_and_answers_nothing_of_another_school(asked):
    elsewhere = PlacementFactory(primary_school=asked.other).creative
    page = visitor().post(asked.link, {"ads": f"{elsewhere.pk}.0", "answer": "refuse"})
    assert page.status_code == 409
    assert not {elsewhere.advertiser.name, asked.other.name, asked.creative.title} & set(
        page.text.split()
    )
    assert not Consent.objects.exists()
    assert visitor().post(asked.link, {"ads": "x", "answer": "agree"}).status_code == 400


def test_the_answer_carries_over_to_a_renewal(asked):
    answer(asked.link, asked.creative, "agree")
    with transaction.atomic():
        edit(asked.placement, ends_on=date(2098, 3, 31))
        edit(asked.placement.contract, ends_on=date(2098, 3, 31))
    contract = Placement.objects.get().contract
    terms = vars(usual_terms(contract)) | {"agreed": True, "ends_on": date(2099, 3, 31)}
    renewal = renew(
        contract, terms=type(usual_terms(contract))(**terms), placements=[asked.placement], by=None
    )
    assert shows(asked, renewal.placements.get())


def test_a_swap_asks_again_and_sales_is_told_what_comes_down(asked, role_client):
    answer(asked.link, asked.creative, "agree")
    client, new = role_client("sales"), another_creative(asked)
    page = choose(client, "swap_creative", [asked.placement])
    values = {"action": "swap_creative", "creative": new.pk, "_selected_action": asked.placement.pk}

    warning = client.post(
        url_of(Placement), values | {"_confirmed_rows": page.context["signed_rows"]}
    )
    assert [ad.school_name for ad in warning.context["takedown"].ads] == [asked.school.name]
    confirm(client, page, creative=new.pk)

    assert not shows(asked)
    assert [ad.creative for ad in visitor().get(asked.link).context["waiting"]] == [new]


def test_a_planned_swap_is_asked_about_beforehand_so_the_ad_never_stops(asked):
    answer(asked.link, asked.creative, "agree")
    new, day = another_creative(asked), timezone.localdate() + timedelta(5)
    plan_swap(Placement.objects.all(), creative=new, day=day, by=None)
    answer(asked.link, new, "agree")
    make_due_swaps(today=day)
    assert shows(asked)


def test_a_refused_creative_comes_down_though_its_swap_is_stuck(asked, partner):
    new = another_creative(asked)
    for creative in (asked.creative, new):
        ConsentFactory(school=asked.school, creative=creative)
    drain()
    partner.script = rejecting(
        lambda item: new.file.name in str(item) and rejected(item, "invalid_item", retryable=False)
    )
    swap_now(Placement.objects.all(), creative=new)
    assert shows(asked)

    ConsentFactory(school=asked.school, creative=asked.creative, agreed=False)

    assert standings(asked.placement)["still_shown"] == 1
    assert not shows(asked)
    assert shown_at(asked.placement) == ids_of([asked.other])


@pytest.mark.parametrize(("choice", "stays"), [("keep", True), ("ask", False)])
def test_turning_it_on_asks_what_to_do_with_running_ads(asked, role_client, choice, stays):
    client, school = role_client("sales"), asked.other
    later = PlacementFactory(primary_school=school, contract__starts_on=date(2090, 4, 1))
    assert "required" in run_action(client, "start_asking", [school]).text

    page = run_action(client, "start_asking", [school], keep_running=choice)

    assert "Nobody can be asked at" in messages_of(page)[-1]
    drain()
    assert (school.signage_id in shown_at(asked.placement), shown_at(later)) == (stays, set())
    assert Consent.objects.filter(channel="kept").count() == stays
    assert "Schools with ads to answer and no contact" in client.get(reverse("admin:index")).text


def test_turning_it_off_frees_what_waits_but_not_what_was_refused(asked, role_client):
    refused = PlacementFactory(primary_school=asked.school)
    answer(asked.link, refused.creative, "refuse")
    run_action(role_client("sales"), "stop_asking", [asked.school])
    assert (shows(asked), shows(asked, refused)) == (True, False)


def test_staff_record_an_answer_given_by_phone(asked, role_client):
    client, url = role_client("sales"), url_of(asked.school, "answer")
    typed = {"ad": form_for(asked.link, asked.creative)["ads"], "agreed": "yes"}
    assert client.post(url, typed).context["form"].errors.keys() == {"answered_by"}
    assert "Tick the ads" in client.post(url, {"agreed": "yes", "answered_by": "教頭"}).text

    client.post(url, typed | {"answered_by": "教頭"})

    given = Consent.objects.get()
    assert (given.channel, given.answered_by, given.created_by.username) == (
        "staff",
        "教頭",
        "sales",
    )
    assert shows(asked)


def test_sales_sees_what_is_unanswered_before_its_first_day_and_what_is_refused(asked, role_client):
    client, today = role_client("sales"), timezone.localdate()
    soon, _later = (
        PlacementFactory(primary_school=asked.school, contract__starts_on=today + timedelta(days))
        for days in (14, 15)
    )
    answer(asked.link, asked.creative, "refuse")

    def listed(timing):
        return list(client.get(url_of(Placement), {"timing": timing}).context["cl"].result_list)

    assert (listed("no_answer"), listed("refused")) == ([soon], [asked.placement])
    home = client.get(reverse("admin:index")).text
    assert "Placements that a school has refused" in home
    page = client.get(url_of(asked.school)).context
    assert (len(page["waiting"]), len(page["refused"]), page["showing"]) == (2, 1, [])


def test_the_page_shows_and_stops_the_creative_that_a_stuck_swap_left_playing(asked, partner):
    new = CreativeFactory(advertiser=asked.creative.advertiser)
    for creative in (asked.creative, new):
        ConsentFactory(school=asked.school, creative=creative)
    drain()
    partner.script = rejecting(
        lambda item: new.file.name in str(item) and rejected(item, "invalid_item", retryable=False)
    )
    swap_now(Placement.objects.all(), creative=new)
    drain()

    answer(asked.link, asked.creative, "refuse")
    drain()
    assert shown_at(asked.placement) == ids_of([asked.other])


def test_a_stop_counts_though_the_creative_was_swapped_away_meanwhile(asked):
    answer(asked.link, asked.creative, "agree")
    form = form_for(asked.link, asked.creative)
    swap_now(
        Placement.objects.all(), creative=CreativeFactory(advertiser=asked.creative.advertiser)
    )
    drain()

    page = visitor().post(asked.link, form | {"answer": "refuse"}, follow=True)
    swap_now(Placement.objects.all(), creative=asked.creative)
    drain()
    assert "Your refusal is recorded" in page.text
    assert shown_at(asked.placement) == ids_of([asked.other])


def test_an_ad_that_a_pause_kept_off_the_screens_is_not_kept_as_running(asked):
    edit(asked.creative.advertiser, status="paused")
    drain()
    start_asking([asked.other], keep_running=True, by=None, today=timezone.localdate())
    assert not Consent.objects.exists()


def test_an_agreement_with_a_distant_end_does_not_lift_the_rule_of_bookings(asked):
    school = SchoolFactory(agreement_ends_on=date(2099, 3, 31))
    with pytest.raises(IntegrityError, match="bookings_match_targets"), transaction.atomic():
        LoopSchool.objects.create(loop=asked.placement.loop, school=school)


def test_home_counts_an_agreement_that_is_about_to_end(asked, role_client):
    edit(asked.other, agreement_ends_on=timezone.localdate() + timedelta(89))
    sales = role_client("sales")
    assert "agreement ends within 90 days" in sales.get("/admin/").text
    listed = sales.get("/admin/portal/school/?needs=agreement").context["cl"]
    assert list(listed.result_list) == [asked.other]
