import portal  # noqa: F401 (it serves this package's released names too)
