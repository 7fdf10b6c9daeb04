from delivery.admin import destinations, findings, monitoring, outbox, runs, schools  # noqa: F401
