"""The headline figures in about five minutes, each with a floor. See docs/benchmarks.md."""
