"""The runbook: advice on each status check, and the words that the handlers already have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils import translation
from django.utils.text import slugify
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from delivery.outbox.causes import ADMINISTRATOR, GENERAL_CAUSES, Cause
from delivery.outbox.handlers import load_handlers

_ACCOUNTANT = _("An accountant")

# By the check's name. Billing's are named here too, as its records are in the menu.
# What each check means and what to do, at more length than an alert has room for.
ADVICE = {
    "ads_still_shown": Cause(
        _("An ad was taken down here, and the receiver still has it."),
        _(
            "Open the placement, and follow the next step of its outbox item. If the receiver is "
            "down, the removal goes the moment it is back. A copy at a school that is not booked "
            "comes down with “Remove extra ads”. If it is urgent, ask the schools to switch off."
        ),
    ),
    "worker_silent_seconds": Cause(
        _("No worker is running, so ads, mail and card payments wait."),
        _(
            "Read the end of the worker's log, mend what stopped it, and start it again. "
            "What it held is tried again once its lease ends, so nothing needs replaying."
        ),
        ADMINISTRATOR,
    ),
    "paused_destinations": Cause(
        _("A destination is paused."),
        _(
            "Open the destination, and follow the entry for its reason below. Its items wait "
            "without using up their attempts, and sending resumes when a probe gets through."
        ),
        ADMINISTRATOR,
    ),
    "dead_items": Cause(
        _("Outbox items have stopped and need a person."),
        _(
            "Open an item, and follow the entry for its reason below. Then replay it. "
            "Discard it only if it should never be carried out."
        ),
    ),
    "oldest_due_seconds": Cause(
        _("Outbox items have been due for a long time."),
        _("Check that a worker is running. If it is only busy, start another."),
        ADMINISTRATOR,
    ),
    "waiting_for_settings": Cause(
        _("Outbox items wait for a setting, which the alert names."),
        _("Set it, and restart Keiji. Nothing is lost meanwhile."),
        ADMINISTRATOR,
    ),
    "waiting_bookings": Cause(
        _("Bookings that wait for their school to be connected"),
        _("Run “Connect to the receiver” on those schools."),
    ),
    "silent_screens": Cause(
        _("A screen has been silent for three hours of a school day."),
        _(
            "Ring the school to check the power and the network. If it has no school, add a break. "
            "Revoke a screen that is out of use."
        ),
    ),
    "old_browsers": Cause(
        _("A screen's browser is too old to play ads."),
        _("Have the school update the device's software, or connect a newer player."),
    ),
    "open_findings": Cause(
        _("Reconciliation has open findings."),
        _(
            "Follow the next step on each finding. The next run closes those that are mended. "
            "Accept one, with a note, only if the difference is meant to stay."
        ),
        _("Their owners"),
    ),
    "failed_reconciliations": Cause(
        _("The last reconciliation failed."),
        _(
            "Open the run, mend the error that it shows, and run it again. "
            "Until then, having no findings proves nothing."
        ),
        ADMINISTRATOR,
    ),
    "daily_age_seconds": Cause(
        _("The daily run has not finished in the last day."),
        _("Run “keiji daily”, which catches up, and check its cron entry."),
        ADMINISTRATOR,
    ),
    "failed_daily_steps": Cause(
        _("A step of the daily run failed."),
        _(
            "Open the last daily run, mend what the step reports, and run “keiji daily” again. "
            "The other steps have run, and repeating them is safe."
        ),
        ADMINISTRATOR,
    ),
    "nobody_to_alert": Cause(
        _("Nobody would hear of an alert."),
        _("Add an alert recipient and set EMAIL_URL, or set SLACK_WEBHOOK_URL."),
        ADMINISTRATOR,
    ),
    "undelivered_alerts": Cause(
        _("Alerts that cannot go out"),
        _("Each says what it waits for. Mend that."),
        ADMINISTRATOR,
    ),
    "disk_free_megabytes": Cause(
        _("A disk is full, or nearly so."),
        _(
            "Make room or enlarge the disk, starting with old backups and logs. "
            "While it is full, nothing can be saved, no ad can come down and no alert goes out."
        ),
        ADMINISTRATOR,
    ),
    "read_only_database": Cause(
        _("The database is read-only, so nothing can be saved and no ad can come down."),
        _(
            "Point DATABASE_URL at the primary server. A host may also make a database read-only "
            "when its disk is full: then make room, and have it made writable."
        ),
        ADMINISTRATOR,
    ),
    "backup_age_seconds": Cause(
        _("The backup is late."),
        _(
            "Run “keiji backup”, mend what it reports, and check its cron entry. If backups are "
            "made less often or by other means, set BACKUP_LATE_AFTER_HOURS."
        ),
        ADMINISTRATOR,
    ),
    "unreadable_seeds": Cause(
        _("SECRET_KEY has changed, so some users' authenticator apps no longer sign them in."),
        _(
            "Set SECRET_KEY_FALLBACK to the old key, and restart. If that key is lost, each signs "
            "in with a recovery code and turns codes off and on again. For someone who has none, "
            "run “keiji turn_off_codes USERNAME”."
        ),
        ADMINISTRATOR,
    ),
    "failed_uploads": Cause(
        _("Creatives' files cannot be stored."),
        _("Check the disk, or MEDIA_STORAGE_URL and its permissions. Then upload one to be sure."),
        ADMINISTRATOR,
    ),
    "unreadable_files": Cause(
        _("A creative's file, or a quote's PDF, cannot be fetched."),
        _("Check the storage, or restore the file. This clears an hour after the last failure."),
        ADMINISTRATOR,
    ),
    "unexpected_errors": Cause(
        _("A page has failed with an unexpected error."),
        _("Find the reference in the log. This clears after three days without another."),
        ADMINISTRATOR,
    ),
    "rejected_counts": Cause(
        _("Screens have sent counts of plays that were refused."),
        _("Check each screen's clock. This clears when the screen's counts are accepted again."),
        ADMINISTRATOR,
    ),
    "refused_checkouts": Cause(
        _("Advertisers cannot pay by card, because Stripe's payment page does not open."),
        _(
            "Check STRIPE_SECRET_KEY and the account at Stripe. "
            "Then press the button on an unpaid invoice's payment page to be sure."
        ),
        ADMINISTRATOR,
    ),
    "undelivered_stripe_events": Cause(
        _("Stripe's events are not reaching us, so card payments are booked late."),
        _(
            "Compare the webhook's address and signing secret at Stripe with BASE_URL and "
            "STRIPE_WEBHOOK_SECRETS. Then resend an event from Stripe's dashboard."
        ),
        ADMINISTRATOR,
    ),
    "unanswered_disputes": Cause(
        _("Disputes that wait for our answer at Stripe"),
        _("Answer each in Stripe's dashboard before its deadline."),
        _ACCOUNTANT,
    ),
    "failed_refunds": Cause(
        _("Card refunds that failed, so the advertiser did not get the money"),
        _("Agree with the advertiser how to return it, and refund again."),
        _ACCOUNTANT,
    ),
    "unfunded_refunds": Cause(
        _("Card refunds that wait because the balance at Stripe is too low"),
        _("Top up the balance in Stripe's dashboard. After 45 days the refund fails."),
        _ACCOUNTANT,
    ),
    "unallocated_payments": Cause(
        _("Payments with a remainder to allocate or refund"),
        _("Put each remainder towards an invoice, or return it."),
        _ACCOUNTANT,
    ),
    "overdue_invoices": Cause(
        _("Overdue invoices"),
        _("Import the bank's statement, and chase what is still unpaid."),
        _ACCOUNTANT,
    ),
}


# What to do once a backup that is older than the last change has been restored.
RESTORE_STEPS = (
    _(
        "Keep the workers and the cron entry stopped, and make sure that the old installation is "
        "off. Note the time of the backup: whatever was entered after it is lost."
    ),
    _(
        "Invoice and receipt numbers sent after that time would be used again. Unless you restored "
        "with --series, give the issuer a number series that has never been used."
    ),
    _(
        "Repeat any later change of access: users who were disabled, passwords that were changed, "
        "one-time codes that were turned on or off, screens' addresses that were replaced and "
        "links that were revoked. Record again any ad that a school has since refused."
    ),
    _(
        "Run “keiji reconcile_ads”, without --repair. Extra and different ads at the receiver are "
        "the bookings and edits that were lost, and missing ones may be lost takedowns. Enter "
        "these again, and only then repair and remove the extra ads."
    ),
    _(
        "The kimiterrace platform cannot be read back. With it, enter lost cancellations and "
        "vetoes again before starting a worker, and have whoever runs it remove the ads that were "
        "sold after that time."
    ),
    _("If the kimiterrace portal sends to this host, have it send every placement again."),
    _(
        "Play counts that reached this host since that time are lost. Its own reconciliation "
        "proposes no credit for those days, and that month's reports are short by them. A back "
        "office elsewhere takes them for dark, as this one does any earlier days that an offline "
        "screen had sent late. Decline those credits."
    ),
    _(
        "Enter the bank transfers since that time again from the bank's statement, before any "
        "reminder goes out. No reconciliation can see them."
    ),
    _(
        "Run “keiji reconcile_payments --repair”. It books the card payments, refunds and disputes "
        "that only Stripe has. A card payment for a lost invoice stays an open finding: "
        "refund it at Stripe, bill it again, and accept the finding."
    ),
    _(
        "Collect the invoices and receipts sent since that time from the mail server or the "
        "advertisers, and keep them with the accounts. Issue the lost invoices again, and tell "
        "each advertiser which number replaces which, so that nobody pays twice."
    ),
    _(
        "Start the workers and the cron entry, and take a new backup. Mail that was waiting at the "
        "time of the backup goes out a second time."
    ),
)


@dataclass(frozen=True)
class Entry:
    anchor: str
    cause: Cause
    # A check's name, or the reasons that share this cause.
    codes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chapter:
    anchor: str
    title: str
    entries: list[Entry] = field(default_factory=list)


def chapters() -> list[Chapter]:
    """A cause that several kinds of item share stands once, under the first."""
    found: dict[str, Chapter] = {}
    entries: dict[int, Entry] = {}
    for anchor, title, causes in _sources():
        for code, cause in causes.items():
            if id(cause) not in entries:
                entries[id(cause)] = Entry(f"{anchor}-{slugify(code) or 'other'}", cause)
                found.setdefault(anchor, Chapter(anchor, title)).entries.append(entries[id(cause)])
            if code not in entries[id(cause)].codes:
                entries[id(cause)].codes.append(code)
    return list(found.values())


def url_of_check(name: str) -> str:
    return f"{reverse('runbook')}#check-{name}"


def url_of_cause(cause: Cause) -> str:
    entries = (entry for chapter in chapters() for entry in chapter.entries)
    anchor = next((entry.anchor for entry in entries if entry.cause is cause), "any")
    return f"{reverse('runbook')}#{anchor}"


def _sources() -> Iterator[tuple[str, str, Mapping[str, Cause]]]:
    yield "check", gettext("Alerts and checks"), ADVICE
    for handler in load_handlers().values():
        title = gettext("Outbox: %(destination)s") % {"destination": handler.destination_label}
        yield handler.destination, title, handler.causes()
    yield "any", gettext("Outbox: any destination"), GENERAL_CAUSES


def as_markdown() -> str:
    """The text of docs/operating/runbook.md."""
    with translation.override("en"):
        text = render_to_string(
            "runbook.md", {"chapters": chapters(), "restore_steps": RESTORE_STEPS}
        )
    return text.rstrip() + "\n"


def runbook(request: HttpRequest) -> HttpResponse:
    """Open to all staff: it shows no record."""
    context = {"title": gettext("Runbook"), "chapters": chapters(), "restore_steps": RESTORE_STEPS}
    return render(
        request, "admin/delivery/runbook.html", admin.site.each_context(request) | context
    )


urlpatterns = [path("", admin.site.admin_view(runbook), name="runbook")]
