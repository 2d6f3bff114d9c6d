"""How a range differs from its baseline."""
