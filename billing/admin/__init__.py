from billing.admin import (  # noqa: F401
    charges,
    documents,
    invoices,
    issuer,
    stripe,
)
