"""Where each name that a release offered is now. `finder` serves the old ones from here."""

_WRAPPERS = "portal.project.released.wrappers"

# Modules that are gone, and where their names went. None is a package that held only modules.
MODULES: dict[str, str | None] = {
    "billing.books_lock": "portal.db.locks",
    "delivery.reconciliation.lock": "portal.db.locks",
    "portal.admin.lists": "portal.db.queries",
    "portal.console.widths": "portal.db.search",
    "portal.constraint_names": "portal.db.constraint_names",
    "portal.rules": "portal.db.rules",
    "portal.sales_lock": "portal.db.locks",
}

# By released module, the names that were changed, or that did not go with the rest of it.
NAMES: dict[str, dict[str, str]] = {
    "billing.balances": {"sum_of": "portal.db.queries.sum_of"},
    "billing.books_lock": {"BOOKS_LOCK_KEY": f"{_WRAPPERS}.BOOKS_LOCK_KEY"},
    "delivery.outbox.leases": {"storable": "portal.db.queries.storable_text"},
    "delivery.receiver.locks": {"LOCK_SPACE": f"{_WRAPPERS}.LOCK_SPACE"},
    "delivery.reconciliation.lock": {"FINDINGS_LOCK_KEY": f"{_WRAPPERS}.FINDINGS_LOCK_KEY"},
    "delivery.reconciliation.runs": {"RUN_LOCK_CLASS": f"{_WRAPPERS}.RUN_LOCK_CLASS"},
    "portal.planner": {"array_of": "portal.db.queries.array_of"},
    "portal.project.schema": {"MIGRATION_LOCK": f"{_WRAPPERS}.MIGRATION_LOCK"},
    "portal.sales_lock": {"SALES_LOCK_KEY": f"{_WRAPPERS}.SALES_LOCK_KEY"},
}
