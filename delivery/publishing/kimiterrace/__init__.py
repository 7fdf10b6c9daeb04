"""Sending to the kimiterrace platform. See docs/operating/kimiterrace.md."""
