"""Proves that what Stripe took is what we posted, and that the books have no loose ends."""
