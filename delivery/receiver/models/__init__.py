from delivery.receiver.models.received import (
    AD_PERIOD,
    CONTRACT_PERIOD,
    ONE_AD_PER_SCHOOL,
    Ad,
    AdvertiserRecord,
    ContractRecord,
    ContractSchool,
    PlacementRecord,
    Site,
)
from delivery.receiver.models.screens import PlacementSchool, PlayCount, Screen, UnplayableFile

__all__ = [
    "AD_PERIOD",
    "CONTRACT_PERIOD",
    "ONE_AD_PER_SCHOOL",
    "Ad",
    "AdvertiserRecord",
    "ContractRecord",
    "ContractSchool",
    "PlacementRecord",
    "PlacementSchool",
    "PlayCount",
    "Screen",
    "Site",
    "UnplayableFile",
]
