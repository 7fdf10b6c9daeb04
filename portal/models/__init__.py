from portal.models.advertisers import Advertiser, Category
from portal.models.contracts import Contract, Fee
from portal.models.creatives import Creative
from portal.models.placements import Booking, Placement, Swap
from portal.models.school_wishes import CategoryBan, ClosedPeriod, Veto
from portal.models.schools import Loop, LoopSchool, School
from portal.models.upkeep import Backup, Trouble
from portal.models.users import User

__all__ = [
    "Advertiser",
    "Backup",
    "Booking",
    "Category",
    "CategoryBan",
    "ClosedPeriod",
    "Contract",
    "Creative",
    "Fee",
    "Loop",
    "LoopSchool",
    "Placement",
    "School",
    "Swap",
    "Trouble",
    "User",
    "Veto",
]
