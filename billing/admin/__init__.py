from billing.admin import (  # noqa: F401
    accounts,
    charges,
    documents,
    invoices,
    issuer,
    payments,
    proposals,
    sales,
    stripe,
)
