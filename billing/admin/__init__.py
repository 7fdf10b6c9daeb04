from billing.admin import documents  # noqa: F401
