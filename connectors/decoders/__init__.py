"""Decoders for the values of messages."""
