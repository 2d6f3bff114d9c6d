"""Which field values account for the way that a range differs from its baselines."""
