"""Metrics over vectors, strings and the user's own objects, and scaling."""
