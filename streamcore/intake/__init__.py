"""How records become events of a state, whichever door they come by."""
