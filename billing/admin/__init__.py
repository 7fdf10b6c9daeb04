from billing.admin import (  # noqa: F401
    charges,
    documents,  # noqa: F401
    invoices,
    issuer,
)
