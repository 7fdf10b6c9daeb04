from delivery.admin import destinations, outbox, schools  # noqa: F401
