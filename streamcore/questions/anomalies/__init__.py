"""How odd an event is, and whether new events look like the fitted ones."""
