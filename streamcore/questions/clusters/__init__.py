"""Which groups the events fall into, and what each is like."""
