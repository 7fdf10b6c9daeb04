"""Makes the folder of one release. `scripts/release` runs it."""
