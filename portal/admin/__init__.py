from portal.admin import advertisers, contracts, creatives, loops, placements, schools, users  # noqa: F401
