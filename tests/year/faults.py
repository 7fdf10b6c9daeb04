"""The kinds of fault that a year has."""

SENT_TWICE = "a form sent twice"
WRONG_CUSTOMER = "a deposit booked to the wrong customer"
WRONG_AMOUNT = "a transfer typed with a digit missing"
STALE_EXPORT = "a stale export imported"
STATEMENT_TWICE = "a statement imported twice"
OLD_STATEMENT = "last week's statement imported"
NO_ANSWER = "a teacher who never answers"
NO_CRON = "a week with no cron"
RESTORE = "a backup restored"
DARK = "a school goes dark"
OFFLINE = "a school plays on offline"
SILENT = "one screen dies"

# The buttons that are pressed twice: the first three at the first chance, the others in spring.
PRESSED_TWICE = (
    *("Make and mail", "Save and mail", "Book the transfer"),
    *("Save", "Issue", "Import, and book", "Mail the reports", "Close"),
)
# Each has happened by the end of June.
KINDS = (
    *(f"{SENT_TWICE}: {label}" for label in PRESSED_TWICE),
    *(WRONG_CUSTOMER, WRONG_AMOUNT, STALE_EXPORT, STATEMENT_TWICE, OLD_STATEMENT),
    *(NO_ANSWER, NO_CRON, RESTORE, DARK, OFFLINE, SILENT),
)
