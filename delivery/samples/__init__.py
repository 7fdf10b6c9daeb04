"""Sample data for the demo and for benchmarks. All of it is marked 見本 (sample)."""
