"""Spreadsheets in: `reader` gives rows, `table` gives values, and each kind saves its own."""
