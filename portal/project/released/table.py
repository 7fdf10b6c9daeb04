"""Where each name that a release offered is now. `finder` serves the old ones from here."""

_WRAPPERS = "portal.project.released.wrappers"

# Modules that are gone, and where their names went. None is a package that held only modules.
MODULES: dict[str, str | None] = {
    "portal.admin.lists": "portal.db.queries",
    "portal.console.widths": "portal.db.search",
    "portal.constraint_names": "portal.db.constraint_names",
    "portal.rules": "portal.db.rules",
}

# By released module, the names that were changed, or that did not go with the rest of it.
NAMES: dict[str, dict[str, str]] = {
    "billing.balances": {"sum_of": "portal.db.queries.sum_of"},
    "delivery.outbox.leases": {"storable": "portal.db.queries.storable_text"},
    "portal.planner": {"array_of": "portal.db.queries.array_of"},
}
