"""Proves that what Stripe took is what we booked, and that the books have no loose ends."""
