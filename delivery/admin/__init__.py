from delivery.admin import destinations, monitoring, outbox, runs, schools  # noqa: F401
