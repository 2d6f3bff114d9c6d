"""A summary's whole state, and the file that holds it."""
