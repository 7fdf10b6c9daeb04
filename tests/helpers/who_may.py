"""Who may do what, written apart from the grants so that it checks them.

S sales, R review, A accounting, O operations, V read-only, * anyone, even signed out.
An empty string leaves it to superusers, or to nobody.
"""

LETTERS = {"S": "sales", "R": "review", "A": "accounting", "O": "operations", "V": "read_only"}
STAFF = "SRAOV"
BOOKS = "SAOV"

# View (the list, a record, its history), add, change, delete.
MODELS = {
    "portal.advertiser": (STAFF, "S", "SA", "S"),
    "portal.booking": (STAFF, "", "", ""),
    "portal.category": (STAFF, "SR", "SR", "SR"),
    "portal.contract": (STAFF, "S", "S", "S"),
    "portal.creative": (STAFF, "S", "S", "S"),
    "portal.loop": (STAFF, "SO", "SO", "SO"),
    "portal.placement": (STAFF, "S", "S", "S"),
    "portal.school": (STAFF, "SO", "SO", "SO"),
    "portal.veto": (STAFF, "SO", "SO", "SO"),
    "portal.user": ("", "", "", ""),
    "auth.group": ("", "", "", ""),
    "axes.accessattempt": ("O", "", "", ""),
    "delivery.alert": ("OV", "", "", ""),
    "delivery.alertrecipient": ("OV", "O", "O", "O"),
    "delivery.dailyrun": ("OV", "", "", ""),
    "delivery.defaultowner": ("OV", "O", "O", "O"),
    "delivery.destination": ("OV", "", "", ""),
    "delivery.finding": (BOOKS, "", "", ""),
    "delivery.outboxitem": (BOOKS, "", "", ""),
    "delivery.run": (BOOKS, "", "", ""),
    "receiver.ad": ("OV", "", "", ""),
    "receiver.advertiserrecord": ("OV", "", "", ""),
    "receiver.contractrecord": ("OV", "", "", ""),
    "receiver.placementrecord": ("OV", "", "", ""),
    "receiver.playcount": ("OV", "", "", ""),
    "receiver.screen": ("OV", "O", "O", ""),
    "receiver.site": ("OV", "", "", ""),
    "billing.account": (BOOKS, "", "", ""),
    "billing.charge": (BOOKS, "A", "A", "A"),
    "billing.creditnote": (BOOKS, "", "", ""),
    "billing.creditproposal": (BOOKS, "", "", ""),
    "billing.dispute": (BOOKS, "", "", ""),
    "billing.document": (BOOKS, "", "", ""),
    "billing.invoice": (BOOKS, "", "", ""),
    "billing.issuer": (BOOKS, "", "A", ""),  # There is one already.
    "billing.payment": (BOOKS, "A", "", ""),
    "billing.receipt": (BOOKS, "", "", ""),
    "billing.refund": (BOOKS, "", "", ""),
    "billing.stripeevent": (BOOKS, "", "", ""),
}

# Pages that each model may have, by the end of their name, and the column above that they follow.
VIEW, ADD, CHANGE, DELETE = range(4)
MODEL_PAGES = {
    "changelist": VIEW,
    "change": VIEW,
    "history": VIEW,
    "export_list": VIEW,
    "add": ADD,
    "delete": DELETE,
}

_MAILING = {"send_again": "A", "spell_out": "A"}
# From the list, and from a button where the model has them. Deleting follows its column.
ACTIONS = {
    "portal.advertiser": {"pause": "SA", "resume": "SA"},
    "portal.creative": {"submit": "S", "approve": "R", "reject": "R", "revoke": "R"},
    "portal.placement": {"confirm_hold": "S", "swap_creative": "S", "cancel_swaps": "S"},
    "portal.school": {
        "connect": "SO",
        "add_to_loop": "SO",
        "take_out_of_loop": "SO",
        "close": "SO",
    },
    "portal.user": {"turn_codes_off": ""},
    "axes.accessattempt": {"unlock": "O"},
    "delivery.destination": {"try_now": "O"},
    "delivery.finding": {
        "repair": "AO",
        "remove_extra_ads": "O",
        "accept": "AO",
        "withdraw_acceptance": "AO",
        "assign": "SAO",
        "add_note": "SAO",
    },
    "delivery.outboxitem": {"replay": "AO", "discard": "O"},
    "receiver.screen": {"revoke": "O"},
    "billing.creditnote": _MAILING,
    "billing.creditproposal": {"approve": "A", "decline": "A"},
    "billing.document": _MAILING,
    "billing.invoice": _MAILING,
    "billing.receipt": _MAILING,
    "billing.stripeevent": {"book_as_reported": "A"},
}

# Every other page: who may open it, and its arguments. A model's name stands for a record's id.
PAGES = {
    "login": ("*",),
    "admin_password_reset": ("*",),
    "password_reset_done": ("*",),
    "password_reset_confirm": ("*", "MQ", "not-a-token"),
    "password_reset_complete": ("*",),
    "index": (STAFF,),
    "runbook": (STAFF,),
    "search": (STAFF,),
    "jsi18n": (STAFF,),
    "logout": (STAFF,),
    "one_time_codes": (STAFF,),
    "password_change": (STAFF,),
    "password_change_done": (STAFF,),
    "app_list": (STAFF, "portal"),
    "autocomplete": (STAFF,),
    "view_on_site": (STAFF, "0", "0"),
    "auth_user_password_change": ("", "portal.user"),
    "portal_creative_queue": (STAFF,),
    "portal_school_import": ("SO",),
    "portal_school_template": ("SO", "csv"),
    "portal_loop_import": ("SO",),
    "portal_loop_template": ("SO", "csv"),
    "portal_advertiser_import": ("S",),
    "portal_advertiser_template": ("S", "csv"),
    "portal_advertiser_report": (STAFF, "portal.advertiser"),
    "portal_advertiser_report_pdf": (STAFF, "portal.advertiser"),
    "portal_contract_import": ("S",),
    "portal_contract_template": ("S", "csv"),
    "portal_placement_import": ("S",),
    "portal_placement_template": ("S", "csv"),
    "portal_loop_availability": (STAFF,),
    "portal_contract_renew": ("S", "portal.contract"),
    "portal_contract_end": ("S", "portal.contract"),
    "delivery_outboxitem_replay_since": ("AO",),
    "delivery_outboxitem_sent": (BOOKS, "delivery.attempt"),
    "delivery_run_start": ("AO", "ads"),
    "delivery_run_export": (BOOKS, "delivery.run", "csv"),
    "receiver_site_preview": ("OV", "receiver.site"),
    "demo_mail": ("",),
    "demo_mail_attachment": ("", 1, 0),
    "billing_document_pdf": (BOOKS, "billing.document"),
    "billing_invoice_issue_month": ("A",),
    "billing_invoice_void": ("A", "billing.invoice"),
    "billing_invoice_correct": ("A", "billing.invoice"),
    "billing_invoice_write_off": ("A", "billing.invoice"),
    "billing_payment_allocate": ("A", "billing.payment"),
    "billing_payment_refund": ("A", "billing.payment"),
}
# Pages that more may read than post to.
POSTS = {
    "portal_advertiser_report": "SA",
    "portal_advertiser_report_pdf": "SA",
    "portal_creative_queue": "R",
}
