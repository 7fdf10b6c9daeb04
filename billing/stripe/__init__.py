"""Card payment. Only `sdk` talks to Stripe, and only `booking` writes what it reports."""
