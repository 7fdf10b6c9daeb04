"""Names that a release offered and Keiji no longer needs. Only `table` leads here."""

from portal.db.locks import Lock

SALES_LOCK_KEY = Lock.SALES.value
BOOKS_LOCK_KEY = Lock.BOOKS.value
FINDINGS_LOCK_KEY = Lock.FINDINGS.value
MIGRATION_LOCK = Lock.MIGRATION.value
RUN_LOCK_CLASS = Lock.RUN.value
LOCK_SPACE = Lock.RECEIVER.value
