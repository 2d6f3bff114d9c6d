"""Real parts for tests, benchmarks and demos to run against."""
