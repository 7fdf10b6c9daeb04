"""In: `reader` gives rows, `table` gives values, and each kind saves its own. Out: `export`."""
