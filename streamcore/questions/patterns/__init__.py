"""Which patterns a log has, and how often."""
