"""The benchmark's driver. docs/performance.md describes the method."""
