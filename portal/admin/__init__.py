from portal.admin import (  # noqa: F401
    advertisers,
    calendars,
    consents,
    contacts,
    contracts,
    creatives,
    lockouts,
    loops,
    placements,
    schools,
    users,
    vetoes,
)
