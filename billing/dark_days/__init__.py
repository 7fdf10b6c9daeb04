"""Sold against played: the days on which an ad did not run, and the credit for them."""
