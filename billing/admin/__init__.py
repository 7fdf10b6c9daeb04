from billing.admin import (  # noqa: F401
    accounts,
    charges,
    documents,
    findings,
    invoices,
    issuer,
    payments,
    post,
    proposals,
    sales,
    stripe,
    term_reports,
)
