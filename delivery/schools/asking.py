"""Asks each school's contacts about all that waits, in one mail, and chases what stays unanswered.

What a contact has been asked is read from their earlier mails. So whatever made an ad wait, be it
a form, a sheet or plain SQL, the next look finds it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from delivery.mail.links import ContactMailHandler
from delivery.mail.sending import Mail, current_sender, enqueue_mail
from delivery.models import OutboxItem
from delivery.models.outbox import CLAIMABLE, OutboxItemQuerySet
from delivery.outbox import outcomes
from delivery.outbox.outcomes import Outcome
from portal.access.links import LIFETIME
from portal.console.bulk import BulkResult
from portal.models import Contact, School
from portal.models.contacts import Role
from portal.schools.consent import ads_of, unanswered
from portal.schools.days import Timetable, timetables

CONSENT_MAIL = "consent_mail"
SCHOOL_DAYS_TO_ANSWER = 3
MOST_REMINDERS = 3
# So that a morning's sales reach a teacher as one mail, and not as one for each.
QUIET_AFTER_A_MAIL = timedelta(hours=4)


def ask_schools(*, today: date, quiet: timedelta = timedelta(0)) -> int:
    """Queue the mails that are due, and return how many. Safe to repeat."""
    now, queued = timezone.now(), 0
    waiting = unanswered(today=today)
    with transaction.atomic():
        contacts = _locked_contacts(waiting)
        mails = _mails_by_contact(contacts)
        days = timetables(School.objects.filter(pk__in=waiting), since=today - timedelta(days=366))
        for contact in contacts:
            assert contact.school_id
            ads, earlier = waiting[contact.school_id], mails[contact.pk]
            theirs = _in_force(contact, earlier)
            if _is_due(ads, theirs, days[contact.school_id], today=today, quiet_since=now - quiet):
                _queue(contact, ads, earlier)
                queued += 1
    return queued


def ask_schools_meanwhile(*, today: date) -> None:
    """For the worker, between daily runs."""
    ask_schools(today=today, quiet=QUIET_AFTER_A_MAIL)


def mail_page(schools: Iterable[School], *, today: date) -> BulkResult[School]:
    """Send the link now, whether or not anything waits. It also lets a school stop an ad."""
    chosen, result = list(schools), BulkResult[School]()
    waiting = unanswered(today=today)
    with transaction.atomic():
        contacts = _locked_contacts([school.pk for school in chosen])
        mails = _mails_by_contact(contacts)
        for school in chosen:
            own = [contact for contact in contacts if contact.school_id == school.pk]
            due = [contact for contact in own if not _was_just_mailed(contact, mails[contact.pk])]
            for contact in due:
                _queue(contact, waiting.get(school.pk, ()), mails[contact.pk], on_request=True)
            if not own:
                result.add(school, obstacle=gettext("It has no contact who answers about ads."))
            else:
                repeat = gettext("A mail is on its way, or went in the last five minutes.")
                result.add(school, obstacle=None if due else repeat)
    return result


def mails_to(contacts: Iterable[Contact]) -> OutboxItemQuerySet:
    ids = [contact.pk for contact in contacts]
    return OutboxItem.objects.filter(kind=CONSENT_MAIL, payload__contact__in=ids).order_by("pk")


def _locked_contacts(school_ids: Collection[int]) -> QuerySet[Contact]:
    contacts = Contact.objects.filter(school__in=school_ids, gives_consent=True)
    return contacts.select_for_update(no_key=True)


def _mails_by_contact(contacts: Iterable[Contact]) -> dict[int, list[OutboxItem]]:
    mails = defaultdict(list)
    for item in mails_to(contacts):
        mails[item.payload["contact"]].append(item)
    return mails


def _in_force(contact: Contact, mails: Sequence[OutboxItem]) -> list[OutboxItem]:
    """One whose link has expired, or that went to an earlier address, asks nothing any more."""
    since = timezone.now() - LIFETIME
    return [m for m in mails if m.payload["to"] == contact.email and _queued_at(m) > since]


def _is_due(
    ads: set[int],
    mails: Sequence[OutboxItem],
    days: Timetable,
    *,
    today: date,
    quiet_since: datetime,
) -> bool:
    if not mails:
        return True
    last_at = _queued_at(mails[-1])
    if mails[-1].state in CLAIMABLE or last_at > quiet_since:
        return False
    asked = Counter(ad for item in mails for ad in item.payload["creatives"])
    if not (times := min(asked[ad] for ad in ads)):
        return True
    waited = days.open_days(timezone.localdate(last_at) + timedelta(days=1), today)
    return times <= MOST_REMINDERS and today in waited[SCHOOL_DAYS_TO_ANSWER - 1 :]


def _was_just_mailed(contact: Contact, mails: Sequence[OutboxItem]) -> bool:
    if not mails:
        return False
    last = mails[-1]
    is_recent = timezone.now() - _queued_at(last) < timedelta(minutes=5)
    return last.state in CLAIMABLE or (is_recent and last.payload["to"] == contact.email)


def _queued_at(item: OutboxItem) -> datetime:
    return datetime.fromisoformat(item.payload["at"])


def _queue(
    contact: Contact,
    ads: Collection[int],
    earlier: Sequence[OutboxItem],
    *,
    on_request: bool = False,
) -> None:
    asked = {ad for item in _in_force(contact, earlier) for ad in item.payload["creatives"]}
    payload = {
        "contact": contact.pk,
        "to": contact.email,
        "at": timezone.now().isoformat(),
        "creatives": sorted(ads),
        "is_reminder": asked.issuperset(ads),
        "on_request": on_request,
    }
    enqueue_mail(kind=CONSENT_MAIL, key=f"{contact.pk}.{len(earlier) + 1}", payload=payload)


class ConsentMailHandler(ContactMailHandler):
    kind = CONSENT_MAIL
    label = _("Ads for a school to check")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        """Lists what waits when it is sent."""
        contact = self.contact_of(item, role=Role.CONSENT)
        if not (contact and contact.school):
            return self.gone()
        if mails_to([contact]).filter(pk__gt=item.pk).exists():
            return outcomes.needless(gettext("Not sent: a later mail takes its place."))
        ads = [ad for ad in ads_of(contact.school, today=timezone.localdate()) if ad.waits]
        if not (ads or item.payload["on_request"]):
            return outcomes.needless(gettext("Not sent: nothing waits for an answer any more."))
        if not ads:
            subject = gettext("[%(sender)s] The ads on your school's screens")
        elif item.payload["is_reminder"]:
            subject = gettext("[%(sender)s] Reminder: ads still wait for your answer (%(count)d)")
        else:
            subject = gettext("[%(sender)s] Ads for you to check (%(count)d)")
        return Mail(
            to=contact.email,
            subject=subject % {"sender": current_sender().name, "count": len(ads)},
            body=self.letter(contact, "link/mail/ads.txt", role=Role.CONSENT, page="ads/", ads=ads),
        )
