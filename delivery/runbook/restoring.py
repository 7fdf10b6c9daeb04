"""What to do once a backup that is older than the last change has been restored."""

from django.utils.translation import gettext_lazy as _

STEPS = (
    _(
        "Keep the workers and the cron entry stopped, and make sure that the old installation is "
        "off. Note the time of the backup: whatever was entered after it is lost."
    ),
    _(
        "Invoice and receipt numbers sent after that time would be used again. Unless you restored "
        "with --series, give the issuer a number series that has never been used."
    ),
    _(
        "Repeat any later change of access: users who were disabled, passwords that were changed "
        "and screens' addresses that were replaced."
    ),
    _(
        "Run “keiji reconcile_ads”, without --repair. Extra and different ads at the receiver are "
        "the bookings and edits that were lost, and missing ones may be lost takedowns. Enter "
        "these again, and only then repair and remove the extra ads."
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
