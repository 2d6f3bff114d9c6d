"""Each target, measured with its peers in the same run. See docs/benchmarks.md."""
