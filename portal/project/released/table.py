"""Where each name that a release offered is now. `finder` serves the old ones from here."""

_WRAPPERS = "portal.project.released.wrappers"

# Modules that are gone, and where their names went. None is a package that held only modules.
MODULES: dict[str, str | None] = {
    "billing.books_lock": "portal.db.locks",
    "delivery.reconciliation.lock": "portal.db.locks",
    "portal.access.names": "portal.console.library_words",
    "portal.admin.deadlines": "portal.admin.filters",
    "portal.admin.display": "portal.console.display",
    "portal.admin.error_page": "portal.console.site",
    "portal.admin.lists": "portal.db.queries",
    "portal.admin.school_filters": "portal.admin.filters",
    "portal.availability": "portal.sales.availability",
    "portal.commands": "portal.project.commands",
    "portal.console.django_words": "portal.console.library_words",
    "portal.console.widths": "portal.db.search",
    "portal.constraint_names": "portal.db.constraint_names",
    "portal.deadlines": "portal.sales.deadlines",
    "portal.early_ending": "portal.sales.contracts",
    "portal.endings": "portal.sales.contracts",
    "portal.holds": "portal.sales.placements",
    "portal.left_out": "portal.sales.placements",
    "portal.loops": "portal.schools.loops",
    "portal.media_inspection": "portal.media.inspection",
    "portal.media_views": "portal.media.views",
    "portal.models.prefectures": "portal.models.schools",
    "portal.models.swaps": "portal.models.placements",
    "portal.own_schools": "portal.schools.loops",
    "portal.project.language": "portal.console.site",
    "portal.project.site": "portal.console.site",
    "portal.qr": "portal.media.qr",
    "portal.renewing": "portal.sales.contracts",
    "portal.rules": "portal.db.rules",
    "portal.sales_lock": "portal.db.locks",
    "portal.school_days": "portal.schools.days",
    "portal.sheets.amounts": "portal.sheets.cells",
    "portal.sheets.limits": "portal.sheets.files",
    "portal.sheets.uploads": "portal.sheets.files",
    "portal.swapping": "portal.sales.swaps",
    "portal.switching": "portal.sales.placements",
    "portal.takedowns": "portal.sales.takedowns",
    "portal.templatetags.home": "portal.templatetags.console",
    "portal.templatetags.school_wishes": "portal.templatetags.console",
    "portal.urls": "portal.media.views",
}

# By released module, the names that were changed, or that did not go with the rest of it.
NAMES: dict[str, dict[str, str]] = {
    "billing.balances": {"sum_of": "portal.db.queries.sum_of"},
    "billing.books_lock": {"BOOKS_LOCK_KEY": f"{_WRAPPERS}.BOOKS_LOCK_KEY"},
    "billing.mailing": {"send_again": f"{_WRAPPERS}.send_again"},
    "billing.pdf.spelling": {"print_as_codes": f"{_WRAPPERS}.print_as_codes"},
    "delivery.outbox.leases": {"storable": "portal.db.queries.storable_text"},
    "delivery.outbox.replay": {"Handled": "portal.console.bulk.BulkResult"},
    "delivery.receiver.locks": {"LOCK_SPACE": f"{_WRAPPERS}.LOCK_SPACE"},
    "delivery.reconciliation.ads.removals": {"read_extras": f"{_WRAPPERS}.read_extras"},
    "delivery.reconciliation.lock": {"FINDINGS_LOCK_KEY": f"{_WRAPPERS}.FINDINGS_LOCK_KEY"},
    "delivery.reconciliation.repairs": {"repair_findings": f"{_WRAPPERS}.repair_findings"},
    "delivery.reconciliation.runs": {"RUN_LOCK_CLASS": f"{_WRAPPERS}.RUN_LOCK_CLASS"},
    "delivery.reconciliation.triage": {
        "accept": f"{_WRAPPERS}.accept",
        "add_note": f"{_WRAPPERS}.add_note",
        "assign": f"{_WRAPPERS}.assign",
        "withdraw_acceptance": f"{_WRAPPERS}.withdraw_acceptance",
    },
    "portal.access.names": {"install": "portal.console.library_words.name_library_records"},
    "portal.admin.actions": {"Outcome": f"{_WRAPPERS}.CountedResult"},
    "portal.console.home": {"list_url": "portal.console.display.list_url"},
    "portal.media": {
        "StoredMedia": "portal.media.storage.StoredMedia",
        "asset_path": "portal.media.storage.asset_path",
        "asset_url": "portal.media.storage.asset_url",
        "save_whole": "portal.media.storage.save_whole",
        "store_media": "portal.media.storage.store_media",
    },
    "portal.planner": {"array_of": "portal.db.queries.array_of"},
    "portal.project.schema": {"MIGRATION_LOCK": f"{_WRAPPERS}.MIGRATION_LOCK"},
    "portal.review": {"Outcome": "portal.console.bulk.BulkResult"},
    "portal.sales_lock": {"SALES_LOCK_KEY": f"{_WRAPPERS}.SALES_LOCK_KEY"},
    "portal.sheets.kind": {"Outcome": "portal.sheets.kind.ImportResult"},
    "portal.swapping": {
        "Swapped": f"{_WRAPPERS}.CountedResult",
        "cancel_swaps": f"{_WRAPPERS}.cancel_swaps",
        "make_due_swaps": f"{_WRAPPERS}.make_due_swaps",
        "plan_swap": f"{_WRAPPERS}.plan_swap",
        "swap_now": f"{_WRAPPERS}.swap_now",
    },
    "portal.switching": {
        "confirm_holds": f"{_WRAPPERS}.confirm_holds",
        "pause": f"{_WRAPPERS}.pause",
        "resume": f"{_WRAPPERS}.resume",
    },
}


# Template libraries that were merged into another.
TEMPLATE_LIBRARIES = {
    "home": "portal.templatetags.console",
    "school_wishes": "portal.templatetags.console",
}
