"""How many groups there are."""
