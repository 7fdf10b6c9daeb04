from delivery.admin import default_owners, destinations, findings, monitoring, outbox, runs, schools  # noqa: F401
