"""The whole state as one value, and the only ways to bind it, add to it and ask it."""
