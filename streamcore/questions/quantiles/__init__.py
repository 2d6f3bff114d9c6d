"""The quantiles of a stored number, by key and period."""
