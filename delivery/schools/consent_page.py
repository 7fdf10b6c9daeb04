"""The page on which a school's contact agrees to ads, refuses them and stops them."""

from http import HTTPStatus

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import path
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import get_language

from delivery.mail.links import behind_link
from delivery.mail.sending import current_sender
from portal.db.queries import storable_text
from portal.models import Contact, School
from portal.models.contacts import Role
from portal.schools import consent

LONGEST_REASON = 200


@behind_link(Role.CONSENT)
def ads_page(request: HttpRequest, contact: Contact) -> HttpResponse:
    assert contact.school
    if request.method != "POST":
        return _page(request, contact.school, answered=request.GET.get("answered", "").split())
    try:
        seen = consent.read_seen(request.POST["ads"].split())
        agreed = {"agree": True, "refuse": False}[request.POST["answer"]]
    except (KeyError, ValueError) as error:
        raise BadRequest("This is not one of the page's answers.") from error
    result = consent.record_answer(
        contact.school,
        seen,
        agreed=agreed,
        answered_by=f"{contact.name} <{contact.email}>",
        reason=storable_text(request.POST.get("reason", "").strip(), limit=LONGEST_REASON),
        today=timezone.localdate(),
    )
    answered = [str(creative) for creative in seen]
    if result.skipped:
        problems = [f"{capfirst(ad)}: {why}" for ad, why in result.skipped]
        return _page(request, contact.school, answered=answered, problems=problems)
    query = urlencode({"lang": get_language(), "answered": " ".join(answered)})
    return HttpResponseRedirect(f"{request.path}?{query}", status=HTTPStatus.SEE_OTHER)


def _page(
    request: HttpRequest, school: School, *, answered: list[str], problems: list[str] | None = None
) -> HttpResponse:
    """What it says of the ads just answered is read back, like the rest."""
    ads = consent.ads_of(school, today=timezone.localdate())
    waiting = [ad for ad in ads if ad.waits]
    latest = {str(each.creative_id): each for each in school.consents.order_by("pk")}
    just = [latest[creative] for creative in answered if creative in latest]
    coming_down = {ad.creative.pk for ad in ads if ad.is_coming_down}
    context = {
        "school": school,
        "sender": current_sender(),
        "problems": problems,
        "just_agreed": [each.advertiser_name for each in just if each.agreed],
        "just_refused": [each for each in just if not each.agreed],
        "coming_down": coming_down,
        "waiting": waiting,
        "all_waiting": " ".join(ad.as_seen for ad in waiting),
        "running": [ad for ad in ads if not (ad.waits or ad.is_refused)],
        "refused": [ad for ad in ads if ad.is_refused],
    }
    status = HTTPStatus.CONFLICT if problems else HTTPStatus.OK
    return render(request, "link/ads.html", context, status=status)


urlpatterns = [path("link/<slug:token>/ads/", ads_page, name="school_ads")]
