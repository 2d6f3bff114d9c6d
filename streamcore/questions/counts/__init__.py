"""How many events there were, by key and period."""
