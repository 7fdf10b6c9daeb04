"""Compares what is booked, what the outbox recorded, and what the receiver holds."""
