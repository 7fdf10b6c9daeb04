"""Card payment. Only `sdk` talks to Stripe, and only `posting` writes what it reports."""
