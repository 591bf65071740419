"""Real replicas under seeded faults. The test suite runs it small, and `benchmarks.faults` large."""
