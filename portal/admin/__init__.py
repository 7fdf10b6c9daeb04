from portal.admin import (  # noqa: F401
    advertisers,
    contracts,
    creatives,
    lockouts,
    loops,
    placements,
    schools,
    users,
    vetoes,
)
