"""The signage side of the partner API. It can run alone, on a database of its own."""
