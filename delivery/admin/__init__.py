from delivery.admin import destinations, monitoring, outbox, schools  # noqa: F401
