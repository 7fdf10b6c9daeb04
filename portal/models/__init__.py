from portal.models.advertisers import Advertiser, Category
from portal.models.calendars import Break, Calendar, OpenDay
from portal.models.consents import Consent
from portal.models.contacts import Contact, Link
from portal.models.contracts import Contract, Fee
from portal.models.creatives import Creative, Upload
from portal.models.placements import Booking, Placement, PlacementSchool, Swap
from portal.models.school_wishes import CategoryBan, ClosedPeriod, Veto
from portal.models.schools import Loop, LoopSchool, School
from portal.models.sent_forms import SentForm
from portal.models.upkeep import Backup, Restore, Trouble
from portal.models.users import Authenticator, RecoveryCode, User

__all__ = [
    "Advertiser",
    "Authenticator",
    "Backup",
    "Booking",
    "Break",
    "Calendar",
    "Category",
    "CategoryBan",
    "ClosedPeriod",
    "Consent",
    "Contact",
    "Contract",
    "Creative",
    "Fee",
    "Link",
    "Loop",
    "LoopSchool",
    "OpenDay",
    "Placement",
    "PlacementSchool",
    "RecoveryCode",
    "Restore",
    "School",
    "SentForm",
    "Swap",
    "Trouble",
    "Upload",
    "User",
    "Veto",
]
